"""A pinhole camera, in metres, east-north-up (REP 103)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from uav_detector.geolocation.camera_model import OPTICAL_IN_LINK

FIELD_OF_VIEW = math.radians(70)  # horizontal


@dataclass(frozen=True)
class Camera:
    """`attitude` turns the camera's link into the world; its x axis is the line of sight."""

    size_wh: tuple[int, int]
    position: np.ndarray
    attitude: Rotation

    @cached_property
    def intrinsics(self) -> np.ndarray:
        """K as `CameraInfo` has it, where whole coordinates are the centres of pixels."""
        width, height = self.size_wh
        focal = width / 2 / math.tan(FIELD_OF_VIEW / 2)
        return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])

    @cached_property
    def matrix(self) -> np.ndarray:
        """The (3, 4) projection of homogeneous world points."""
        rotation = OPTICAL_IN_LINK.T @ self.attitude.as_matrix().T
        return self.intrinsics @ np.column_stack([rotation, -rotation @ self.position])

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return box coordinates for (..., 3) points; those behind the camera land far away."""
        seen = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return np.where(seen[..., 2:] > 1, seen[..., :2] / np.maximum(seen[..., 2:], 1) + 0.5, 1e6)


def attitude(yaw: float, tilt: float, roll: float) -> Rotation:
    """Return the attitude for a heading, a tilt up from straight down and a roll, in degrees."""
    return Rotation.from_euler("ZYX", [yaw, 90 - tilt, roll], degrees=True)
