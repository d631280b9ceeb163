"""Where on the ground a pixel's line of sight ends. Metres, east-north-up (REP 103)."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.detections import Detections
from uav_detector.geolocation.camera_model import CameraModel
from uav_detector.geolocation.globe import Anchor
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.geolocation.terrain import Terrain

_LEAST_TRIAL = 0.1  # metres
_OUTLINE = np.array([[0, 0], [0.5, 0], [1, 0], [1, 0.5], [1, 1], [0.5, 1], [0, 1], [0, 0.5]])


class CameraPose(NamedTuple):
    """A camera at one moment."""

    frame: str  # that the positions are in
    position: np.ndarray
    attitude: np.ndarray  # (3, 3), from the camera's link
    camera_model: CameraModel
    frame_wh: tuple[int, int]
    settings: GroundSettings
    anchor: Anchor | None  # while there is a fix
    terrain: Terrain

    def cast(self, xy: np.ndarray, clamp: bool = False) -> np.ndarray:
        """Return the (N, 3) points on the ground that (N, 2) box coordinates show.

        Within `min_depression` of the horizon they are NaN or, with `clamp`, as far off as
        positions are given. They are NaN too if the camera is not above the ground.
        """
        return self.meet(self.rays(xy, clamp))

    def meet(self, rays: np.ndarray) -> np.ndarray:
        """Return the (N, 3) points at which `rays` first meet the ground."""
        return self.position + self._ranges(rays, np.zeros(len(rays)))[:, None] * rays

    def locate(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, 3) positions of objects and (N, 2, 2) covariances; NaN near the horizon."""
        settings, rays = self.settings, self.rays(centres)
        lift = np.full(len(rays), settings.object_height / 2)  # a box's centre is halfway up
        ranges = self._ranges(rays, lift)
        xy = self.position[:2] + ranges[:, None] * rays[:, :2]
        heights = np.where(np.isnan(ranges), np.nan, self.terrain.heights(xy))
        # A wrong height moves the point along the line of sight, and a wrong angle mostly so. How
        # far is found by trying, which also tells of a ridge that the line only just meets.
        vertical = np.hypot(settings.height_error, self.terrain.errors(xy, rays))
        trial = np.maximum(vertical, _LEAST_TRIAL)
        tried = self._ranges(np.vstack([rays, rays]), np.concatenate([lift + trial, lift - trial]))
        lever = np.fmax(*np.abs(tried.reshape(2, -1) - ranges)) / trial
        slopes = rays[:, :2] * np.fmax(lever, 1)[:, None]
        along = slopes[:, :, None] * slopes[:, None, :]
        swing = (math.radians(settings.attitude_error) * ranges[:, None, None]) ** 2
        covariances = (settings.position_error**2 + swing) * np.eye(2)
        covariances += (vertical[:, None, None] ** 2 + swing) * along
        return np.column_stack([xy, heights]), covariances

    def footprint(self) -> np.ndarray:
        """Return (8, 3) points round the ground in view, as far as positions are given."""
        points = self.cast(_OUTLINE * self.frame_wh, clamp=True)
        below = [*self.position[:2], self.terrain.heights(self.position[None, :2])[0]]
        return np.where(np.isnan(points), below, points)

    def latitude_longitude(self, position: list[float]) -> list[float] | None:
        """Return degrees for a position within a few kilometres, if a fix is known."""
        return self.anchor.degrees(np.array([position[:2]]))[0].tolist() if self.anchor else None

    def rays(self, xy: np.ndarray, clamp: bool = False) -> np.ndarray:
        """Return (N, 3) unit lines of sight in the pose's frame; near the horizon, as `cast`."""
        rays = self.camera_model.rays(xy, self.frame_wh) @ self.attitude.T
        least = math.tan(math.radians(self.settings.min_depression))
        highest = -least * np.linalg.norm(rays[:, :2], axis=1) - 1e-12
        rays[:, 2] = np.where(rays[:, 2] <= highest, rays[:, 2], highest if clamp else np.nan)
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def _ranges(self, rays: np.ndarray, lift: np.ndarray) -> np.ndarray:
        return self.terrain.ranges(self.position, rays, np.where(rays[:, 2] < 0, lift, np.nan))


def locate(objects: Detections, camera_pose: CameraPose | None) -> Detections:
    """Give the objects their places on the ground, if the camera's is known."""
    if camera_pose is None:
        return objects
    positions, covariances = camera_pose.locate(boxes.centres(objects.boxes))
    return replace(objects, positions=positions, covariances=covariances)
