"""A new user's install: into an empty environment, from the wheel and from a git URL."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure

_ROOT = Path(__file__).parents[1]


def measure(_data: Path) -> Iterator[Figure]:
    """Install each way, and run the demo outside the checkout."""
    with tempfile.TemporaryDirectory() as folder:

        def call(*command: object) -> bytes:
            return subprocess.check_output(list(map(str, command)), cwd=folder)

        call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, _ROOT)
        call(sys.executable, "-m", "venv", "env")
        sources = {"wheel": next(Path(folder).glob("*.whl")), "git": f"git+{_ROOT.as_uri()}"}
        for name, source in sources.items():
            call("env/bin/pip", "install", "--quiet", source)
            summary = json.loads(call("env/bin/phenolens", "demo", "--json", "-o", name))
            yield Figure(f"installed from {name}: demo photos measured", summary["ok"], at_least=8)
            call("env/bin/pip", "uninstall", "--yes", "phenolens")
