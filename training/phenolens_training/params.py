"""`params.yaml`: each model's parameters, in one section for each stage that reads them."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from phenolens.errors import InputError, describe_faults
from phenolens_services.io.labels import LabelOptions
from phenolens_services.io.photos.pairs import PairNames

PARAMS = "params.yaml"

Task = Literal["segmentation", "pose", "embedding"]
Architecture = Literal["fusion", "resnet", "deeplabv3plus", "hourglass", "cpm", "butterflynet"]

_ARCHITECTURES: dict[Task, tuple[Architecture, ...]] = {
    "segmentation": ("fusion", "resnet", "deeplabv3plus"),
    "pose": ("fusion", "resnet", "hourglass", "cpm"),
    "embedding": ("resnet", "butterflynet"),
}


class Section(BaseModel):
    """Part of the file. A misspelt name is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class DataParams(Section):
    """What `prepare` reads."""

    task: Task
    photos: Path
    labels: Path
    model_labelled: bool = False
    """Whether a model made the labels. Metrics then say so."""
    label_options: LabelOptions = LabelOptions()
    pairs: PairNames | None = None
    """How to find each photo's UV partner, which gives three more channels."""
    specimen_pattern: re.Pattern[str] | None = None
    """A regular expression whose first group, in a file's name, is its specimen."""
    group_patterns: dict[str, re.Pattern[str]] = {}
    """The same for anything else to report by, such as `view`."""
    label_columns: tuple[str, ...] = Field(default=("label",), min_length=1)
    """For an embedding: the columns whose values, joined by a space, are a photo's label."""
    group_column: str | None = None
    """For an embedding: the column that names a photo's specimen."""
    mask_model: str | None = Field(default=None, pattern=r"^[\w-]+@[0-9a-f]+$")
    """For an embedding: a segmenter of this project, as `name@version`, to crop with."""


class TrainParams(Section):
    """What `train` reads. None means the architecture's own recipe."""

    architecture: Architecture = "fusion"
    holdout: int = Field(default=5, ge=0)
    """Every this-many-th specimen, in sorted order, is kept for evaluation. 0 keeps none."""
    max_photos: PositiveInt | None = None
    """Train on only this many, drawn with the seed: to see what more labels would be worth."""
    seed: int = Field(default=0, ge=0)
    steps: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    input_size: tuple[PositiveInt, PositiveInt] | None = None
    backbone: str | None = None
    """A ResNet on the Hugging Face hub."""
    augment: bool = True
    mirror: bool | None = None
    """By default, for an embedding, one class or point, or left and right pairs."""
    pairs: tuple[tuple[str, str], ...] | None = None
    """Names that swap in a mirror. By default they are found from `left` and `right`."""
    device: Literal["auto", "cpu", "cuda"] = "auto"


class EvaluateParams(Section):
    """What `evaluate` reads."""

    cross_validate: bool = False
    """Train again for each other fold, so that every photo is scored once."""
    baselines: bool = True
    pck_px: PositiveFloat = 100
    pck_length: PositiveFloat = 0.05


class ExportParams(Section):
    """What `export` reads."""

    float16_tolerance: float = Field(default=0.01, ge=0)
    """The greatest relative error, on any checked photo, at which a float16 graph is kept."""


class ModelParams(Section):
    """One model."""

    data: DataParams
    train: TrainParams = Field(default=TrainParams(), validate_default=True)
    evaluate: EvaluateParams = EvaluateParams()
    export: ExportParams = ExportParams()

    @field_validator("train")
    @classmethod
    def _default_architecture(cls, train: TrainParams, info: ValidationInfo) -> TrainParams:
        if "architecture" in train.model_fields_set or "data" not in info.data:
            return train
        return train.model_copy(update={"architecture": _ARCHITECTURES[info.data["data"].task][0]})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.train.architecture not in _ARCHITECTURES[self.data.task]:
            raise ValueError(f"{self.train.architecture} is not for {self.data.task}")
        batch_size = self.train.batch_size
        if self.data.task == "embedding" and batch_size and not 3 <= batch_size <= 512:
            raise ValueError("an embedding's batch_size must be from 3 to 512")
        if self.train.architecture == "butterflynet" and batch_size and batch_size % 3:
            raise ValueError("butterflynet's batch_size must be a multiple of 3")
        if self.data.pairs and self.train.architecture != "deeplabv3plus":
            raise ValueError("only deeplabv3plus takes UV pairs")
        if self.train.holdout == 1 or (self.evaluate.cross_validate and not self.train.holdout):
            raise ValueError("holdout must be 2 or more to leave photos on both sides")
        return self


class Params(Section):
    """The whole file."""

    models: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")], ModelParams]
    engines: list[Literal["tensorrt", "tensorrt-rtx"]] = []
    textures: dict[str, dict[str, Any]] = {}
    """Texture networks by name. Their own stages check each entry."""


def check_params(fields: object, path: Path) -> Params:
    """Check what is, or will be, the content of the file at `path`."""
    try:
        return Params.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error.errors())}") from None


def read_params(path: Path = Path(PARAMS)) -> Params:
    """Read and check the file."""
    try:
        return check_params(yaml.safe_load(path.read_bytes()), path)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: cannot read this as YAML ({error}).") from None
