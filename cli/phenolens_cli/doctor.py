"""`phenolens doctor`."""

import click

from phenolens_cli.shared import json_option


@click.command()
@click.option("--fetch", is_flag=True, help="Fetch the pretrained models, for use offline.")
@json_option
def doctor(fetch: bool, as_json: bool) -> None:
    """Show the device, the engines and the cached models."""
    from phenolens_services.operations.diagnosis import diagnose

    found = diagnose(fetch=fetch)
    if as_json:
        click.echo(found.model_dump_json())
        return
    device = found.device
    click.echo(f"Phenolens {found.phenolens}, Python {device.python}")
    click.echo(f"Device: {device.system} {device.processor}, {device.cores} cores")
    click.echo(f"GPU:    {found.gpu}")
    click.echo(f"Cache:  {found.cache}")
    for model in found.models:
        state = f"{model.version}, on {model.engine}" if model.version else "not cached (--fetch)"
        click.echo(f"\n{model.name}: {state}")
        for engine, trial in model.trials.items():
            outcome = (
                trial.refusal or f"{(trial.seconds or 0) * 1000:.0f} ms, error {trial.error:.2%}"
            )
            click.echo(f"  {engine:<14} {outcome}")
