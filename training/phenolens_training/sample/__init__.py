"""A generated collection of pinned moths, with known masks and landmarks."""

from phenolens_training.sample.collection import write_pairs, write_sample
from phenolens_training.sample.scene import Scene, draw_scene

__all__ = ["Scene", "draw_scene", "write_pairs", "write_sample"]
