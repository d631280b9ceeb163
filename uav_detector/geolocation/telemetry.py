"""A camera's place and attitude as a camera drone's files give them, one for each frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uav_detector.geolocation.camera_model import CameraModel
from uav_detector.geolocation.globe import Anchor

_FILM_WIDTH, _FILM_DIAGONAL = 36.0, math.hypot(36, 24)  # millimetres


class Telemetry(NamedTuple):
    """Degrees and metres, with DJI's signs."""

    latitude: float
    longitude: float
    height: float  # above take-off
    yaw: float  # clockwise from north
    pitch: float  # negative downwards
    roll: float  # clockwise, seen from behind
    focal_length: float  # millimetres, as on 35 mm film
    calibrated: float | None = None  # the focal length in longer sides of the picture, if measured
    distortion: tuple[float, ...] = ()  # OpenCV's terms

    def position(self, origin: tuple[float, float]) -> np.ndarray:
        """Return metres east and north of a latitude and longitude, and the height."""
        xy = Anchor(np.zeros(2), *origin).place(self.latitude, self.longitude)
        return np.array([*xy, self.height])

    def attitude(self) -> Rotation:
        """Return the turn from the camera's link to east-north-up."""
        return Rotation.from_euler("ZYX", [90 - self.yaw, -self.pitch, self.roll], degrees=True)

    def camera_model(self, size_wh: tuple[int, int]) -> CameraModel:
        """Return a camera whose axis is in the middle of the picture."""
        # Equivalent focal lengths match the diagonals. A picture wider than film is a crop.
        longer = max(size_wh)
        by_film = max(longer / _FILM_WIDTH, math.hypot(*size_wh) / _FILM_DIAGONAL)
        focal = self.calibrated * longer if self.calibrated else self.focal_length * by_film
        x, y = (np.array(size_wh) - 1) / 2
        intrinsics = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
        return CameraModel(size_wh, intrinsics, np.array(self.distortion, float))
