"""Between the pose's frame and latitudes and longitudes, within a few kilometres."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3  # WGS 84


class Anchor(NamedTuple):
    """A position in the pose's frame, and where on the globe that is."""

    position: np.ndarray
    latitude: float
    longitude: float

    def degrees(self, xy: np.ndarray) -> np.ndarray:
        """Return the latitudes and longitudes of (N, 2) places."""
        east, north = (xy - self.position[:2]).T
        return np.column_stack(displaced(self.latitude, self.longitude, east, north))

    def place(self, latitude: float | np.ndarray, longitude: float | np.ndarray) -> np.ndarray:
        """Return the (..., 2) x and y of latitudes and longitudes."""
        turned = [(longitude - self.longitude + 180) % 360 - 180, latitude - self.latitude]
        return self.position[:2] + np.stack(turned, axis=-1) * _metres_a_degree(self.latitude)


def displaced(latitude: float, longitude: float, east: float, north: float) -> list[float]:
    """Return the latitude and longitude so many metres away, on the tangent plane."""
    across, along = _metres_a_degree(latitude)
    return [latitude + north / along, (longitude + east / across + 180) % 360 - 180]


def _metres_a_degree(latitude: float) -> tuple[float, float]:
    """Return those of longitude and of latitude."""
    flattened = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    across = math.radians(_EQUATOR_RADIUS / math.sqrt(flattened))
    return across * math.cos(math.radians(latitude)), across * (
        1 - _ECCENTRICITY_SQUARED
    ) / flattened
