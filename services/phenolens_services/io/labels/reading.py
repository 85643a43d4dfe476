"""From a label file or folder to `Labels`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from unicodedata import normalize

import numpy as np

from phenolens.errors import InputError, LimitError
from phenolens.formats.tps import flip_y
from phenolens_services.io.corrections import CORRECTIONS
from phenolens_services.io.faults import naming
from phenolens_services.io.labels.drawing import draw_regions
from phenolens_services.io.labels.entries import Contents, Entry
from phenolens_services.io.labels.files import read_file
from phenolens_services.io.labels.folders import read_folder
from phenolens_services.io.labels.formats import reviewed
from phenolens_services.io.labels.formats.mask_sets import MaskSet, survey_masks
from phenolens_services.io.labels.matching import PhotoIndex
from phenolens_services.io.labels.model import LabelOptions, Labels, Mask, PhotoLabels, Size
from phenolens_services.io.labels.notes import Notes, some_of
from phenolens_services.io.labels.points import name_points, place_points
from phenolens_services.io.labels.regions import BOX, UNNAMED, Outline, Region
from phenolens_services.io.labels.sizes import photo_size

MAX_CLASSES = 255
_BACKGROUND = {"background", "_background_", "__ignore__"}
_DEFAULTS = LabelOptions()


def read_labels(
    path: Path, photos: Mapping[str, Path], options: LabelOptions = _DEFAULTS
) -> Labels:
    """Read labels of any supported format, and match them to photos.

    Args:
        path: A label file, or a folder: of mask images, of files for one photo each, or of
            reviewed results.
        photos: Paths by name, as `list_photos` gives them.
        options: What the file cannot say for itself.

    Raises:
        InputError: The labels are damaged or ambiguous, or there are none of the kind asked for.
        LimitError: They are past a stated limit.
    """
    path = reviewed.label_source(path)
    if path.name == CORRECTIONS:
        contents = reviewed.read(path, photos, options)
    elif path.is_dir():
        contents = read_folder(path, photos, options.kind)
    else:
        contents = read_file(path, options.kind)
    masks = {entry.mask_image.resolve() for entry in contents.entries if entry.mask_image}
    if masks:  # they may lie among the photos
        photos = {name: photo for name, photo in photos.items() if photo.resolve() not in masks}
    with naming(str(path)):
        return _assemble(contents, photos, options)


def _assemble(contents: Contents, photos: Mapping[str, Path], options: LabelOptions) -> Labels:
    notes = Notes()
    for remark in contents.notes:
        notes.add(remark)
    entries = _select(contents.entries, options, notes)
    matches = PhotoIndex(photos).match(entries)
    by_photo: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.name in matches:
            by_photo[matches[entry.name]].append(entry)

    matched = [entry for group in by_photo.values() for entry in group]
    mask_set = survey_masks([e.mask_image for e in matched if e.mask_image], options, notes)
    drawn = dict.fromkeys(region.label for entry in matched for region in entry.regions)
    declared = [label for label in contents.classes if label in drawn]
    classes, numbers = _number_classes([*mask_set.labels, *declared, *drawn], options, notes)
    point_names = name_points(by_photo)
    for names in (classes, point_names):
        _note_lookalikes(names, notes)

    labelled = {}
    for name, group in sorted(by_photo.items()):
        try:
            size = photo_size(name, photos[name], options.orientation)
        except InputError as error:
            notes.add(f"The labels of an unreadable photo were left out. {error}")
            continue
        _check_sizes(name, group, size, mask_set, notes)
        labelled[name] = PhotoLabels(
            size=size,
            points=place_points(name, group, size, point_names, options, notes),
            scale=next((entry.scale for entry in group if entry.scale), None),
            attributes=_shared_attributes(group),
            draw=_drawer(name, group, size, mask_set, numbers, notes),
        )
    unscaled = [name for name, photo in labelled.items() if photo.scale is None]
    if 0 < len(unscaled) < len(labelled):
        notes.add("Some records give a scale, but there is none for", *unscaled)
    unmatched = dict.fromkeys(entry.name for entry in entries if entry.name not in matches)
    return Labels(classes, point_names, labelled, tuple(unmatched), notes.sentences())


def _select(entries: Iterable[Entry], options: LabelOptions, notes: Notes) -> list[Entry]:
    """Keep what was asked for. A photo that is listed with nothing on it counts as unlabelled."""
    kept, wanted = [], options.kind or "regions or points"
    for entry in entries:
        if options.kind == "points":
            entry.regions, entry.mask_image = [], None
        elif options.kind == "regions":
            entry.points = []
        if options.y_axis != "auto":
            entry.y_up = options.y_axis == "up"
        for shape in entry.skipped:
            notes.add(f"Shapes of the type {shape!r} were passed over in", entry.name)
        if entry.points or entry.regions or entry.mask_image:
            kept.append(entry)
        else:
            notes.add(f"Left out, having no {wanted}", entry.name)
    if not kept:
        raise InputError(f"there are no {wanted} here. Choose labels that have some.")
    return kept


def _number_classes(
    labels: Sequence[str], options: LabelOptions, notes: Notes
) -> tuple[tuple[str, ...], dict[str, int]]:
    """Give the classes after renaming, and each label's number in masks."""
    names = {label: options.class_names.get(label or UNNAMED, label or UNNAMED) for label in labels}
    known = [label or UNNAMED for label in names]
    if names and (unused := [label for label in options.class_names if label not in known]):
        notes.add(f"The classes are {some_of(known)}, so class_names has no effect on", *unused)
    classes = tuple(dict.fromkeys(n for n in names.values() if n.casefold() not in _BACKGROUND))
    if len(classes) > MAX_CLASSES:
        raise LimitError(
            f"{len(classes)} classes is over the limit of {MAX_CLASSES}. Merge them by class_names."
        )
    numbers = {name: number for number, name in enumerate(classes, 1)}
    return classes, {label: numbers.get(name, 0) for label, name in names.items()}


def _note_lookalikes(names: Iterable[str], notes: Notes) -> None:
    spellings = defaultdict(list)
    for name in names:
        spellings["".join(filter(str.isalnum, normalize("NFKC", name).casefold()))].append(name)
    for alike in spellings.values():
        if len(alike) > 1:
            notes.add("Names that differ only in case or punctuation were kept apart", *alike)


def _check_sizes(
    name: str, entries: Iterable[Entry], size: Size, masks: MaskSet, notes: Notes
) -> None:
    for entry in entries:
        stated = masks.sizes[entry.mask_image] if entry.mask_image else entry.size
        if stated is None or stated == size:
            continue
        subject = "{} ({} x {}, not {} x {})".format(name, *stated, *size)
        if stated[::-1] == size:
            notes.add(
                "Width and height are swapped, so check the orientation option, in the labels of",
                subject,
            )
        elif entry.mask_image:
            notes.add("Masks of another size were stretched to", subject)
        else:
            notes.add(
                "The labels were made at another size and have not been rescaled for", subject
            )


def _shared_attributes(entries: Sequence[Entry]) -> dict[str, str]:
    """Give the attributes on which a photo's entries do not disagree."""
    values = defaultdict(set)
    for entry in entries:
        for key, value in entry.attributes.items():
            values[key].add(value)
    return {key: max(found) for key, found in values.items() if len(found - {""}) <= 1}


def _drawer(
    name: str,
    entries: Sequence[Entry],
    size: Size,
    masks: MaskSet,
    numbers: Mapping[str, int],
    notes: Notes,
) -> Callable[[], Mask] | None:
    images = [entry.mask_image for entry in entries if entry.mask_image]
    if len(images) > 1:
        raise InputError(f"{name} has several masks: {some_of(map(str, images))}. Keep one.")
    if images:
        return partial(masks.load, images[0], size, numbers)
    regions: list[Region] = []
    for entry in entries:
        for region in entry.regions:
            if isinstance(region, Outline):
                if region.group == BOX:
                    notes.add("Boxes were read as filled rectangles in", name)
                if (np.abs(region.vertices / size - 0.5) > 0.55).any():
                    notes.add("Outlines run off the photo in", name)
                if entry.y_up:
                    region = replace(region, vertices=flip_y(region.vertices, size[1]))
            regions.append(region)
    return partial(draw_regions, regions, size, numbers) if regions else None
