"""ConvNeXt's first three stages (Liu and others, 2022) under a path-aggregation neck."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uav_detector.networks.blocks import Body, ConvBlock, CrossStage, PyramidPool

_EPSILON = 1e-6


class StageShape(NamedTuple):
    """The channels of a stage, those inside each of its blocks, and the count of blocks."""

    width: int
    hidden: int
    depth: int


class ChannelNorm(nn.LayerNorm):
    """Layer norm over the channels of (B, C, H, W)."""

    def __init__(self, width: int) -> None:
        super().__init__(width, _EPSILON)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Block(nn.Module):
    """A depthwise convolution and a two-layer perceptron, added to their input.

    The paper's layer scale is part of `project`.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, _EPSILON)
        self.expand, self.project = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.activation = nn.GELU()

    def hidden(self, features: Tensor) -> Tensor:
        """Return the perceptron's hidden units, with the channels last."""
        mixed = self.depthwise(features).permute(0, 2, 3, 1)
        units: Tensor = self.activation(self.expand(self.norm(mixed)))
        return units

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.project(self.hidden(features)).permute(0, 3, 1, 2))


class ConvNext(Body):
    """Heads at strides 4, 8 and 16, of the widths in `neck`.

    `engines.graph` knows the names `backbone` and `norm`.
    """

    def __init__(self, stages: Sequence[StageShape], neck: tuple[int, int, int]) -> None:
        super().__init__()
        self.middle_widths = widths = tuple(stage.width for stage in stages)
        self.head_widths = fine, middle, coarse = neck
        self.backbone = nn.ModuleList(
            Stage(inputs, stage) for inputs, stage in zip((3, *widths), stages)
        )
        self.norms = nn.ModuleList(map(ChannelNorm, widths))
        self.context = nn.Sequential(ConvBlock(widths[2], coarse), PyramidPool(coarse))
        self.up = nn.Upsample(scale_factor=2.0)
        self.up8 = CrossStage(coarse + widths[1], middle, 1)
        self.up4 = CrossStage(middle + widths[0], fine, 1)
        self.down8, self.out8 = ConvBlock(fine, fine, 3, 2), CrossStage(fine + middle, middle, 1)
        self.down16 = ConvBlock(middle, middle, 3, 2)
        self.out16 = CrossStage(middle + coarse, coarse, 1)

    def forward(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        features, middle = images, []
        for stage, norm in zip(self.backbone, self.norms):
            features = stage(features)
            middle.append(norm(features))
        p16 = self.context(middle[2])
        p8 = self.up8(torch.cat([self.up(p16), middle[1]], 1))
        p4 = self.up4(torch.cat([self.up(p8), middle[0]], 1))
        p8 = self.out8(torch.cat([self.down8(p4), p8], 1))
        return middle, [p4, p8, self.out16(torch.cat([self.down16(p8), p16], 1))]


class Stage(nn.Module):
    """The first cuts the picture into 4x4 patches; the others halve the resolution."""

    def __init__(self, inputs: int, stage: StageShape) -> None:
        super().__init__()
        self.is_first = inputs == 3
        step = 4 if self.is_first else 2
        self.entry = nn.Conv2d(inputs, stage.width, step, step)
        self.norm = ChannelNorm(stage.width if self.is_first else inputs)
        self.blocks = nn.Sequential(*(Block(stage.width, stage.hidden) for _ in range(stage.depth)))

    def forward(self, features: Tensor) -> Tensor:
        first, second = (self.entry, self.norm) if self.is_first else (self.norm, self.entry)
        staged: Tensor = self.blocks(second(first(features)))
        return staged
