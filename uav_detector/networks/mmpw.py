"""MMPW-Net: the GC-Backbone and the DN-Neck."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from uav_detector.networks.blocks import Body, ConvBlock, Residual

_SQUEEZE = 4  # the context block's bottleneck is this many times narrower than its input


class GlobalContext(nn.Module):
    """Eq. 1 of MMPW-Net: attention pooling, a bottleneck, and a sum at every position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // _SQUEEZE, 8)
        self.key = nn.Conv2d(width, 1, 1, bias=False)
        self.squeeze = nn.Conv2d(width, hidden, 1)
        self.gain = nn.Parameter(torch.ones(hidden))
        self.shift = nn.Parameter(torch.zeros(hidden))
        self.expand = nn.Conv2d(hidden, width, 1)
        for parameter in self.expand.parameters():
            nn.init.zeros_(parameter)  # the block starts out doing nothing

    def forward(self, features: Tensor) -> Tensor:
        weights = self.key(features).flatten(2).float().softmax(2)
        pooled = features.flatten(2) @ weights.transpose(1, 2).to(features.dtype)
        # Layer norm is spelt out, as TensorRT 8.5 lacks the operator.
        hidden = self.squeeze(pooled[..., None]).float()
        hidden = hidden - hidden.mean(1, keepdim=True)
        hidden = hidden / (hidden.square().mean(1, keepdim=True) + 1e-5).sqrt()
        hidden = hidden * self.gain[:, None, None] + self.shift[:, None, None]
        return torch.add(features, self.expand(hidden.relu()))


class GcModule(nn.Module):
    """Two branches, each of which ends in a context block."""

    def __init__(self, inputs: int, outputs: int, depth: int, context: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.shallow = ConvBlock(inputs, half)
        self.deep = nn.Sequential(ConvBlock(inputs, half), *(Residual(half) for _ in range(depth)))
        # `engines.graph.runs_in_half` knows this name.
        self.attention = nn.ModuleList(GlobalContext(half) for _ in range(2 * context))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the joined branches before and after their context blocks."""
        branches = [self.shallow(features), self.deep(features)]
        local = torch.cat(branches, 1)
        seen = [block(branch) for block, branch in zip(self.attention, branches)]
        return local, torch.cat(seen, 1) if seen else local


class Fusion(nn.Module):
    """Eq. 2 of MMPW-Net: a level and its neighbours through a cross-scale fusion (CSF) layer.

    A neighbour's width is 0 where there is none.
    """

    def __init__(self, finer: int, own: int, coarser: int, outputs: int, depth: int) -> None:
        super().__init__()
        half = outputs // 2
        self.down = ConvBlock(finer, finer, 3, 2, groups=finer) if finer else None
        self.up = (
            nn.Sequential(ConvBlock(coarser, outputs), nn.Upsample(scale_factor=2.0))
            if coarser
            else None
        )
        joined = finer + own + (outputs if coarser else 0)
        self.halves = nn.ModuleList(ConvBlock(joined, half) for _ in range(2))
        self.units = nn.ModuleList(Residual(half, first_kernel=3) for _ in range(depth))
        self.merge = ConvBlock((2 + depth) * half, outputs)

    def forward(self, finer: Tensor | None, own: Tensor, coarser: Tensor | None) -> Tensor:
        ways = ((self.down, finer), (self.up, coarser))
        joined = torch.cat([own, *(way(level) for way, level in ways if way is not None)], 1)
        parts = [half(joined) for half in self.halves]
        for unit in self.units:
            parts.append(unit(parts[-1]))
        merged: Tensor = self.merge(torch.cat(parts, 1))
        return merged


class MmpwNet(Body):
    """Global context goes to the neck, and not on to the next module.

    In the paper it goes to both; but then a stored patch could not embed as it did in its frame.
    """

    def __init__(
        self,
        widths: tuple[int, int, int, int],
        depths: tuple[int, int, int, int],
        neck: tuple[int, int, int, int],
        neck_depth: int,
        context: bool = True,
    ) -> None:
        super().__init__()
        self.middle_widths, self.head_widths = widths[:3], neck
        stem = widths[0] // 2
        self.entries = nn.ModuleList(
            [
                nn.Sequential(ConvBlock(3, stem, 3, 2), ConvBlock(stem, widths[0], 3, 2)),
                *(ConvBlock(inputs, outputs, 3, 2) for inputs, outputs in zip(widths, widths[1:])),
            ]
        )
        self.stages = nn.ModuleList(GcModule(w, w, d, context) for w, d in zip(widths, depths))
        finer, fused = (0, *widths), (*neck[:3], widths[3], 0)
        self.inward = nn.ModuleList(
            Fusion(finer[level], widths[level], fused[level + 1], neck[level], neck_depth)
            for level in range(3)
        )
        self.outward = nn.ModuleList(
            Fusion(neck[level - 1], fused[level], fused[level + 1], neck[level], neck_depth)
            for level in range(1, 4)
        )

    def forward(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        features, middle = images, []
        levels: list[Tensor | None] = [None]  # level n is at n + 1, between two absent neighbours
        for entry, stage in zip(self.entries, self.stages):
            features, seen = stage(entry(features))
            middle.append(features)
            levels.append(seen)
        levels.append(None)
        for level, node in (*reversed(list(enumerate(self.inward))), *enumerate(self.outward, 1)):
            levels[level + 1] = node(*levels[level : level + 3])
        return middle[:3], [level for level in levels if level is not None]
