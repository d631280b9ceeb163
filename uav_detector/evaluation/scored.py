"""One frame's truth and detections, as the scores see them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.core import boxes
from uav_detector.core.detections import Detections
from uav_detector.core.labelled import LabelledFrame


class ScoredFrame(NamedTuple):
    """Nothing in it lies half or more inside an ignored region, as in VisDrone's scorer."""

    boxes: np.ndarray
    labels: np.ndarray
    found: Detections


def scored_frame(truth: LabelledFrame, found: Detections) -> ScoredFrame:
    """Drop what is ignored, and the embeddings, which no score reads."""
    size = found.frame.size_wh
    mask = np.zeros(size[::-1], np.uint8)
    for x0, y0, x1, y1 in _corners(truth.ignored, size):
        mask[y0:y1, x0:x1] = 1
    sums = cv2.integral(mask)

    def clear(xywh: np.ndarray) -> np.ndarray:
        x0, y0, x1, y1 = _corners(xywh, size).T
        covered = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
        return covered < 0.5 * np.maximum((x1 - x0) * (y1 - y0), 1)

    kept, found = clear(truth.boxes), found.take(clear(found.boxes))
    found = replace(found, embeddings=np.empty((len(found), 0), np.float32))
    return ScoredFrame(truth.boxes[kept], truth.labels[kept], found)


def _corners(xywh: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    cut = boxes.clip(xywh, size_wh)
    return np.rint(np.hstack([cut[:, :2], cut[:, :2] + cut[:, 2:]])).astype(int)
