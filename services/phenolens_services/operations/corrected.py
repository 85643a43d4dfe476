"""Putting a person's corrections in place of a photo's predictions."""

import base64
import io
from contextlib import suppress
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL.PngImagePlugin import PngImageFile
from pydantic import Field, PlainSerializer, PlainValidator, ValidationError, ValidationInfo

from phenolens.contract import Upload
from phenolens.errors import InputError, describe_faults
from phenolens.options import Options, Point, Positive, Setting
from phenolens.results import Landmark
from phenolens_services.io.corrections import Correction
from phenolens_services.io.masks import decode_mask, encode_mask


def _mask_from(value: Any, info: ValidationInfo) -> NDArray[np.uint8]:
    if isinstance(value, np.ndarray):
        return value
    with suppress(TypeError, SyntaxError, OSError):
        content = base64.b64decode(value)
        fits = PngImageFile(io.BytesIO(content)).size == info.context  # before it is decoded
        if fits and (mask := decode_mask(content)) is not None:
            return mask
    raise ValueError("expected a PNG of the photo's size, in base64")


_Mask = Annotated[
    NDArray[np.uint8],
    PlainValidator(_mask_from),
    PlainSerializer(lambda mask: base64.b64encode(encode_mask(mask)).decode()),
]


class Given(Setting):
    """What `measure` is to take as known. By default, nothing."""

    mask: _Mask | None = None
    classes: tuple[str, ...] = Field(default=(), max_length=255)
    points: dict[str, Point | None] = Field(default={}, max_length=10_000)
    standards: tuple[tuple[float, float, float], ...] = ()
    standards_radius_px: Positive | None = None

    @classmethod
    def of(cls, correction: Correction, classes: tuple[str, ...]) -> Self:
        return cls(
            mask=correction.mask(classes),
            classes=classes,
            points=correction.points,
            standards=correction.standards,
            standards_radius_px=correction.standards_radius_px,
        )

    @classmethod
    def read(cls, upload: Upload, photo_size: tuple[int, int]) -> Self:
        """Read what `as_upload` wrote."""
        try:
            given = cls.model_validate_json(upload.content, context=photo_size)
        except ValidationError as error:
            raise InputError(f"{upload.name}: {describe_faults(error.errors())}.") from None
        if given.mask is not None and given.mask.max() > len(given.classes):
            raise InputError(f"{upload.name}: the mask has more values than there are classes.")
        return given

    def as_upload(self) -> Upload:
        return Upload("corrections", self.model_dump_json().encode())

    def landmarks(self, predicted: tuple[Landmark, ...]) -> tuple[Landmark, ...]:
        """Replace predicted points, and add those that no model has."""
        points = {point.name: point for point in predicted}
        for name, place in self.points.items():
            x, y = place or (None, None)
            points[name] = Landmark(name=name, x=x, y=y, confidence=1)
        return tuple(points.values())

    def placing_standards(self, options: Options) -> tuple[Options, list[str]]:
        """Give options that read the standards where they were put, and any doubt."""
        if not (self.standards and options.standards):
            return options, []
        if options.standards.reflectance_percent != tuple(each[0] for each in self.standards):
            return options, ["its standards were placed for other reflectances: place them again"]
        places = {
            "at": tuple(each[1:] for each in self.standards),
            "radius_px": options.standards.radius_px or self.standards_radius_px,
        }
        standards = options.standards.model_copy(update=places)
        return options.model_copy(update={"standards": standards}), []


NOTHING = Given()
