"""`phenolens serve`."""

from pathlib import Path

import click

from phenolens_cli.shared import model_option


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The IP address to listen on. Any but loopback needs PHENOLENS_TOKEN.",
)
@click.option("--port", default=3000, show_default=True, type=click.IntRange(1, 65535))
@model_option
def serve(host: str, port: int, model_folders: tuple[Path, ...]) -> None:
    """Serve the operations over HTTP, with API docs at / and metrics at /metrics."""
    from phenolens_services.http import launch

    launch.serve(host=host, port=port, models=model_folders)
