"""Footage made of one picture."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle

import cv2
import numpy as np

_STEP, _STEPS = 3, 12  # pixels a frame, and frames each way


def panned(image: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the picture, at its own size, as a camera that sways up and down would see it."""
    taller = cv2.copyMakeBorder(image, 0, _STEP * _STEPS, 0, 0, cv2.BORDER_REFLECT)
    for step in cycle([*range(_STEPS), *range(_STEPS, 0, -1)]):
        yield taller[_STEP * step :][: len(image)]
