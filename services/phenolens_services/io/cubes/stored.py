"""What the reader of each format gives."""

from dataclasses import dataclass

from phenolens.hsi import WavelengthSource
from phenolens_services.io.cubes.raw import Raw


@dataclass(frozen=True)
class Stored:
    """A cube's values, and what its file says of them, in the file's order of bands."""

    format: str
    raw: Raw
    wavelengths_nm: tuple[float, ...] = ()
    wavelengths_from: WavelengthSource = "file"
    bad_bands: tuple[int, ...] = ()
    scale: float | None = None
    no_data: float | None = None
