"""Where on flat ground a pixel's line of sight ends. Metres, east-north-up (REP 103)."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.detections import Detections
from uav_detector.geolocation.camera_model import CameraModel
from uav_detector.geolocation.settings import GroundSettings

_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3  # WGS 84
_OUTLINE = np.array([[0, 0], [0.5, 0], [1, 0], [1, 0.5], [1, 1], [0.5, 1], [0, 1], [0, 0.5]])


class CameraPose(NamedTuple):
    """A camera at one moment."""

    frame: str  # that the positions are in
    position: np.ndarray
    attitude: np.ndarray  # (3, 3), from the camera's link
    camera_model: CameraModel
    frame_wh: tuple[int, int]
    settings: GroundSettings
    anchor: tuple[np.ndarray, float, float] | None  # a position, and its latitude and longitude

    def locate(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, 3) positions of objects and (N, 2, 2) covariances; NaN near the horizon."""
        settings = self.settings
        rays = self._rays(centres)
        # A box's centre is halfway up its object.
        height = self.position[2] - settings.ground_height - settings.object_height / 2
        usable = (-rays[:, 2] >= math.sin(math.radians(settings.min_depression))) & (height > 0)
        dip = np.where(usable, -rays[:, 2], np.nan)[:, None]
        slopes = rays[:, :2] / dip
        positions = np.hstack(
            [self.position[:2] + height * slopes, settings.ground_height + 0 * dip]
        )
        # A wrong height moves the point along the line of sight, and a wrong angle mostly so.
        along = slopes[:, :, None] * slopes[:, None, :]
        swing = (math.radians(settings.attitude_error) * height / dip[..., None]) ** 2
        covariances = (settings.position_error**2 + swing) * np.eye(2)
        return positions, covariances + (settings.height_error**2 + swing) * along

    def footprint(self) -> np.ndarray:
        """Return (8, 3) points round the ground in view, as far as positions are given."""
        rays, settings = self._rays(_OUTLINE * self.frame_wh), self.settings
        height = max(self.position[2] - settings.ground_height, 0)
        level = np.linalg.norm(rays[:, :2], axis=1)
        dip = np.maximum(-rays[:, 2], level * math.tan(math.radians(settings.min_depression)))
        reach = height * rays[:, :2] / np.maximum(dip, 1e-6)[:, None]
        return np.column_stack(
            [self.position[:2] + reach, np.full(len(rays), settings.ground_height)]
        )

    def latitude_longitude(self, position: list[float]) -> list[float] | None:
        """Return degrees for a position within a few kilometres, if a fix is known."""
        if self.anchor is None:
            return None
        origin, latitude, longitude = self.anchor
        return displaced(latitude, longitude, position[0] - origin[0], position[1] - origin[1])

    def _rays(self, xy: np.ndarray) -> np.ndarray:
        rays = self.camera_model.rays(xy, self.frame_wh) @ self.attitude.T
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def locate(objects: Detections, camera_pose: CameraPose | None) -> Detections:
    """Give the objects their places on the ground, if the camera's is known."""
    if camera_pose is None:
        return objects
    positions, covariances = camera_pose.locate(boxes.centres(objects.boxes))
    return replace(objects, positions=positions, covariances=covariances)


def displaced(latitude: float, longitude: float, east: float, north: float) -> list[float]:
    """Return the latitude and longitude so many metres away, on the tangent plane."""
    flattened = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    across = _EQUATOR_RADIUS / math.sqrt(flattened)
    meridian = across * (1 - _ECCENTRICITY_SQUARED) / flattened
    longitude += math.degrees(east / (across * math.cos(math.radians(latitude))))
    return [latitude + math.degrees(north / meridian), (longitude + 180) % 360 - 180]
