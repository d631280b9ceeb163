"""How large an object is beside the others of its class, which a close-up of it cannot tell.

A truck from high up fills as many pixels as a car from lower down; the cars round it give it away.
"""

from __future__ import annotations

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.detections import SURE, Detections

_FEWEST_PEERS = 4
_STIFFNESS = 0.02  # against reading a slope into objects that lie in one row


def relative_sizes(objects: Detections, expected: np.ndarray | float = 0.0) -> np.ndarray:
    """Return each object's log size over its class's usual one at that height in the frame.

    `expected` is the one that each is thought to have, so that a depot full of buses still
    finds them large. An object that is cut by the frame's edge, or has few peers, gets NaN.
    """
    whole = ~boxes.at_edge(objects.boxes, objects.frame.size_wh)
    peers = whole & (objects.scores >= SURE)
    log_sizes = np.log(np.maximum(boxes.sizes(objects.boxes), 1))
    # Perspective: every class grows alike towards the bottom of the frame.
    rows = (objects.boxes[:, 1] + objects.boxes[:, 3] / 2) / objects.frame.size_wh[1]
    counts = np.bincount(objects.classes, peers)[objects.classes]

    def centred(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(objects.classes, values * peers)[objects.classes]
        return values - sums / np.maximum(counts, 1)

    surplus, rows = centred(log_sizes - expected), centred(rows)
    slope = (surplus * rows) @ peers / (rows**2 @ peers + _STIFFNESS)
    return np.where(whole & (counts >= _FEWEST_PEERS), surplus + expected - slope * rows, np.nan)
