"""Which detection found which object."""

from __future__ import annotations

import numpy as np

from uav_detector.core import boxes


def pair(truth: np.ndarray, found: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each true box's detection at IoU 0.5, or -1. The best scores choose first."""
    rows = np.full(len(truth), -1)
    overlap = boxes.iou(found[:, None], truth[None])
    candidates = np.flatnonzero((overlap >= 0.5).any(axis=1))
    for row in candidates[np.argsort(-scores[candidates], kind="stable")]:
        free = np.where(rows < 0, overlap[row], 0)
        if free.max() >= 0.5:
            rows[free.argmax()] = row
    return rows
