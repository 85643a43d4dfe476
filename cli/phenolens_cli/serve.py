"""`phenolens serve`, and `bento`, which packs the same service for a container."""

import shlex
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


@click.command()
@click.option("-o", "--out", required=True, type=click.Path(path_type=Path), help="A new folder.")
@model_option
@click.option("--gpu", is_flag=True, help="Install TensorRT in the image, and require a GPU.")
def bento(out: Path, model_folders: tuple[Path, ...], gpu: bool) -> None:
    """Pack the service and its models as a Bento, with a Dockerfile. It starts offline."""
    from phenolens_services.http.bento import build_bento

    trained = build_bento(out, model_folders, gpu=gpu)
    click.echo(f"Models: {', '.join([*(model.label for model in trained), 'pretrained'])}")
    build = ["docker", "build", "-t", "phenolens", "-f", out / "env/docker/Dockerfile", out]
    click.echo(f"Build its image with: {shlex.join(map(str, build))}")
