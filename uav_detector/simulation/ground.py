"""The ground: a repeating map of blocks between roads, with clutter and its shadows."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

BLOCK = 48  # metres from road to road
BLOCKS = 5  # blocks a side before the map repeats
RESOLUTION = 12  # texels a metre
KERB = 4.5  # metres from a road's centre line
VERGE = 7.0  # where the pavement ends
BAY_ROWS = (13.0, 24.0, 35.0)  # metres into a car park
BAYS = tuple(np.arange(10.5, 38, 3.4))
_SIDE = BLOCK * RESOLUTION


class _Block:
    """One block's texels, painted in metres."""

    def __init__(self, rng: np.random.Generator, sun_xy: np.ndarray) -> None:
        self.rng, self.sun_xy = rng, sun_xy
        self.texels = np.zeros((_SIDE, _SIDE, 3), np.uint8)

    def tint(self, colour: tuple[int, int, int], spread: float = 8) -> list[float]:
        varied = np.array(colour) + self.rng.normal(0, spread) + self.rng.normal(0, spread / 3, 3)
        return [float(value) for value in varied]

    def fill(self, outline: np.ndarray, colour: list[float]) -> None:
        cv2.fillPoly(self.texels, [_texels(outline)], colour, cv2.LINE_AA)

    def rectangle(self, x0: float, y0: float, x1: float, y1: float, colour: list[float]) -> None:
        self.fill(_corners(x0, y0, x1, y1), colour)

    def raised(self, outline: np.ndarray, height: float, colour: list[float]) -> None:
        cast = np.concatenate([outline, outline + self.sun_xy * height])
        shade = np.zeros(self.texels.shape[:2], np.uint8)
        cv2.fillConvexPoly(shade, cv2.convexHull(_texels(cast)), 1)
        cv2.copyTo(cv2.convertScaleAbs(self.texels, alpha=0.62), shade, self.texels)
        self.fill(outline, colour)

    def blob(self, centre: np.ndarray, radius: float) -> np.ndarray:
        angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
        reach = radius * self.rng.uniform(0.8, 1.1, (14, 1))
        return centre + reach * np.column_stack([np.cos(angles), np.sin(angles)])

    def spot(self, margin: float) -> np.ndarray:
        return self.rng.uniform(VERGE + margin, BLOCK - VERGE - margin, 2)


def _texels(metres: np.ndarray) -> np.ndarray:
    return (metres * RESOLUTION).astype(np.int32)


def _corners(x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


def _park(block: _Block) -> None:
    block.texels[:] = block.tint((62, 118, 88))
    for _ in range(10):
        block.raised(
            block.blob(block.spot(1), block.rng.uniform(0.2, 0.7)), 0.4, block.tint(_ROCK, 25)
        )
    for _ in range(block.rng.integers(6, 18)):
        centre, radius = block.spot(3), block.rng.uniform(0.8, 3.2)
        block.raised(block.blob(centre, radius), radius * 1.3, block.tint((36, 76, 46)))
        for leaves in block.rng.normal(centre, radius / 3, (14, 2)):
            block.fill(block.blob(leaves, radius / 4), block.tint((44, 96, 58), 11))


def _field(block: _Block) -> None:
    soil = ((84, 122, 150), (92, 156, 170), (66, 126, 104))[block.rng.integers(3)]
    block.texels[:] = block.tint(soil)
    furrow = [0.85 * value for value in soil]
    for x in np.arange(VERGE, BLOCK - VERGE, block.rng.uniform(0.9, 1.8)):
        block.rectangle(x, 0, x + 0.25, BLOCK, furrow)
    for _ in range(block.rng.integers(6)):
        block.raised(block.blob(block.spot(2), 0.8), 1.2, block.tint((110, 178, 200)))


def _houses(block: _Block) -> None:
    block.texels[:] = block.tint((88, 124, 110))
    for x in (9, 26):
        for y in (9, 26):
            x1, y1 = block.rng.uniform((x + 8, y + 8), (x + 13, y + 13))
            roof = block.tint(
                ((72, 92, 164), (120, 116, 112), (150, 124, 96))[block.rng.integers(3)]
            )
            block.raised(_corners(x, y, x1, y1), 4, roof)
            block.rectangle(x, y, (x + x1) / 2, y1, [0.82 * value for value in roof])
            for u, v in block.rng.uniform((x + 1, y + 1), (x1 - 2, y1 - 2), (2, 2)):
                block.raised(_corners(u, v, u + 1.1, v + 0.7), 0.6, block.tint(_ROCK, 35))


def _car_park(block: _Block) -> None:
    block.texels[:] = block.tint((112, 110, 108))
    for y in BAY_ROWS:
        for x in (*BAYS, BAYS[-1] + 3.4):
            block.rectangle(x - 1.75, y - 2.8, x - 1.68, y + 2.8, block.tint(_PAINT))


def _roads(block: _Block) -> None:
    for reach, colour in ((VERGE, [146.0, 150.0, 153.0]), (KERB, [90.0, 87.0, 85.0])):
        for edge in (0, BLOCK):
            block.rectangle(edge - reach, 0, edge + reach, BLOCK, colour)
            block.rectangle(0, edge - reach, BLOCK, edge + reach, colour)
    for edge in (0, BLOCK):
        for along in np.arange(VERGE + 2, BLOCK - VERGE, 5.5):
            block.rectangle(along, edge - 0.09, along + 2.5, edge + 0.09, block.tint(_PAINT))
            block.rectangle(edge - 0.09, along, edge + 0.09, along + 2.5, block.tint(_PAINT))
        for across in edge + np.arange(-3.75, 4, 1.0):
            block.rectangle(KERB + 0.3, across, VERGE, across + 0.45, block.tint(_PAINT))
    for x in block.rng.uniform(VERGE, BLOCK - VERGE, 2):
        block.fill(block.blob(np.array([x, 1.0]), 0.4), block.tint((58, 58, 60)))


_ROCK, _PAINT = (140, 144, 148), (208, 210, 210)
_KINDS: tuple[Callable[[_Block], None], ...] = (_car_park, _park, _field, _houses)


class Ground:
    """A texture whose row is north and whose column is east, repeating in both."""

    def __init__(self, rng: np.random.Generator) -> None:
        bearing = rng.uniform(0, 2 * np.pi)
        # Where the shadow of a point one metre up falls.
        self.sun_xy = rng.uniform(0.3, 0.9) * np.array([np.cos(bearing), np.sin(bearing)])
        self._kinds = rng.permutation(np.arange(BLOCKS**2) % len(_KINDS)).reshape(BLOCKS, BLOCKS)
        rows = [np.hstack([self._paint(kind, rng) for kind in row]) for row in self._kinds]
        self.texture = np.vstack(rows)
        side = len(self.texture)
        for cells, strength in ((40, 14), (300, 12), (1200, 16)):
            grain = rng.integers(0, strength, (cells, cells, 1), np.uint8).repeat(3, axis=2)
            grain = cv2.resize(grain, (side, side), interpolation=cv2.INTER_LINEAR)
            self.texture = cv2.addWeighted(self.texture, 1, grain, 1, -strength / 2)

    def _paint(self, kind: int, rng: np.random.Generator) -> np.ndarray:
        block = _Block(rng, self.sun_xy)
        _KINDS[kind](block)
        _roads(block)
        return block.texels

    def is_car_park(self, column: int, row: int) -> bool:
        """Tell whether the block that many east and north of the origin has parking bays."""
        return _KINDS[self._kinds[row % BLOCKS, column % BLOCKS]] is _car_park

    def is_open(self, column: int, row: int) -> bool:
        """Tell whether that block is a field or a park."""
        return _KINDS[self._kinds[row % BLOCKS, column % BLOCKS]] in (_field, _park)
