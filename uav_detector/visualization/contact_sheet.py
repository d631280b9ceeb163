"""A gallery at a glance."""

from __future__ import annotations

import cv2
import numpy as np

from uav_detector.core import boxes
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.patches import Patch
from uav_detector.visualization.annotate import KNOWN, caption

_TILE, _COLUMNS, _HEADING = 80, 12, 24  # pixels, tiles, pixels


def contact_sheet(examples: Examples) -> np.ndarray:
    """Return a row for each sub-class, with an even spread of its pictures."""
    strips = []
    for label in np.unique(examples.labels):
        own = examples.take(examples.labels == label)
        patches = [Patch(jpeg, box) for jpeg, box in zip(own.jpegs, own.boxes) if jpeg]
        strip = np.full((_HEADING + (_TILE if patches else 0), _COLUMNS * _TILE, 3), 24, np.uint8)
        note = "" if patches else ", no pictures kept"
        caption(strip, f"{label}: {len(own)}{note}", (4, _HEADING - 2), KNOWN, 0.5)
        spread = np.linspace(0, len(patches) - 1, min(len(patches), _COLUMNS)).astype(int)
        for column, index in enumerate(spread):
            strip[_HEADING:, column * _TILE : (column + 1) * _TILE - 2] = _tile(patches[index])[
                :, 2:
            ]
        strips.append(strip)
    return np.vstack(strips)


def _tile(patch: Patch) -> np.ndarray:
    side = max(1, round(1.3 * float(patch.box[2:].max())))
    window = cv2.getRectSubPix(patch.pixels(), (side, side), boxes.centres(patch.box).tolist())
    return cv2.resize(window, (_TILE, _TILE), interpolation=cv2.INTER_AREA)
