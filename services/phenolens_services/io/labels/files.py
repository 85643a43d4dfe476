"""Telling a label file's format from its content."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from phenolens.errors import InputError, LimitError
from phenolens.formats.tables import parse_table, read_bytes, read_text
from phenolens_services.io.documents import parse_xml
from phenolens_services.io.labels.entries import Contents, Entry
from phenolens_services.io.labels.formats import (
    coco,
    cvat,
    deeplabcut,
    dlib,
    imagej,
    labelme,
    mask_images,
    phenolearn,
    plain_csv,
    tps,
    via,
)
from phenolens_services.io.labels.model import Kind

_MARKS_AND_SPACES = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"


def read_file(path: Path, kind: Kind | None) -> Contents:
    """Read one label file, whatever it is called."""
    try:
        return _read(path, kind)
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from error
    except RecursionError as error:
        raise LimitError(f"{path}: the content is nested too deeply. Export it again.") from error
    except KeyError as error:
        raise InputError(f"{path}: a record lacks {error}. Export the labels again.") from error
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        ParseError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path}: the file is damaged ({error}). Export it again.") from error


def _read(path: Path, kind: Kind | None) -> Contents:
    content = read_bytes(path)
    if mask_images.SIGNATURE.match(content):
        return Contents([Entry(str(path), named_by_file=True, mask_image=path)])
    if content.startswith(imagej.SIGNATURES):
        return imagej.read_rois(content, path, kind)
    if content.startswith(b"\x89HDF"):
        raise InputError("HDF5 is not read. For DeepLabCut, choose the CSV file beside it.")
    start = content.lstrip(_MARKS_AND_SPACES)[:1]
    if start in (b"{", b"["):
        return _read_json(json.loads(content), path)
    if start == b"<":
        return _read_xml(content)
    text = read_text(path)
    if re.search(r"(?:^|[\r\n])[ \t]*LM3?[ \t]*=", text, re.IGNORECASE):
        return tps.read(text, path)
    if imagej.is_xy(text):
        return imagej.read_xy(text, path, kind)
    table = parse_table(text, str(path))
    if deeplabcut.recognises(table):
        return deeplabcut.read(table)
    return via.read_table(table) if via.recognises_table(table) else plain_csv.read(table, path)


def _read_json(document: Any, path: Path) -> Contents:
    match document:
        case {"images": _, "annotations": _}:
            return coco.read(document)
        case {"shapes": _}:
            return labelme.read(document, path)
        case [{"file_name": _}, *_]:
            return phenolearn.read(document)
    if records := via.records_of(document):
        return via.read(records)
    raise InputError(
        "this JSON is not COCO, VIA 1 or 2, LabelMe or PhenoLearn. Export one of those."
    )


def _read_xml(content: bytes) -> Contents:
    root = parse_xml(content.lstrip())
    if root.tag == "annotations":
        return cvat.read(root)
    if root.tag == "dataset":
        return dlib.read(root)
    raise InputError("this XML is not CVAT for images or dlib. Export one of those.")
