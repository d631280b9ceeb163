"""The ground's height: two waves that cross, at 0 where the flight begins."""

from __future__ import annotations

import numpy as np

_WAVELENGTHS = np.array([800.0, 350.0])  # metres
_SHARES = np.array([0.75, 0.25])  # of the steepest slope
_NEWTON_STEPS = 6


class Hills:
    """No slope is steeper than `slope`, and the flight starts across one that nearly is."""

    def __init__(self, rng: np.random.Generator, slope: float) -> None:
        bearings = rng.uniform((-0.6, 0), (0.6, 2 * np.pi)) + np.pi * rng.integers(2)
        numbers = 2 * np.pi / _WAVELENGTHS
        self._waves = numbers * np.array([np.cos(bearings), np.sin(bearings)])
        self._phases = rng.uniform((-0.5, 0), (0.5, 2 * np.pi))
        self._amplitudes = slope * _SHARES / numbers

    def heights(self, xy: np.ndarray) -> np.ndarray:
        """Return z at (..., 2) places."""
        return (np.sin(xy @ self._waves + self._phases) - np.sin(self._phases)) @ self._amplitudes

    def meet(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Return where (..., 3) rays meet the ground. They must be steeper than any slope."""
        xy, spread = origin[:2], rays[..., :2] / -rays[..., 2:]
        drops = np.full(rays.shape[:-1], origin[2] - self.heights(xy))
        for _ in range(_NEWTON_STEPS):
            at = xy + drops[..., None] * spread
            rise = (
                np.cos(at @ self._waves + self._phases) * (spread @ self._waves)
            ) @ self._amplitudes
            drops += (origin[2] - drops - self.heights(at)) / (1 + rise)
        return xy + drops[..., None] * spread
