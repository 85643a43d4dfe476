"""Equation 2.1, written out in float64, and a small network of VGG's shape to try it on."""

import numpy as np
import torch
from safetensors.torch import save_file
from scipy.ndimage import gaussian_filter

VGG16, VGG19 = (2, 2, 3, 3, 3), (2, 2, 4, 4, 4)


def term(features, reference):
    """E of one layer, from two arrays of rows x columns x filters."""
    first, second = (f.reshape(-1, f.shape[-1]).astype(float) for f in (features, reference))
    cells, filters = first.shape
    return ((first.T @ first - second.T @ second) ** 2).sum() / (4 * filters**2 * cells**2)


def distances(trunk, patches, reference):
    """Patches x layers of E, by a torch module that sees one patch at a time."""

    def layers(patch):
        with torch.inference_mode():
            return [layer[0].numpy() for layer in trunk(torch.tensor(patch[None]))]

    targets = layers(reference)
    return np.array([list(map(term, layers(patch), targets)) for patch in patches])


def save_small_vgg(path, depths=VGG16):
    """Save seeded weights as torchvision numbers them, and give its `features` module."""
    torch.manual_seed(0)
    features, before = torch.nn.Sequential(), 3
    for depth, filters in zip(depths, (4, 8, 12, 36, 16), strict=True):
        for _ in range(depth):
            convolution = torch.nn.Conv2d(before, filters, 3, padding=1)
            torch.nn.init.kaiming_normal_(convolution.weight)
            features.extend([convolution, torch.nn.ReLU()])
            before = filters
        features.append(torch.nn.MaxPool2d(2))
    save_file({f"features.{name}": array for name, array in features.state_dict().items()}, path)
    return features


def two_textures(width=320, height=200, seed=0):
    """Fine grain left of the middle, and broad stripes right of it."""
    grain = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width, 3)), (1, 1, 0))
    stripes = np.sin(np.arange(width) / 3)[:, None] * np.linspace(40, 120, height)[:, None, None]
    left = np.arange(width)[:, None] < width // 2
    return (128 + np.where(left, 90 * grain, stripes)).clip(0, 255).astype(np.uint8)


def square(side=75, left=30, top=50, width=320, height=200):
    mask = np.zeros((height, width), np.uint8)
    mask[top : top + side, left : left + side] = 255
    return mask
