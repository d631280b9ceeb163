"""Provisional sub-classes: unknown objects that resemble each other share a number."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from uav_detector.core.detections import Detections
from uav_detector.core.labels import UNKNOWN, class_of

CAPACITY = 128  # clusters remembered; the one seen longest ago makes room
_ALIKE = 0.8  # cosine
_MEMORY = 50  # sightings that a cluster's centre averages over


class ClassClusters:
    """Clusters within one class, in fixed memory. A number is never used twice."""

    def __init__(self, last_number: int = 0) -> None:
        self._centres = np.zeros((CAPACITY, 0), np.float32)
        self._sightings, self._numbers, self._last_seen = np.zeros((3, CAPACITY), int)
        self._clock, self._issued = 0, last_number

    def _cosines(self, embedding: np.ndarray) -> np.ndarray:
        if not self._centres.size:
            self._centres = np.zeros((CAPACITY, len(embedding)), np.float32)
        return self._centres @ embedding

    def number_near(self, embedding: np.ndarray) -> int | None:
        """Return the object's cluster, without counting it as another member."""
        cosines = self._cosines(embedding)
        return int(self._numbers[cosines.argmax()] * (cosines.max() >= _ALIKE)) or None

    def __call__(self, embedding: np.ndarray) -> int | None:
        """Return the object's cluster, or None while nothing like it has been seen."""
        self._clock += 1
        cosines = self._cosines(embedding)
        slot = cosines.argmax()
        if cosines[slot] < _ALIKE:
            # Lone sightings, which are mostly noise, make room before any numbered cluster does.
            spare = np.count_nonzero(self._numbers) <= CAPACITY // 2
            slot = (self._last_seen + (self._numbers > 0) * (spare * self._clock)).argmin()
            self._sightings[slot] = self._numbers[slot] = 0
        elif not self._numbers[slot]:
            self._issued += 1
            self._numbers[slot] = self._issued
        sightings = int(self._sightings[slot])
        centre = self._centres[slot] * sightings + embedding
        self._centres[slot] = centre / math.sqrt(centre @ centre)
        self._sightings[slot] = min(sightings + 1, _MEMORY)
        self._last_seen[slot] = self._clock
        return int(self._numbers[slot]) or None


class Clusters:
    """Each class's clusters, whose numbers count on from `last_number`."""

    def __init__(self) -> None:
        self.last_number = 0
        self._by_class: dict[str, ClassClusters] = {}

    def __getitem__(self, class_name: str) -> ClassClusters:
        if class_name not in self._by_class:
            self._by_class[class_name] = ClassClusters(self.last_number)
        return self._by_class[class_name]

    def number_each(self, objects: Detections) -> Detections:
        """Let each unknown object of a frame that stands alone join a cluster."""
        labels = objects.labels.tolist()
        for row in np.flatnonzero(np.char.endswith(objects.labels, f"/{UNKNOWN}")).tolist():
            label = labels[row]
            labels[row] = numbered(label, self[class_of(label)](objects.embeddings[row]))
        return replace(objects, labels=np.array(labels, str))


def numbered(label: str, number: int | None) -> str:
    """Return `vehicle/unknown-2` for `vehicle/unknown`, if there is a number."""
    return f"{label}-{number}" if number else label
