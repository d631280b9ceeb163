"""The ground that frames show, and how finely."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uav_detector.core.clock import SECOND
from uav_detector.geolocation.camera_pose import CameraPose

_ROWS, _COLUMNS = 11, 17
_MESH = np.stack(np.meshgrid(np.linspace(0, 1, _COLUMNS), np.linspace(0, 1, _ROWS)), axis=-1)
_LOWEST_SEEN = 0.5  # metres; ground is hidden if a point so far above it is
_SHORTEST_INTERVAL, _JITTER = 0.4, 0.02  # seconds


class Footprint(NamedTuple):
    """One frame's view of the ground.

    Attributes:
        seconds: Since the first frame; None for a still.
        latitude: The camera's.
        longitude: The camera's.
        height: The camera's above the ground under it.
        mesh: (rows, columns, 3) for points spread evenly over the frame: metres east and north of
            the camera, and the network's pixels that a metre spans there. NaN where no ground is
            placed, and next to ground that is hidden.

    """

    seconds: float | None
    latitude: float
    longitude: float
    height: float
    mesh: np.ndarray


class Survey:
    """Takes a footprint each time that an object in view would have had long enough to alert.

    Attributes:
        frames: How many it has been told of.
        seconds: From the first of them to the latest; None for stills.

    """

    def __init__(self, alert_seconds: float) -> None:
        self._interval = max(alert_seconds, _SHORTEST_INTERVAL) - _JITTER
        self._first, self._taken = 0, -np.inf
        self.seconds: float | None = None
        self.frames = self._placed = self._unplaced = 0

    @property
    def unplaced(self) -> float:
        """The share of the frames that gave no footprint, for want of a pose or a fix."""
        return 1 - self._placed / max(self._placed + self._unplaced, 1)

    def is_due(self, now: int | None) -> bool:
        """Count a frame at a `Clock`'s time, and tell whether to `take` it. Every still is due."""
        self.frames += 1
        if now is None:
            return True
        self._first = now if self.seconds is None else self._first
        self.seconds = (now - self._first) / SECOND
        if self.seconds - self._taken < self._interval:
            return False
        self._taken = self.seconds
        return True

    def take(self, pose: CameraPose | None, scale: float) -> Footprint | None:
        """Return the footprint of that frame, which reached the network at this scale."""
        degrees = pose and pose.latitude_longitude(pose.position.tolist())
        if not (pose and degrees):
            self._unplaced += 1
            return None
        self._placed += 1
        height = float(pose.position[2] - pose.terrain.heights(pose.position[None, :2])[0])
        return Footprint(self.seconds, degrees[0], degrees[1], height, _mesh(pose, scale))


def _mesh(pose: CameraPose, scale: float) -> np.ndarray:
    xy = (_MESH * pose.frame_wh).reshape(-1, 2)
    offsets = pose.cast(xy) - pose.position
    # Enlarging a frame adds no detail.
    resolution = min(scale, 1.0) / (_pixel_angles(pose, xy) * np.linalg.norm(offsets, axis=1))
    mesh = np.column_stack([offsets[:, :2], resolution]).reshape(_ROWS, _COLUMNS, 3)
    mesh[_behind_a_rise(pose, mesh)] = np.nan
    return mesh


def _pixel_angles(pose: CameraPose, xy: np.ndarray) -> np.ndarray:
    """Return the radians that a pixel spans: the root of its solid angle, so for any lens."""
    steps = xy + np.array([[0, 0], [1, 0], [0, 1]])[:, None]
    rays = pose.camera_model.rays(steps.reshape(-1, 2), pose.frame_wh).reshape(3, -1, 3)
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    return np.sqrt(np.abs(np.linalg.det(rays.swapaxes(0, 1))))


def _behind_a_rise(pose: CameraPose, mesh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column of the furthest corner of each cell whose middle is hidden."""
    corners = np.stack([mesh[:-1, :-1], mesh[:-1, 1:], mesh[1:, :-1], mesh[1:, 1:]])[..., :2]
    rows, columns = np.nonzero(np.isfinite(corners).all(axis=(0, 3)))
    corners = corners[:, rows, columns]
    middles = corners.mean(axis=0)
    up = pose.terrain.heights(pose.position[:2] + middles) + _LOWEST_SEEN - pose.position[2]
    sights = np.column_stack([middles, up])
    distances = np.linalg.norm(sights, axis=1)
    met = np.linalg.norm(pose.meet(sights / distances[:, None]) - pose.position, axis=1)
    hidden = met < distances
    down, right = np.divmod(np.linalg.norm(corners[:, hidden], axis=2).argmax(axis=0), 2)
    return rows[hidden] + down, columns[hidden] + right
