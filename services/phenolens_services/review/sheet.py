"""One photo as the editor shows it: its predictions, under whatever has been corrected."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.options import Point
from phenolens_services.io.corrections import Correction, Scheme
from phenolens_services.io.photos import Photo
from phenolens_services.io.resizing import size_of
from phenolens_services.operations.models import Models
from phenolens_services.review.edits import Click, Command, MovePoint, MoveStandard, Stroke
from phenolens_services.segmentation.picking import Picker

Mask = NDArray[np.uint8]

_SHIFT = 4  # bits of a pixel, in OpenCV's drawing


@dataclass
class Sheet:
    """Everything on the editor's canvas."""

    photo: Photo
    scheme: Scheme
    correction: Correction
    mask: Mask
    points: dict[str, Point | None]
    standards: tuple[tuple[float, float, float], ...]
    standards_radius_px: float | None
    picker: Picker | None = field(default=None, repr=False)

    def edited(
        self, edit: Click | Stroke | MovePoint | MoveStandard | Command, models: Models
    ) -> tuple[Correction, Mask]:
        """Give the correction and the mask after an edit. The sheet itself stays as it is."""
        before, mask = self.correction, self.mask
        changes: dict[str, Any] = {"edited": True, "verdict": None}
        match edit:
            case Command(kind="reject"):
                changes = {"verdict": "rejected"}
            case Command(kind="accept"):  # all that is on show is vouched for
                before = before.with_mask(mask, self.scheme.classes)
                changes = {"verdict": "accepted", "points": self.points}
            case MovePoint():
                _number(edit.name, self.scheme.points)
                changes["points"] = self.points | {edit.name: edit.at and self._inside(edit.at)}
            case MoveStandard():
                changes |= self._moved_standard(edit)
            case _:
                mask = self._painted(edit, models)
                before = before.with_mask(mask, self.scheme.classes)
        return before.model_copy(update=changes | {"undoes_to": self.correction.revision}), mask

    def outlines(self) -> dict[str, str]:
        """Give each class's edges as an SVG path."""
        left, top, width, height = cv2.boundingRect(self.mask)
        crop, paths = self.mask[top : top + height, left : left + width], {}
        for number, name in enumerate(self.scheme.classes if crop.size else (), 1):
            inside = (crop == number).view(np.uint8)
            contours, _ = cv2.findContours(
                inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
            )
            paths[name] = "".join(f"M{' '.join(map(str, c.ravel().tolist()))}Z" for c in contours)
        return paths

    def _painted(self, edit: Click | Stroke | Command, models: Models) -> Mask:
        if isinstance(edit, Command):
            return np.zeros_like(self.mask)
        mask = self.mask.copy()
        value = 0 if edit.label is None else _number(edit.label, self.scheme.classes)
        if isinstance(edit, Stroke):
            path = np.rint(np.array([edit.path[0], *edit.path]) * 2**_SHIFT).astype(np.int32)
            width = max(round(2 * edit.radius), 1)
            return cv2.polylines(mask, [path], False, value, width, cv2.LINE_8, _SHIFT)
        self.picker = self.picker or models.pretrained.picker(self.photo.view, self.mask > 0)
        place = np.add([self._inside(edit.at)], 0.5) / size_of(mask)
        held = self.mask == value if value else self.mask > 0
        region = self.picker.pick(place, held, adding=bool(value), small=edit.small)
        np.copyto(mask, np.uint8(value), where=region)
        if np.array_equal(mask, self.mask):
            raise InputError("There is no region to change at that place. Try the brush.")
        return mask

    def _moved_standard(self, edit: MoveStandard) -> dict[str, Any]:
        if edit.index >= len(self.standards):
            raise InputError("The study has no such standard.")
        standards = list(self.standards)
        standards[edit.index] = (standards[edit.index][0], *self._inside(edit.at))
        return {"standards": tuple(standards), "standards_radius_px": self.standards_radius_px}

    def _inside(self, place: Point) -> Point:
        x, y = np.clip(place, 0, np.subtract(self.photo.size, 1)).tolist()
        return x, y


def _number(name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise InputError(f"{name!r} is not defined. Reload the page.")
    return names.index(name) + 1
