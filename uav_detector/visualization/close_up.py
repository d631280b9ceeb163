"""One object, large enough to judge."""

from __future__ import annotations

import cv2
import numpy as np

from uav_detector.core import boxes
from uav_detector.core.frames import PADDING
from uav_detector.visualization.annotate import ALERTED

SIDE = 192  # pixels
_CONTEXT, _SMALLEST_WINDOW = 1.8, 32


def close_up(image: np.ndarray, box: np.ndarray) -> bytes:
    """Return a JPEG of a box and its surroundings, marked at the corners so that nothing is hid."""
    zoom = SIDE / max(_SMALLEST_WINDOW, _CONTEXT * box[2:].max())
    shift = SIDE / 2 - zoom * boxes.centres(box) + (zoom - 1) / 2
    warp = np.column_stack([zoom * np.eye(2), shift])
    drawn = cv2.warpAffine(image, warp, (SIDE, SIDE), None, cv2.INTER_CUBIC, 0, (PADDING,) * 3)
    for sign in np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]):
        corner = SIDE / 2 + sign * (zoom * box[2:] / 2 + 4)
        hook = corner - sign * np.array([[10, 0], [0, 0], [0, 10]])
        cv2.polylines(drawn, [np.rint(hook).astype(np.int32)], False, ALERTED, 2)
    return cv2.imencode(".jpg", drawn, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
