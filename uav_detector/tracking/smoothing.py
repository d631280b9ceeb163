"""What a track's sightings add up to."""

from __future__ import annotations

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections
from uav_detector.recognition.classifier import Classification
from uav_detector.tracking.tracker import CAPACITY

_MEMORY = 3.0  # seconds that the mean runs over
_STRONGEST = 3.0  # no one sighting counts for more log odds than this
# A sighting that the frame's edge cuts counts for little, and is expected to look novel.
_EDGE_WEIGHT, _EDGE_TIME, _EDGE_ALLOWANCE = 0.05, 0.5, 6.0
_EDGE_MARGIN = 8.0  # input pixels: the box of a cut object often stops short of the edge
_LONGEST_SIGHTING = 0.25  # seconds that one sighting can stand for
_LONGEST_LEAD = 8.0


class _Vote:
    """For each slot, the name that has led lately."""

    def __init__(self) -> None:
        self.leaders, self._leads = np.full(CAPACITY, "", object), np.zeros(CAPACITY)

    def clear(self, slots: np.ndarray) -> None:
        self._leads[slots] = 0

    def cast(self, slots: np.ndarray, names: np.ndarray, weights: np.ndarray) -> None:
        leads = self._leads[slots] + np.where(self.leaders[slots] == names, weights, -weights)
        self.leaders[slots[leads < 0]] = names[leads < 0]
        self._leads[slots] = np.minimum(abs(leads), _LONGEST_LEAD)


class Evidence:
    """Parallel to the tracker's slots."""

    def __init__(self) -> None:
        self.seconds = np.zeros(CAPACITY)  # for which the track has been large enough to judge
        self.scores, self._excess, self._weights = np.zeros((3, CAPACITY))
        self._nearest, self._classes = _Vote(), _Vote()

    def clear(self, slots: np.ndarray) -> None:
        """Start these slots afresh."""
        self.seconds[slots] = self._weights[slots] = 0
        self._nearest.clear(slots)
        self._classes.clear(slots)

    def add(
        self, slots: np.ndarray, objects: Detections, said: Classification, interval: int
    ) -> Classification:
        """Take one sighting of each slot, and return the verdicts that they have settled on."""
        cut = boxes.at_edge(
            objects.boxes, objects.frame.size_wh, _EDGE_MARGIN / objects.frame.scale
        )
        weights = np.where(cut, _EDGE_WEIGHT, 1)
        seconds = said.judged * min(interval / SECOND, _LONGEST_SIGHTING)
        self.seconds[slots] += seconds * np.where(cut, _EDGE_TIME, 1)
        self._weights[slots] = held = np.minimum(self._weights[slots] + weights * seconds, _MEMORY)
        share = np.where(held > 0, weights * seconds / np.maximum(held, 1e-12), 1)
        self.scores[slots] += share * (objects.scores - self.scores[slots])
        excess = (said.excess - _EDGE_ALLOWANCE * cut).clip(-_STRONGEST, _STRONGEST)
        self._excess[slots] += share * (excess - self._excess[slots])
        votes = np.where(said.judged, weights, 0.1)
        self._nearest.cast(slots, said.nearest, votes)
        self._classes.cast(slots, said.classes, votes)
        return Classification(
            judged=self.seconds[slots] > 0,
            excess=self._excess[slots],
            nearest=self._nearest.leaders[slots].astype(str),
            classes=self._classes.leaders[slots].astype(str),
        )
