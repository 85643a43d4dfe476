"""Cubes as ENVI files."""

from pathlib import Path

from phenolens_services.io.atomic import replacing, write_atomically
from phenolens_services.io.cubes.model import Cube


def write_envi(cube: Cube, header: Path, data: Path, *, is_reflectance: bool) -> None:
    """Write 32-bit floats, interleaved by line, a strip at a time."""
    with replacing(data) as draft, draft.open("wb") as file:
        for rows in cube.strips():
            file.write(cube.read(rows).swapaxes(0, 1).astype("<f4", order="C").data)
    fields = {
        **dict(zip(("bands", "lines", "samples"), cube.shape, strict=True)),
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": 4,
        "interleave": "bil",
        "byte order": 0,
        **({"reflectance scale factor": 1} if is_reflectance else {}),
        "wavelength units": "nm",
        "wavelength": f"{{{', '.join(map(str, cube.wavelengths_nm.tolist()))}}}",
    }
    write_atomically(header, "ENVI\n" + "".join(f"{k} = {v}\n" for k, v in fields.items()))
