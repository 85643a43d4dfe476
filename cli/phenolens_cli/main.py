"""The command's entry point.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import logging
import sys

import click

from phenolens_cli.camouflage import camouflage
from phenolens_cli.doctor import doctor
from phenolens_cli.hsi import hsi
from phenolens_cli.mapping import mapping
from phenolens_cli.measure import demo, measure, sample
from phenolens_cli.recalibrate import recalibrate
from phenolens_cli.review import labels, review
from phenolens_cli.saliency import saliency
from phenolens_cli.serve import bento, serve
from phenolens_cli.spectra import spectra
from phenolens_cli.stats import stats
from phenolens_cli.texture import texture, texture_stage
from phenolens_cli.train import stage, train


@click.group(
    commands=[
        bento,
        camouflage,
        demo,
        doctor,
        hsi,
        labels,
        mapping,
        measure,
        recalibrate,
        review,
        saliency,
        sample,
        serve,
        spectra,
        stage,
        stats,
        texture,
        texture_stage,
        train,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="phenolens")
def phenolens() -> None:
    """Turn photos of organisms into measurements.

    Exit status: 0 all done, 1 failed, 2 wrong usage, 3 done but some photos failed.
    """
    from phenolens_services.settings import disable_usage_reports

    disable_usage_reports()
    for package in ("phenolens_services", "phenolens_training"):
        logging.getLogger(package).addHandler(logging.StreamHandler())
        logging.getLogger(package).setLevel(logging.INFO)


def main() -> None:
    """Run the command, showing an error that we can explain as one message."""
    try:
        phenolens()
    except Exception as error:
        from phenolens.errors import PhenolensError

        if not isinstance(error, PhenolensError | OSError):
            raise
        sys.exit(f"Error: {error}")
