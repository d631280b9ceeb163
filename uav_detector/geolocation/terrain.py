"""The ground that lines of sight end on. Metres, east-north-up, in the pose's frame."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

_LONGEST_SIGHT = 5000.0  # metres
_STEPS = (0.5, 5.0)  # metres between which a step along it is half a cell
_STRIDE = 0.005  # of the way so far, once that is more
_STEPS_AT_ONCE = 48
_SHALLOWEST_MEETING = 0.25  # of a line of sight's descent that is left over falling ground


class Terrain(Protocol):
    """The ground's shape. `rays` are (N, 3) unit vectors that point below the horizon."""

    def heights(self, xy: np.ndarray) -> np.ndarray:
        """Return the ground's z at (..., 2) places."""

    def ranges(self, origin: np.ndarray, rays: np.ndarray, lift: np.ndarray) -> np.ndarray:
        """Return how far each ray goes until it is `lift` (N,) above the ground, or NaN."""

    def errors(self, xy: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Return the standard error of the ground's z at the (N, 2) places where rays end."""


class FlatTerrain(NamedTuple):
    """Level ground, whose height is known at one place and is less sure further from it."""

    level: float
    known_at: np.ndarray  # x and y
    slope: float  # by which the real ground may rise or fall from there
    relief: float  # and by how much at most
    error: float = 0.0  # of `level` itself

    def heights(self, xy: np.ndarray) -> np.ndarray:
        """See `Terrain.heights`."""
        return np.full(xy.shape[:-1], self.level)

    def ranges(self, origin: np.ndarray, rays: np.ndarray, lift: np.ndarray) -> np.ndarray:
        """See `Terrain.ranges`."""
        above = origin[2] - self.level - lift
        return np.where(above > 0, above, np.nan) / -rays[:, 2]

    def errors(self, xy: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """See `Terrain.errors`. Over falling ground a ray goes on, to where it has fallen more."""
        descent = 1 - self.slope * np.linalg.norm(rays[:, :2], axis=1) / -rays[:, 2]
        fall = self.slope * np.linalg.norm(xy - self.known_at, axis=1)
        fall /= np.maximum(descent, _SHALLOWEST_MEETING)
        return np.hypot(self.error, np.minimum(fall, self.relief))


class ElevationTerrain(NamedTuple):
    """A grid of heights. Beyond its edges and in its voids, the ground is `elsewhere`."""

    grid: np.ndarray  # NaN in a void
    to_cell: np.ndarray  # (2, 3), from x, y and 1 to a column and a row
    offset: float  # from the grid's heights to z
    error: float
    elsewhere: FlatTerrain

    def heights(self, xy: np.ndarray) -> np.ndarray:
        """See `Terrain.heights`."""
        surveyed = self.surveyed(xy)
        return np.where(np.isnan(surveyed), self.elsewhere.level, surveyed)

    def surveyed(self, xy: np.ndarray) -> np.ndarray:
        """Return the ground's z where the grid has it, and NaN elsewhere."""
        cells = xy @ self.to_cell[:, :2].T + self.to_cell[:, 2]
        return interpolated(self.grid, cells) + self.offset

    def ranges(self, origin: np.ndarray, rays: np.ndarray, lift: np.ndarray) -> np.ndarray:
        """See `Terrain.ranges`. It steps along the rays, so a near ridge hides what lies behind."""
        ranges, pending = np.full(len(rays), np.nan), np.flatnonzero(np.isfinite(lift))
        half_cell = 0.5 / np.linalg.norm(self.to_cell[:, :2], axis=1).max()
        reached = 0.0
        while len(pending) and reached < _LONGEST_SIGHT:
            step = max(np.clip(half_cell, *_STEPS), _STRIDE * reached)
            steps = reached + step * np.arange(_STEPS_AT_ONCE + 1)
            points = origin + steps[:, None] * rays[pending, None]
            clear = points[..., 2] - self.heights(points[..., :2]) - lift[pending, None]
            under = (clear <= 0).argmax(axis=1)
            rows = np.flatnonzero(under)  # a ray that starts under the ground ends nowhere
            before, after = clear[rows, under[rows] - 1], clear[rows, under[rows]]
            ranges[pending[rows]] = steps[under[rows]] + step * after / (before - after)
            pending, reached = pending[(clear > 0).all(axis=1)], steps[-1]
        return ranges

    def errors(self, xy: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """See `Terrain.errors`. A ray may also end on the step that the grid's edge makes."""
        around = self.surveyed(xy) + self.surveyed(xy - _STEPS[1] * rays[:, :2])
        return np.where(np.isnan(around), self.elsewhere.errors(xy, rays), self.error)


def interpolated(grid: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return a grid's bilinear values at (..., 2) columns and rows, and NaN beyond its edges."""
    size = np.array(grid.shape[::-1])
    inside = (np.abs(cells - (size - 1) / 2) <= size / 2).all(axis=-1)
    cells = np.where(inside[..., None], cells, 0).clip(0, size - 1)
    low = np.minimum(cells.astype(int), size - 2)
    (x, y), (right, down) = np.moveaxis(low, -1, 0), np.moveaxis(cells - low, -1, 0)
    upper, lower = (grid[row, x] * (1 - right) + grid[row, x + 1] * right for row in (y, y + 1))
    return np.where(inside, upper * (1 - down) + lower * down, np.nan)
