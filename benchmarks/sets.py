"""The real photo sets, and their labels."""

from pathlib import Path

from phenolens_services.io.labels import LabelOptions, Labels, read_labels
from phenolens_services.io.photos import list_photos

BIRDS = "photos/birds-project-plumage"
SETS = {
    "fish": ("photos/seg-fish-sashimi", "via_region_data.json"),
    "birds": (f"{BIRDS}/annotated", "demo_segmentation_annotations.csv"),
    "ants": ("photos/seg-ants-antweb", "masks"),
    "wings": ("photos/lm-fly-wings", "landmarks.tps"),
    "shells": ("photos/lm-snail-shells", "landmarks.tps"),
}


def paths_of(data: Path, name: str) -> tuple[Path, Path]:
    """Give a set's folder of photos, and its labels."""
    folder, labels = SETS[name]
    return data / folder / "images", data / folder / labels


def load_set(data: Path, name: str) -> tuple[dict[str, Path], Labels]:
    """Give a set's photos by name, and its labels."""
    folder, labels = paths_of(data, name)
    photos = list_photos(folder).photos
    return photos, read_labels(labels, photos, LabelOptions())


def large_jpegs(data: Path) -> list[Path]:
    """Give the 18 bird photos of 16 megapixels."""
    return list(list_photos(data / BIRDS).photos.values())
