"""Detections drawn on their frame."""

from __future__ import annotations

import cv2
import numpy as np

from uav_detector.core import boxes
from uav_detector.core.labels import is_unknown, subclass_of

# BGR. Red is kept for what has an alert.
KNOWN, UNKNOWN, UNCLASSIFIED, ALERTED = (
    (120, 230, 70),
    (0, 170, 255),
    (255, 220, 120),
    (40, 40, 255),
)
_CLEARANCE = 2  # pixels between an object and its outline, so that a tiny one stays visible
_SMALLEST_OUTLINE = 14  # pixels, so that one is noticed at all
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(label: str) -> tuple[int, int, int]:
    """Return amber for an unknown, green for a known sub-class and blue for the rest."""
    return UNKNOWN if is_unknown(label) else KNOWN if subclass_of(label) else UNCLASSIFIED


def annotate(
    image: np.ndarray,
    xywh: np.ndarray,
    labels: np.ndarray,
    tracks: np.ndarray | None = None,
    alerted: np.ndarray | None = None,
) -> np.ndarray:
    """Return a copy with each object outlined. The classified and the `alerted` get a caption."""
    drawn, zoom = image.copy(), max(1.0, max(image.shape) / 1400)
    numbers, red = (np.zeros(len(xywh), int) if a is None else a for a in (tracks, alerted))
    # What matters most is drawn last, so that nothing covers it.
    for row in np.argsort(2 * (red > 0) + [is_unknown(label) for label in labels], kind="stable"):
        label, (x, y, w, h) = str(labels[row]), xywh[row]
        colour = ALERTED if red[row] else colour_of(label)
        dx, dy = (max(_CLEARANCE, (_SMALLEST_OUTLINE * zoom - side) / 2) for side in (w, h))
        low, high = (round(x - dx), round(y - dy)), (round(x + w + dx), round(y + h + dy))
        cv2.rectangle(drawn, low, high, colour, round(zoom * (2 if red[row] else 1)))
        name, number = subclass_of(label), f"#{numbers[row]} " if numbers[row] else ""
        if red[row] or is_unknown(label):
            caption(drawn, number + label, low, colour, 0.42 * zoom)
        elif name and (text := number + name * bool(boxes.sizes(xywh[row]) >= 24 * zoom)):
            caption(drawn, text.strip(), low, colour, 0.36 * zoom)
    return drawn


def caption(
    image: np.ndarray, text: str, xy: tuple[int, int], colour: tuple[int, int, int], size: float
) -> None:
    """Write text on a dark strip that ends above `xy`, kept inside the picture."""
    (width, height), descent = cv2.getTextSize(text, _FONT, size, 1)
    x, y = max(0, min(xy[0], image.shape[1] - width)), max(xy[1] - descent, height + 1)
    cv2.rectangle(
        image, (x, y - height - 1), (x + width, y + descent - 1), (24, 24, 24), cv2.FILLED
    )
    ink = tuple(min(255, value + 60) for value in colour)
    cv2.putText(image, text, (x, y), _FONT, size, ink, 1, cv2.LINE_AA)
