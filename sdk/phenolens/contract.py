"""What a client and a service agree on: the operations and their files."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel

from phenolens.camouflage import Camouflage, CamouflageOptions
from phenolens.embedding import Embedding
from phenolens.hsi import CubeView, HsiOptions, Recalibration, RecalibrationOptions
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.plan import Plan
from phenolens.results import ModelInfo, Pose, Record, Segmentation
from phenolens.saliency import Saliency, SaliencyOptions
from phenolens.texture import TextureDistance, TextureOptions
from phenolens.vision import SpectraColours, SpectraOptions

API_PREFIX = "/v1"

ResultT = TypeVar("ResultT", bound=Record)


@dataclass(frozen=True)
class FileField:
    """A file that an operation takes, or several of one kind."""

    name: str
    description: str
    required: bool = True
    repeated: bool = False


PHOTO = FileField("photo", "JPEG, PNG, TIFF, WebP, RAW or .npy")
UV = FileField("uv", "The same scene in ultraviolet", required=False)
GIVEN = FileField("given", "Corrections from a review, as JSON", required=False)
SPECTRA_FILES = FileField("spectra", "CSV, or Ocean Optics or Avantes exports", repeated=True)
TARGET = FileField("target", "A mask that is not zero on the animal", required=False)
CUBE = FileField("cube", "An ENVI header and its data, bands, or one whole cube", repeated=True)
WHITE = FileField("white", "A cube of a white reference", required=False, repeated=True)
DARK = FileField("dark", "A cube taken with no light", required=False, repeated=True)
GOOD_PIXELS = FileField("good_pixels", "A mask that is zero on bad pixels", required=False)
CHARTS = FileField("charts", "The files of each cube of a colour chart, in turn", repeated=True)
REFERENCE = FileField("reference", "A table of the reflectance of the chart's patches")
_SCENE = (PHOTO, TARGET, UV)


@dataclass(frozen=True)
class Operation(Generic[ResultT]):
    """Something that can be asked about some files."""

    name: str
    result: type[ResultT]
    summary: str
    files: tuple[FileField, ...] = (PHOTO, UV)
    options: type[BaseModel] = Options


SEGMENT = Operation("segment", Segmentation, "Find the specimen in a photo")
MEASURE = Operation("measure", Measurement, "Find the specimen and measure it", (PHOTO, UV, GIVEN))
PLAN = Operation("plan", Plan, "Say what `measure` would use", ())
LANDMARKS = Operation("landmarks", Pose, "Place the landmarks of a pose model")
EMBED = Operation("embed", Embedding, "Place the specimen in phenotype space")
SPECTRA = Operation(
    "spectra", SpectraColours, "Give spectra an eye's colours", (SPECTRA_FILES,), SpectraOptions
)
SALIENCY = Operation("saliency", Saliency, "Map what draws attention", _SCENE, SaliencyOptions)
CAMOUFLAGE = Operation(
    "camouflage", Camouflage, "Measure clutter, and a target's disguise", _SCENE, CamouflageOptions
)
TEXTURE = Operation(
    "texture", TextureDistance, "Map distances from a patch's texture", _SCENE, TextureOptions
)
HSI = Operation(
    "hsi",
    CubeView,
    "See a hyperspectral cube through some eyes",
    (CUBE, TARGET, WHITE, DARK, GOOD_PIXELS),
    HsiOptions,
)
RECALIBRATE = Operation(
    "recalibrate",
    Recalibration,
    "Fit a hyperspectral camera's cross-talk",
    (CHARTS, REFERENCE, DARK),
    RecalibrationOptions,
)
OPERATIONS = (
    SEGMENT,
    LANDMARKS,
    EMBED,
    MEASURE,
    PLAN,
    SPECTRA,
    SALIENCY,
    CAMOUFLAGE,
    TEXTURE,
    HSI,
    RECALIBRATE,
)


@dataclass(frozen=True)
class Upload:
    """A file's content, and the name that messages call it by. The name is never opened."""

    name: str
    content: bytes

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


Files = Mapping[FileField, Sequence[Upload]]


class Backend(Protocol):
    """Whatever runs operations for a client: a server, or this process."""

    def run(self, operation: Operation[ResultT], files: Files, options: BaseModel) -> ResultT: ...

    def models(self) -> list[ModelInfo]: ...

    def close(self) -> None: ...


class ErrorBody(Record):
    """The body of every HTTP error."""

    code: str
    message: str
