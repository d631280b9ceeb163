"""ADCSPDarknet: CSPDarknet with an added stride-2 layer in front and its deepest stage deleted."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from uav_detector.networks.blocks import ConvBlock, CrossStage, PyramidPool


class AdcspDarknet(nn.Module):
    """The backbone and a two-level path-aggregation neck."""

    middle_strides = (4, 8, 16)
    head_strides = (8, 16)

    def __init__(self, widths: tuple[int, int, int, int], depths: tuple[int, int, int]) -> None:
        super().__init__()
        stem, _, fine, coarse = widths
        self.middle_widths = widths[1:]
        self.head_widths = (fine, coarse)
        self.added = ConvBlock(3, stem, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(ConvBlock(inputs, outputs, 3, 2), CrossStage(outputs, outputs, depth))
            for inputs, outputs, depth in zip(widths, widths[1:], depths)
        )
        self.context = PyramidPool(coarse)
        self.lateral = ConvBlock(coarse, fine)
        self.up = nn.Upsample(scale_factor=2.0)
        self.fine = CrossStage(2 * fine, fine, 2)
        self.down = ConvBlock(fine, fine, 3, 2)
        self.coarse = CrossStage(fine + coarse, coarse, 1)

    def forward(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return the backbone's middle layers, whose view is local, and the neck's outputs."""
        features = self.added(images)
        middle = []
        for stage in self.stages:
            features = stage(features)
            middle.append(features)
        context = self.context(features)
        fine = self.fine(torch.cat([self.up(self.lateral(context)), middle[1]], 1))
        coarse = self.coarse(torch.cat([self.down(fine), context], 1))
        return middle, [fine, coarse]
