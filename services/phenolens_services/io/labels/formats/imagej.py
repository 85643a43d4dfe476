"""ImageJ's selections, ROI Manager archives and XY coordinates, one file a photo."""

import io
import re
import zipfile
from pathlib import Path, PurePosixPath

from roifile import ROI_TYPE, ImagejRoi

from phenolens.errors import InputError, LimitError
from phenolens.formats.cells import parse_pair
from phenolens_services.io.labels.entries import Contents, Entry, Point, text_of
from phenolens_services.io.labels.model import Kind, Points
from phenolens_services.io.labels.regions import BOX, Outline, ellipse, vertices_of

SIGNATURES = (b"Iout", b"PK\x03\x04")
MAX_MEMBERS = 10_000
MAX_UNPACKED_BYTES = 64 * 1024**2

_POLYGONS = {ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED}
_AUTOMATIC_NAME = re.compile(r"\d{4,}(-\d+)+")


def read_rois(content: bytes, path: Path, kind: Kind | None) -> Contents:
    """Read a selection or an archive of them. A name that a person gave is the class or point."""
    try:
        rois = [(name, roi, _parts(roi)) for name, roi in _decode(content)]
    except InputError:
        raise
    except Exception as error:  # decoders meet damage with errors of every type
        raise ValueError(error) from error
    entry = Entry(str(path), named_by_file=True)
    # People place ordered landmarks with the polygon and segmented line tools too.
    as_points = kind == "points" and all(roi.roitype != ROI_TYPE.POINT for _, roi, _ in rois)
    for name, roi, parts in rois:
        label = "" if _AUTOMATIC_NAME.fullmatch(name) or name == path.stem else text_of(name)
        if roi.roitype == ROI_TYPE.POINT or (
            as_points and roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.POLYLINE)
        ):
            entry.points += [Point(label if len(parts[0]) == 1 else "", *xy) for xy in parts[0]]
        elif roi.roitype in _POLYGONS | {ROI_TYPE.RECT, ROI_TYPE.OVAL}:
            group = BOX if roi.roitype == ROI_TYPE.RECT and not roi.composite else None
            entry.regions += [Outline(label, part, on_corners=True, group=group) for part in parts]
        else:
            entry.skipped.append(roi.roitype.name.lower())
    return Contents([entry])


def is_xy(text: str) -> bool:
    """Tell a bare list of coordinates by its first line."""
    try:
        parse_pair(re.split(r"[\r\n]", text.lstrip(), maxsplit=1)[0])
    except ValueError:
        return False
    return True


def read_xy(text: str, path: Path, kind: Kind | None) -> Contents:
    """Read a point from each line. Together they are an outline if regions are asked for."""
    pairs = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            pairs += [parse_pair(line)] if line.strip(" \t,;") else []
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}. Correct it.") from error
    entry = Entry(str(path), named_by_file=True)
    if kind == "regions":
        entry.regions = [Outline("", vertices_of(pairs), on_corners=True)]
    else:
        entry.points = [Point("", x, y) for x, y in pairs]
    return Contents([entry])


def _decode(content: bytes) -> list[tuple[str, ImagejRoi]]:
    if content.startswith(b"Iout"):
        return [("", ImagejRoi.frombytes(content))]  # saving gives it the name of its file
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if len(members) > MAX_MEMBERS or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
            raise LimitError(
                f"the archive is over the limit of {MAX_MEMBERS:,} members or "
                f"{MAX_UNPACKED_BYTES >> 20} MiB unpacked. Keep one photo's selections in each."
            )
        rois = []
        for member in members:
            name = PurePosixPath(member.filename)
            if name.suffix.lower() == ".roi" and not name.name.startswith("."):
                with archive.open(member) as file:
                    rois.append((name.stem, ImagejRoi.frombytes(file.read(member.file_size))))
    if not rois:
        raise InputError(
            "the archive holds no ImageJ selections. Unpack it, or save a workbook as CSV."
        )
    return rois


def _parts(roi: ImagejRoi) -> list[Points]:
    if roi.roitype == ROI_TYPE.OVAL:
        first, second = vertices_of([roi.left, roi.top, roi.right, roi.bottom])
        return [ellipse((first + second) / 2, (second - first) / 2)]
    return [vertices_of(part) for part in roi.coordinates(multi=True)]
