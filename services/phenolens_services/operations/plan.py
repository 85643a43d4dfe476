"""The `plan` operation."""

from phenolens.options import Options
from phenolens.plan import MappingInfo, Plan
from phenolens_services.operations.measure import measure_provenance
from phenolens_services.operations.models import Models
from phenolens_services.runtime.machine import describe_machine


def plan(options: Options, models: Models) -> Plan:
    """Say what `measure` would use, or refuse options that the models cannot serve."""
    mask, pose, cones = models.trained_mask(options), models.pose(options), models.mapping(options)
    return Plan(
        provenance=measure_provenance(options, models),
        machine=describe_machine(),
        classes=mask.info.names if mask else (),
        points=pose.info.names if pose else (),
        embeds=bool(models.for_phenotype(options)),
        mapping=MappingInfo(
            channels=cones.mapping.channels,
            visual_model=cones.mapping.visual_model,
            judges_uv=cones.mapping.uv is not None,
        )
        if cones
        else None,
    )
