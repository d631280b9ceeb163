"""An object's embedding, sampled from the backbone's middle layers."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_detector.networks.blocks import ConvBlock

DIMENSIONS = 64
_WIDTHS = {4: 16, 8: 64, 16: 128}  # channels kept at each stride
_HIDDEN = 256
# Where a box is sampled, in box sizes from its centre.
_POINTS = ((0.0, 0.0), (-0.25, -0.25), (0.25, -0.25), (-0.25, 0.25), (0.25, 0.25))


class EmbeddingMaps(nn.Module):
    """The dense half, which lets the embedding choose other features than positioning does."""

    def __init__(self, widths: Sequence[int], strides: Sequence[int]) -> None:
        super().__init__()
        self.widths = [_WIDTHS[stride] for stride in strides]
        self.levels = nn.ModuleList(ConvBlock(*pair) for pair in zip(widths, self.widths))

    def forward(self, middle: list[Tensor]) -> list[Tensor]:
        return [level(features) for level, features in zip(self.levels, middle)]


class Embedder(nn.Module):
    """The half that runs once a box."""

    points: Tensor

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("points", torch.tensor(_POINTS), persistent=False)
        self.project = nn.Sequential(
            nn.Linear(2 * sum(widths) + 2, _HIDDEN, bias=False),
            nn.BatchNorm1d(_HIDDEN),
            nn.ReLU(inplace=True),
            nn.Linear(_HIDDEN, DIMENSIONS, bias=False),
            nn.BatchNorm1d(DIMENSIONS, affine=False),
        )

    def sample(self, maps: list[Tensor], xywh: Tensor, input_wh: Tensor) -> Tensor:
        """Return (B, N, features) for (B, N, 4) boxes."""
        size = xywh[..., 2:]
        points = xywh[..., :2].unsqueeze(1) + size.unsqueeze(1) * (self.points.unsqueeze(1) + 0.5)
        grid = points * (2 / input_wh) - 1
        samples = torch.cat(
            [functional.grid_sample(level.float(), grid, align_corners=False) for level in maps], 1
        )
        shape = torch.log(size.clamp(min=1) / 24).transpose(1, 2)
        return torch.cat([samples[:, :, 0], samples[:, :, 1:].mean(2), shape], 1).transpose(1, 2)

    def forward(self, features: Tensor) -> Tensor:
        """Return unit vectors for (N, features)."""
        vectors: Tensor = self.project(features)
        return vectors / (vectors.square().sum(1, keepdim=True) + 1e-12).sqrt()
