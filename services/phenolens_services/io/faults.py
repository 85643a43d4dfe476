"""Turning what goes wrong in a file into a message that names it."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from phenolens.errors import InputError, PhotoError, describe_faults


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Put a file's name before the faults that are found in it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error


@contextmanager
def decoding_photo(file: str) -> Iterator[None]:
    """Work as `naming` does, and take any other error for damage."""
    with naming(file):
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # decoders meet damage with errors of every type
            raise PhotoError(f"the file is damaged ({error}). Copy or export it again.") from error


@contextmanager
def translating(name: str) -> Iterator[None]:
    """Turn a failure to validate what messages call `name` into an `InputError`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{name}: {describe_faults(error.errors()[:5])}. Correct that.") from None
