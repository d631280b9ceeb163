"""From pixels to lines of sight."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

# Columns: the optical axes (right, down, forward) in the camera's link (forward, left, up).
OPTICAL_IN_LINK = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


class CameraModel(NamedTuple):
    """A calibration for pictures of `size_wh`; whole coordinates are the centres of pixels."""

    size_wh: tuple[int, int]
    intrinsics: np.ndarray  # (3, 3)
    distortion: np.ndarray
    fisheye: bool = False

    def fault(self, frame_wh: tuple[int, int]) -> str:
        """Say why this does not serve for frames of this size, if it does not."""
        terms = (4,) if self.fisheye else (0, 4, 5, 8, 12, 14)
        if not (
            min(*self.size_wh, self.intrinsics[0, 0], self.intrinsics[1, 1]) > 0
            and np.isfinite(self.intrinsics).all()
            and np.isfinite(self.distortion).all()
            and len(self.distortion) in terms
        ):
            return "camera_info holds no calibration"
        x, y = np.divide(frame_wh, self.size_wh)
        if abs(x / y - 1) > 0.02:
            return "camera_info is for pictures of another shape ({}x{})".format(*self.size_wh)
        return ""

    def rays(self, xy: np.ndarray, frame_wh: tuple[int, int]) -> np.ndarray:
        """Return directions in the camera's link for (N, 2) box coordinates in a frame."""
        if not len(xy):
            return np.empty((0, 3))
        pixels = (xy * np.divide(self.size_wh, frame_wh) - 0.5)[:, None]
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        distortion = self.distortion if len(self.distortion) else np.zeros(4)
        flat = undistort(pixels, self.intrinsics, distortion)[:, 0]
        return np.column_stack([flat, np.ones(len(flat))]) @ OPTICAL_IN_LINK.T
