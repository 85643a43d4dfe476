"""Opening photos, and saving each edit before it is shown."""

import threading
from collections import OrderedDict
from typing import Any

from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.uploads import read_upload
from phenolens_services.batch.runner import Run
from phenolens_services.batch.table import Row
from phenolens_services.io.corrections import ConflictError, Correction, Scheme
from phenolens_services.io.encoding import encode_jpeg
from phenolens_services.io.labels.points import MAX_POINTS
from phenolens_services.io.labels.reading import MAX_CLASSES
from phenolens_services.io.masks import decode_mask
from phenolens_services.io.photos import Photo
from phenolens_services.operations.workbench import Workbench
from phenolens_services.review.edits import Change, Naming
from phenolens_services.review.sheet import Sheet
from phenolens_services.review.updater import Updater

_SHOWN_SIDE = 2400
_OPEN_AT_ONCE = 3


class Editor:
    """The photos that are open. Every tab shares it."""

    def __init__(self, run: Run, updater: Updater, workbench: Workbench) -> None:
        self._workbench = workbench
        self._run, self._updater, self._store = run, updater, run.folder.corrections
        self._sheets: OrderedDict[str, tuple[str, Sheet]] = OrderedDict()
        self._turn = threading.Lock()

    def state(self, name: str) -> dict[str, Any]:
        """Describe all that the page draws for a photo."""
        with self._turn:
            return self._state(self._sheet(name))

    def picture(self, name: str) -> bytes:
        """Give the photo as a JPEG, whatever its own format."""
        with self._turn:
            view = self._sheet(name).photo.view
        return encode_jpeg(view, 92)

    def apply(self, change: Change) -> dict[str, Any]:
        """Save an edit, and give the new state."""
        name = change.name
        with self._turn:
            sheet = self._sheet(name)
            if change.photo_sha256 != sheet.photo.sha256:
                raise ConflictError(f"{name} has changed on disk, so this change was not saved.")
            if change.edit.kind == "undo":
                correction, mask = self._earlier(sheet), None
            else:
                correction, mask = sheet.edited(change.edit, self._workbench.loaded)
            saved = self._store.save(name, correction, replaces=change.revision)
            self._updater.note(name, saved)
            if mask is None:
                sheet = self._reopened(name, sheet)
            else:
                sheet.correction, sheet.mask = saved, mask
                sheet.points = saved.points or sheet.points
                sheet.standards = saved.standards or sheet.standards
            return self._state(sheet)

    def define(self, naming: Naming) -> None:
        """Add a class or point to the whole collection, or remove one that is unused."""
        with self._turn:
            stored = self._store.scheme()
            # Points are stored after the model's, so that a model trained on them keeps the order.
            names = list(self._run.scheme().points if naming.kind == "points" else stored.classes)
            if naming.remove and naming.name in getattr(
                Scheme().after(self._run.predicted), naming.kind
            ):
                raise InputError(f"{naming.name!r} comes from the model, so it stays.")
            names = [name for name in names if not (naming.remove and name == naming.name)]
            scheme = stored.model_copy(update={naming.kind: tuple(names)})
            scheme = scheme.extended(**{naming.kind: () if naming.remove else [naming.name]})
            whole = scheme.after(self._run.predicted)
            if len(whole.classes) > MAX_CLASSES or len(whole.points) > MAX_POINTS:
                raise InputError(f"The limits are {MAX_CLASSES} classes and {MAX_POINTS} points.")
            self._store.define(scheme)
            self._updater.note_all()

    def _sheet(self, name: str) -> Sheet:
        job = self._run.jobs[name]
        stamp, sheet = self._sheets.pop(name, (None, None))
        if not sheet or stamp != job.stamp():
            stamp, upload = job.stamp(), read_upload(job.files[name], name)
            options = Options(orientation=self._run.study.orientation)
            photo = self._workbench.read(upload, options, long_side=_SHOWN_SIDE)
            sheet = self._compose(name, photo)
        self._sheets[name] = (stamp or "", sheet)
        while len(self._sheets) > _OPEN_AT_ONCE:
            self._sheets.popitem(last=False)
        return sheet if sheet.scheme == self._run.scheme() else self._reopened(name, sheet)

    def _reopened(self, name: str, old: Sheet) -> Sheet:
        stamp, _ = self._sheets.pop(name)
        sheet = self._compose(name, old.photo)
        sheet.picker, self._sheets[name] = old.picker, (stamp, sheet)
        return sheet

    def _compose(self, name: str, photo: Photo) -> Sheet:
        """Read the photo's results, once they have caught up with its correction."""
        with self._updater.settled(name) as revision:
            row = self._run.row(name)
            if row["status"] == "failed":
                raise InputError(f"{name}: {row['message']}")
            mask = decode_mask(self._run.folder.mask(name).read_bytes())
        correction = self._store.get(revision) if revision else None
        if not (correction and correction.describes(photo)):
            correction = self._blank(photo).model_copy(update={"revision": revision})
        points = {n: None if x is None else (x, y) for n, x, y, _ in row.get("landmarks", ())}
        standards, radius = self._standards(row, photo, correction)
        return Sheet(photo, self._run.scheme(), correction, mask, points, standards, radius)

    def _standards(
        self, row: Row, photo: Photo, correction: Correction
    ) -> tuple[tuple[tuple[float, float, float], ...], float | None]:
        """Give where each was read or put. If none was found, line them up to be dragged."""
        stated = self._run.study.standards
        percents = stated.reflectance_percent if stated else ()
        if percents == tuple(percent for percent, _, _ in correction.standards):
            return correction.standards, correction.standards_radius_px
        if read := [each for each in row.get("standards", ()) if each["photo"] == "visible"]:
            places = tuple((each["reflectance_percent"], each["x"], each["y"]) for each in read)
            return places, min(each["radius_px"] for each in read)
        step = min(photo.size) / 14
        return tuple((percent, step * n, step) for n, percent in enumerate(percents, 1)), None

    def _earlier(self, sheet: Sheet) -> Correction:
        if not sheet.correction.review:
            raise InputError("There is nothing to undo.")
        earlier = sheet.correction.undoes_to and self._store.get(sheet.correction.undoes_to)
        return earlier if earlier and earlier.describes(sheet.photo) else self._blank(sheet.photo)

    def _blank(self, photo: Photo) -> Correction:
        return Correction(
            photo_sha256=photo.sha256,
            orientation=self._run.study.orientation,
            turn=photo.orientation,
            size=photo.size,
        )

    def _state(self, sheet: Sheet) -> dict[str, Any]:
        return {
            **self._updater.card(sheet.photo.name),
            "revision": sheet.correction.revision,
            "photo_sha256": sheet.photo.sha256,
            "size": sheet.photo.size,
            "scheme": sheet.scheme.model_dump(),
            "outlines": sheet.outlines(),
            "points": sheet.points,
            "standards": sheet.standards,
            "standards_radius_px": sheet.standards_radius_px,
            "fault": self._updater.fault,
        }
