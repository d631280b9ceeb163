"""Choosing the frames of a flight that are most worth labelling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND, Clock
from uav_detector.core.labels import UNKNOWN, class_of, is_unknown, subclass_of
from uav_detector.frame_result import FrameResult

OTHER = "other"  # the sub-class that an unknown object is given, for the labeller to replace
_DOUBTFUL = 0.5  # scores below this
_SAME_BOX = 0.4  # IoU
_THUMBNAIL = (48, 27)
_ALIKE = 0.25  # of a thumbnail's contrast


class Choice(NamedTuple):
    """A frame, and its pre-labels."""

    name: str | int
    now: int
    worth: tuple[int, int, int]  # its false alerts, its alerts, and its doubtful objects
    thumbnail: np.ndarray
    boxes: np.ndarray
    labels: list[str]
    scores: np.ndarray
    hard_negatives: Sequence[np.ndarray]  # the boxes of false alerts, which get no label


class Selection:
    """Keeps the best frame of each half of `spacing` seconds, without its pixels."""

    def __init__(self, spacing: float) -> None:
        self._spacing, self._clock = round(spacing * SECOND), Clock()
        self._best: dict[int, Choice] = {}

    def add(
        self,
        name: str | int,
        stamp: int,
        image: np.ndarray,
        result: FrameResult,
        false: Sequence[np.ndarray] = (),
    ) -> None:
        """Take the next frame, with the boxes of the `false` alerts that it raised in flight."""
        found, now = result.detections, self._clock.advance(stamp)
        overlap = boxes.iou(found.boxes[:, None], np.reshape(false, (-1, 4)))
        found = found.take(overlap.max(axis=1, initial=0) < _SAME_BOX)
        unknown = np.array([is_unknown(label) for label in found.labels], bool)
        worth = (len(false), len(result.alerts), int((unknown | (found.scores < _DOUBTFUL)).sum()))
        slot = -now if false else 2 * now // max(self._spacing, 1)
        if slot in self._best and worth <= self._best[slot].worth:
            return
        labels = [
            f"{class_of(nearest if label == UNKNOWN else label)}/{OTHER}"
            if is_new or not subclass_of(nearest)
            else nearest
            for label, nearest, is_new in zip(found.labels, found.nearest.tolist(), unknown)
        ]
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()
        thumbnail = (small - small.mean()).astype(np.float32)
        self._best[slot] = Choice(
            name, now, worth, thumbnail, found.boxes, labels, found.scores, false
        )

    def chosen(self, most: int) -> list[Choice]:
        """Return the best that are spaced and unlike each other.

        One with an alert may be like another, and one with a false alert may be near it too.
        """
        taken: list[Choice] = []
        for one in sorted(self._best.values(), key=lambda one: one.worth, reverse=True):
            if len(taken) == most:
                break
            reach = _ALIKE * np.linalg.norm(one.thumbnail)
            near = (abs(one.now - other.now) < self._spacing for other in taken)
            alike = (np.linalg.norm(one.thumbnail - other.thumbnail) <= reach for other in taken)
            if one.hard_negatives or (not any(near) and (one.worth[1] or not any(alike))):
                taken.append(one)
        return taken
