"""What the commands on scenes share: their options, and running on one scene or a folder."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from phenolens_cli.shared import (
    EXISTING,
    FILE,
    FOLDER,
    POSITIVE,
    SOME_FAILED,
    Command,
    count_statuses,
    json_option,
    model_option,
    points,
    prompt_options,
    show_notes,
    show_progress,
    spell_counts,
    with_options,
)

if TYPE_CHECKING:
    from phenolens.scenes import SceneOptions
    from phenolens_services.batch.scene_jobs import SceneJob
    from phenolens_services.batch.scenes import ResultT, SceneTask
    from phenolens_services.operations.workbench import Workbench

OptionsT = TypeVar("OptionsT", bound="SceneOptions")


def scene_options(command: Command) -> Command:
    """Add the argument and the options that `SceneRequest.of` takes."""
    options = (
        click.argument("image", type=EXISTING),
        click.option("--target", type=EXISTING, help="A mask of the target, or a folder of masks."),
        click.option("--polygon", metavar="'X,Y X,Y ...'", callback=points, help="The target."),
        prompt_options,
        click.option("--find-target", is_flag=True, help="Find it with no prompt."),
        click.option("--channels", metavar="NAME,...", help="Of a stack of linear catches."),
        click.option("--luminance", metavar="NAME,...", help="The channels that give luminance."),
        click.option("--uv", type=FILE, help="The same scene in ultraviolet."),
        click.option("--px-per-mm", type=POSITIVE, help="The scene's own scale."),
        click.option("--px-per-degree", type=POSITIVE, help="Its own angular scale."),
        click.option("--distance-mm", type=POSITIVE, help="From the viewer to the scene."),
        click.option("--resample-px-per-mm", type=POSITIVE, help="The scale to measure at."),
        click.option("--resample-px-per-degree", type=POSITIVE, help="The same, as an angle."),
        click.option("--config", type=FILE, help="A study.yaml: standards, pairs, any option."),
        model_option,
        click.option("-o", "--out", type=FOLDER, help="The folder for the table and the maps."),
        json_option,
    )
    return with_options(command, options)


@dataclass(frozen=True)
class SceneRequest:
    """What a command was given, apart from its operation's options."""

    image: Path
    target: Path | None
    uv: Path | None
    config: Path | None
    model_folders: tuple[Path, ...]
    out: Path | None
    as_json: bool
    given: dict[str, Any]
    """The other flags that were set."""

    @classmethod
    def of(cls, **flags: Any) -> "SceneRequest":
        """Sort out the flags of `scene_options`, and any that are named as options are."""
        own = {name: flags.pop(name) for name in cls.__annotations__ if name != "given"}
        given = {k: v for k, v in flags.items() if v is not None and v is not False and v != ()}
        return cls(**own, given=given)

    def options(self, kind: type[OptionsT], **more: Any) -> OptionsT:
        """Combine the study file, the flags and `more`, in rising order of precedence."""
        from phenolens_services.batch.study import read_scene_options

        return read_scene_options(kind, self.config, self.given | more)

    @contextmanager
    def workbench(self, options: "SceneOptions") -> Iterator["Workbench"]:
        """Open the models, refusing one that the options would leave unused."""
        from phenolens_services.operations.workbench import Workbench
        from phenolens_services.runtime.cpu import leave_cores_to_engines

        leave_cores_to_engines()
        with closing(Workbench(self.model_folders)) as workbench:
            workbench.loaded.refuse_idle(options)
            yield workbench

    def run(self, task: "SceneTask[ResultT]") -> None:
        """Measure the scene or the folder, write to `out` and report."""
        from phenolens_services.batch.scene_jobs import list_scenes, plan_scenes
        from phenolens_services.batch.study import read_pairs

        if self.image.is_dir():
            if self.uv:
                raise click.UsageError("--uv is for one scene. Give a folder `pairs` in --config.")
            written = [self.out, self.out / task.name] if self.out else []
            scenes = list_scenes(self.image, skip=[*written, *filter(None, [self.target])])
            jobs = plan_scenes(scenes, self.target, read_pairs(self.config))
            report_scenes(task, jobs, self.out, as_json=self.as_json)
        else:
            job = plan_scenes(list_scenes(self.image), self.target)[0]
            report_scene(task, replace(job, uv=self.uv), self.out, as_json=self.as_json)


def report_scene(
    task: "SceneTask[ResultT]", job: "SceneJob", out: Path | None, *, as_json: bool
) -> None:
    """Measure one scene, and print its values."""
    from phenolens_services.batch.scenes import run_scene

    result = run_scene(task, job, out)
    show_notes(result.flags)
    if as_json:
        click.echo(json.dumps(result.model_dump(mode="json")))
        return
    scene = result.scene
    about = (
        f"{scene.width_px} x {scene.height_px} px, {scene.kind}; channels "
        f"{','.join(scene.channels)}; luminance from {','.join(scene.luminance)}"
    )
    _show(task.cells(result) | {"scene": about, "results": out and click.format_filename(out)})


def report_scenes(
    task: "SceneTask[ResultT]", jobs: "list[SceneJob]", out: Path | None, *, as_json: bool
) -> None:
    """Measure many scenes, say how they went, and exit with 3 if any failed."""
    from phenolens_services.batch.scenes import run_scenes

    if not (out or as_json):
        raise click.UsageError("A folder of scenes needs -o for its table, or --json.")
    rows = run_scenes(task, jobs, out, progress=show_progress)
    counts = count_statuses(row["status"] for row in rows)
    table = out and click.format_filename(out / task.table)
    if as_json:
        click.echo(json.dumps({"scenes": len(rows), **counts, "table": table, "rows": rows}))
    else:
        click.echo(f"Scenes: {len(rows)} ({spell_counts(counts)})\nTable:  {table}")
    if counts["failed"]:
        sys.exit(SOME_FAILED)


def _show(values: Mapping[str, Any]) -> None:
    width = max(map(len, values)) + 2
    for name, value in values.items():
        if value is not None:
            click.echo(f"{name:<{width}}{format(value, '.5g' if isinstance(value, float) else '')}")
