"""Views of cubes as the rows of tables, and the comparison between eyes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from phenolens.hsi import CubeView, EyeView, ScannedEye
from phenolens_services.batch.table import Row
from phenolens_services.hsi.comparison import Bits, eye_means, eye_pairs
from phenolens_services.hsi.scan import merit

_CHANNELS = ("colour", "luminance")
_OF_A_CHANNEL = (
    *("kl_{}_bits", "kl_{}_low_bits", "kl_{}_high_bits", "kl_{}_ceiling_bits"),
    *("target_{}_jnd", "surround_{}_jnd"),
)
_COUNTS = ("target_px", "surround_px", "bad_px", "step_px")
_OF_THE_CUBE = ("width_px", "height_px", "calibration")
_FIRST_COLUMNS = (
    *("file", "eye", "status", "message"),
    *(column.format(channel) for channel in _CHANNELS for column in _OF_A_CHANNEL),
)
SPECTRA_COLUMNS = ["file", "region", "pixels", "wavelength_nm", "mean", "sd"]


def columns_of(rows: Iterable[Row]) -> list[str]:
    """Give the columns of `eye_rows`, with those of each receptor's coverage last."""
    columns = dict.fromkeys([*_FIRST_COLUMNS, *(column for row in rows for column in row)])
    return sorted(columns, key=lambda column: column.startswith("coverage_"))


def eye_rows(name: str, view: CubeView) -> list[Row]:
    """Give a row for each eye, or one alone for a cube that no eye looked at."""
    shared = {
        "file": name,
        **view.model_dump(include=set(_COUNTS)),
        **view.cube.model_dump(include=set(_OF_THE_CUBE)),
        "bands": len(view.cube.wavelengths_nm),
    }
    if view.scan:
        shared["best_peaks_nm"] = " ".join(f"{peak:g}" for peak in view.scan.best.peaks_nm)
        shared["best_held_out_bits"] = view.scan.held_out_bits
    of_eyes = {flag for eye in view.eyes for flag in eye.flags}
    common = [flag for flag in view.flags if flag not in of_eyes]
    rows = [shared | _status([*common, *eye.flags]) | _eye_cells(eye) for eye in view.eyes]
    return rows or [shared | _status(common)]


def spectra_rows(name: str, view: CubeView) -> Iterator[Row]:
    """Give a row for each region and band."""
    for region in view.spectra:
        for cells in zip(view.cube.wavelengths_nm, region.mean, region.sd, strict=True):
            yield dict(
                zip(SPECTRA_COLUMNS, (name, region.name, region.pixels, *cells), strict=True)
            )


def scan_rows(eyes: Sequence[ScannedEye]) -> list[Row]:
    """Give a row for each hypothetical eye, the best first."""
    return [
        {f"peak_{place}_nm": peak for place, peak in enumerate(eye.peaks_nm, 1)}
        | eye.model_dump(exclude={"peaks_nm"})
        for eye in sorted(eyes, key=merit, reverse=True)
    ]


def divergences(rows: Sequence[Row]) -> dict[str, Bits]:
    """Gather `eye_rows` by channel of vision."""
    channels: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for channel in _CHANNELS:
        for row in rows:
            if (bits := row.get(f"kl_{channel}_bits")) is not None:
                channels[channel][row["eye"]][row["file"]] = bits
    return dict(channels)


def comparison_rows(channels: dict[str, Bits]) -> dict[str, list[Row]]:
    """Give the rows of each table that compares eyes."""
    return {
        table: [
            {"channel": channel} | summary._asdict()
            for channel, bits in channels.items()
            for summary in summarise(bits)
        ]
        for table, summarise in (("eye_means", eye_means), ("eye_pairs", eye_pairs))
    }


def _status(flags: list[str]) -> Row:
    return {"status": "flagged" if flags else "ok", "message": "; ".join(flags)}


def _eye_cells(view: EyeView) -> Row:
    cells: Row = {"eye": view.eye, "floored_share": view.floored_share}
    for channel, contrast in zip(_CHANNELS, (view.colour, view.luminance), strict=True):
        if contrast:
            kl = contrast.kl
            values = (
                *(kl.bits, kl.low_bits, kl.high_bits, kl.ceiling_bits),
                *(contrast.target_mean_jnd, contrast.surround_mean_jnd),
            )
            cells.update(zip((c.format(channel) for c in _OF_A_CHANNEL), values, strict=True))
    shares = zip(view.channels, view.coverage, strict=True)
    return cells | {f"coverage_{channel}": share for channel, share in shares}
