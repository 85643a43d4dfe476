"""`python -m benchmarks [SUITE]...`: measure each target, and fail on a miss."""

import importlib
import os
import sys
from pathlib import Path

from phenolens_services.settings import disable_usage_reports

SUITES = (
    *("no_labels", "speed", "memory", "install", "trained", "papers", "spectra", "colour"),
    *("camouflage", "texture", "hsi", "embedding", "phylo", "review"),
    *("interfaces", "load", "scale"),
)


def main() -> None:
    """Run the suites that are named, or all."""
    disable_usage_reports()
    data = Path(os.environ.get("PHENOLENS_TEST_DATA", "../shared/data")).resolve()
    if not data.is_dir():
        sys.exit("Set PHENOLENS_TEST_DATA to the folder of real photos (docs/performance.md).")
    missed = 0
    for suite in sys.argv[1:] or SUITES:
        for figure in importlib.import_module(f"benchmarks.{suite}").measure(data):
            print(figure, flush=True)
            missed += figure.missed
    sys.exit(f"{missed} targets missed" if missed else 0)


main()
