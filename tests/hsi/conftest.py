import json

import pytest
from click.testing import CliRunner

from phenolens_cli.hsi import hsi
from phenolens_cli.recalibrate import recalibrate


@pytest.fixture(scope="session")
def command():
    """Run `hsi` or `recalibrate` in this process, and give what it prints; as JSON if it is."""

    def run(name, *arguments, status=0):
        chosen = {"hsi": hsi, "recalibrate": recalibrate}[name]
        result = CliRunner().invoke(chosen, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run
