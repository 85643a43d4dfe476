"""Cross-talk matrices: a vendor's list of numbers, or a recalibration that Phenolens wrote."""

import json
import math
import re

import numpy as np
from numpy.typing import NDArray

from phenolens.contract import Upload
from phenolens.errors import InputError, LimitError
from phenolens.formats.cells import parse_number
from phenolens.hsi import CrossTalk, Recalibration
from phenolens_services.io.cubes.mosaic import TILE_NM
from phenolens_services.io.faults import translating
from phenolens_services.io.spectra.reading import file_name

FORMAT_VERSION = 1
MAX_BYTES = 16 * 1024**2


def read_cross_talk(upload: Upload) -> CrossTalk:
    """Read a recalibration's JSON, or a square matrix row by row.

    Surface Optics lists a matrix's columns in the order of the sensor's tile. A 16-band matrix
    whose diagonal is larger when read so has its columns put in order of wavelength.
    """
    if len(upload.content) > MAX_BYTES:
        raise LimitError(f"{upload.name}: a matrix's file has at most 16 MiB. Check the file.")
    text = upload.content.decode("utf-8-sig", errors="replace")
    name = file_name(upload.name)
    with translating(upload.name):
        if text.lstrip().startswith("{"):
            return _recalibration(text, upload.name).cross_talk.model_copy(update={"name": name})
        matrix = _square(text, upload.name)
        if len(matrix) == len(TILE_NM):
            matrix = max(matrix, matrix[:, np.argsort(TILE_NM)], key=np.trace)
        return CrossTalk(name=name, matrix=matrix.tolist())


def _recalibration(text: str, name: str) -> Recalibration:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: cannot read this as JSON ({error}). Fit it again.") from None
    if isinstance(version := fields.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"{name}: it has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Phenolens."
        )
    return Recalibration.model_validate(fields)


def _square(text: str, name: str) -> NDArray[np.float64]:
    # Where numbers have decimal points, a comma can only set them apart.
    words = re.findall(r'[^\s;,"]+' if "." in text else r'[^\s;"]+', text)
    try:
        numbers = [parse_number(word) for word in words]
    except ValueError as error:
        raise InputError(f"{name}: {error}. Give the numbers alone, as UTF-8 text.") from None
    side = math.isqrt(len(numbers))
    if side < 2 or side**2 != len(numbers):
        raise InputError(
            f"{name}: its {len(numbers)} numbers are not a square matrix. Give a row and a column "
            "for each band, with decimal points and no headings."
        )
    return np.reshape(numbers, (side, side))
