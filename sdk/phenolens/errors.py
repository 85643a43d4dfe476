"""The error tree: the same in process, over HTTP and in the shell.

::

    PhenolensError
        InputError           a wrong option, table or label file
            PhotoError       a photo that cannot be read
            LimitError       an input past a stated limit
        OutputError          results cannot be written where they were asked for
        ModelError           a model cannot be fetched, loaded or run
        UnauthorisedError    the server refused the caller
        BusyError            the server's queue stayed full
        UnreachableError     the server did not answer

A message names the file, the fault and the remedy.
"""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar


class PhenolensError(Exception):
    """Any failure that Phenolens can explain."""

    code: ClassVar[str] = "internal"
    http_status: ClassVar[int] = 500
    by_code: ClassVar[dict[str, type["PhenolensError"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.by_code.setdefault(cls.code, cls)


class InputError(PhenolensError):
    """An option or an input file is wrong."""

    code = "invalid_input"
    http_status = 422


class PhotoError(InputError):
    """A photo is damaged, or of a kind that is not supported."""

    code = "unreadable_photo"


class LimitError(InputError):
    """An input is larger than a stated limit."""

    code = "too_large"
    http_status = 413


class OutputError(PhenolensError):
    """Results cannot be written, or writing them would replace someone's files."""

    code = "unwritable_output"


class ModelError(PhenolensError):
    """A model cannot be fetched, loaded or run."""

    code = "model_unavailable"


class UnauthorisedError(PhenolensError):
    """The server refused the caller."""

    code = "unauthorised"
    http_status = 401


class BusyError(PhenolensError):
    """The server's queue is full."""

    code = "busy"
    http_status = 429


class UnreachableError(PhenolensError):
    """The server did not answer."""

    code = "unreachable"
    http_status = 503


def describe_faults(faults: Iterable[Mapping[str, Any]]) -> str:
    """Put pydantic's list of validation faults on one line."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ") for fault in faults
    )


def listing(names: Iterable[str], most: int = 10) -> str:
    """Name the first few of some things in a message, and count the rest."""
    names = list(names)
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")
