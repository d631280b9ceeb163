"""A whole frame, small enough to keep with an alert."""

from __future__ import annotations

import cv2
import numpy as np

from uav_detector.core import frames

LONG_SIDE, _SHORTEST = 1280, 240  # pixels
_AT_FULL_SIZE = 100  # frames, of some 150 kB each
_QUALITY = 70


def overview(image: np.ndarray, long_side: int = LONG_SIDE) -> bytes:
    """Return a JPEG with nothing drawn on it."""
    small = frames.rescale(image, min(long_side / max(frames.size_of(image)), 1.0))[0]
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def width_for(count: int) -> int:
    """Return the long side at which so many frames fit in one page that a phone opens."""
    return max(_SHORTEST, round(LONG_SIDE * min(_AT_FULL_SIZE / max(count, 1), 1) ** 0.5))
