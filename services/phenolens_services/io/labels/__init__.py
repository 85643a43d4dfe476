"""Labels from any labelling tool, read into one model and written out again."""

from phenolens_services.io.labels.formats.coco import write_coco
from phenolens_services.io.labels.formats.plain_csv import write_csv
from phenolens_services.io.labels.formats.tps import write_tps
from phenolens_services.io.labels.model import LabelOptions, Labels, PhotoLabels
from phenolens_services.io.labels.reading import read_labels

__all__ = [
    "LabelOptions",
    "Labels",
    "PhotoLabels",
    "read_labels",
    "write_coco",
    "write_csv",
    "write_tps",
]
