"""Pretrained networks, wrapped to take 8-bit pictures of one size and to trace to plain graphs.

Position embeddings are resized here, once. Left in the graph, they take engines a minute to fold.
"""

from typing import Any

import torch
import transformers
from huggingface_hub import constants
from torch import Tensor, nn
from transformers import Dinov2Model, ResNetForImageClassification, Sam2Model

from phenolens_services.runtime.store import BaseWeights

# ImageNet's animals; its vegetables and fruit; its flowers, seeds and fungi.
_LIVING_CLASSES = [*range(398), *range(936, 958), *range(984, 999)]
_OTHER_CLASSES = sorted(set(range(1000)) - set(_LIVING_CLASSES))


def limit_hub_timeout() -> None:
    """Keep it to a day. Mirrors set it to years, and past 24 days the hub's client overflows."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def load_weights(architecture: Any, weights: BaseWeights) -> Any:
    """Load a transformers model at its pinned revision, never from a pickle."""
    limit_hub_timeout()
    transformers.logging.set_verbosity_error()  # it lists the classifier's weights as unused
    transformers.logging.disable_progress_bar()
    return architecture.from_pretrained(
        weights.repository, revision=weights.revision, use_safetensors=True
    ).eval()


def normalise(pictures: Tensor) -> Tensor:
    """Turn batch x height x width x RGB, from 0 to 255, into what ImageNet models expect."""
    mean = pictures.new_tensor([123.675, 116.28, 103.53], dtype=torch.float32)
    spread = pictures.new_tensor([58.395, 57.12, 57.375], dtype=torch.float32)
    return (pictures.float().permute(0, 3, 1, 2) - mean[:, None, None]) / spread[:, None, None]


class PatchFeatures(nn.Module):
    """DINOv2: a vector for each patch of 14 pixels, as batch x rows x columns x 384."""

    positions: Tensor

    def __init__(self, weights: BaseWeights, size: tuple[int, int]) -> None:
        super().__init__()
        self.dino = load_weights(Dinov2Model, weights)
        width, height = size
        self.grid = (height // 14, width // 14)
        tokens = torch.empty(1, 1 + self.grid[0] * self.grid[1], self.dino.config.hidden_size)
        positions = self.dino.embeddings.interpolate_pos_encoding(tokens, height, width)
        self.register_buffer("positions", positions.detach())

    def forward(self, pictures: Tensor) -> Tensor:
        patches = self.dino.embeddings.patch_embeddings(normalise(pictures))
        summary = self.dino.embeddings.cls_token.expand(patches.shape[0], -1, -1)
        tokens = self.dino.encoder(torch.cat([summary, patches], 1) + self.positions)
        features = self.dino.layernorm(tokens.last_hidden_state)[:, 1:]
        return features.reshape(-1, *self.grid, self.dino.config.hidden_size)


class LifeEvidence(nn.Module):
    """An ImageNet classifier applied to each cell: the log odds of an organism against a thing."""

    def __init__(self, weights: BaseWeights) -> None:
        super().__init__()
        self.net = load_weights(ResNetForImageClassification, weights)

    def forward(self, pictures: Tensor) -> Tensor:
        cells = self.net.resnet(normalise(pictures)).last_hidden_state.permute(0, 2, 3, 1)
        logits = self.net.classifier[-1](cells)
        return _log_sum_exp(logits[..., _LIVING_CLASSES]) - _log_sum_exp(
            logits[..., _OTHER_CLASSES]
        )


def _log_sum_exp(logits: Tensor) -> Tensor:
    """Subtract the peak first, so that no engine or precision can overflow."""
    peak = logits.amax(-1)
    return peak + (logits - peak[..., None]).exp().sum(-1).log()


class SamEncoder(nn.Module):
    """SAM 2's image encoder, giving features at a quarter, an eighth and a sixteenth size."""

    def __init__(self, weights: BaseWeights, size: tuple[int, int]) -> None:
        super().__init__()
        self.sam = load_weights(Sam2Model, weights)
        backbone = self.sam.vision_encoder.backbone
        positions = backbone._get_pos_embed((size[1] // 4, size[0] // 4)).detach()
        backbone._get_pos_embed = lambda _shape: positions

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine, middle, coarse = self.sam.vision_encoder(normalise(pictures)).fpn_hidden_states
        decoder = self.sam.mask_decoder
        no_memory = self.sam.no_memory_embedding.view(1, -1, 1, 1)
        return decoder.conv_s0(fine), decoder.conv_s1(middle), coarse + no_memory


class SamDecoder(nn.Module):
    """SAM 2's prompt encoder and mask decoder, giving its four masks and their predicted IoU.

    Points are (x, y) from 0 to 1. Their kinds are 0 outside, 1 inside, 2 and 3 a box's corners.
    """

    def __init__(self, weights: BaseWeights, size: tuple[int, int]) -> None:
        super().__init__()
        self.sam = load_weights(Sam2Model, weights)
        self.sam.prompt_encoder.image_embedding_size = (size[1] // 16, size[0] // 16)
        self.positions = self.sam.get_image_wide_positional_embeddings()
        # The decoder computes four masks, and returns the first or the rest. This keeps all four.
        self.sam.mask_decoder.dynamic_multimask_via_stability = True
        self.sam.mask_decoder._dynamic_multimask_via_stability = lambda masks, iou: (masks, iou)

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, points: Tensor, kinds: Tensor
    ) -> tuple[Tensor, Tensor]:
        encoder = self.sam.prompt_encoder
        prompt = encoder.shared_embedding(points[None, None]) + encoder.point_embed(kinds)
        masks, iou, _, _ = self.sam.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self.positions,
            sparse_prompt_embeddings=torch.cat(
                [prompt, encoder.not_a_point_embed.weight[None, None]], dim=2
            ),
            dense_prompt_embeddings=encoder.no_mask_embed.weight.view(1, -1, 1, 1),
            high_resolution_features=[fine, middle],
            multimask_output=False,
        )
        return masks[0, 0], iou[0, 0]
