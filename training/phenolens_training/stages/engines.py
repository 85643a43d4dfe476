"""`engines`: build a model's TensorRT plan, which also leaves it in this machine's cache."""

from phenolens_services.io.atomic import write_atomically
from phenolens_services.runtime.store import Model
from phenolens_services.runtime.tensorrt.engine import open_gpu
from phenolens_services.runtime.tensorrt.plans import cached_plan, import_target
from phenolens_services.settings import Settings
from phenolens_training.layout import Layout


def run(layout: Layout, target: str) -> None:
    """Write the plan. `tensorrt` builds for this machine's GPU; `tensorrt-rtx` needs none."""
    gpu_name = open_gpu().name if target == "tensorrt" else ""
    cache = Settings.from_environment().cache
    plan = cached_plan(import_target(target), Model.open(layout.model), gpu_name, cache)
    write_atomically(layout.plan(target), plan)
