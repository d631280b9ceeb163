"""Provisional sub-classes: unknown objects that resemble each other share a number."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from uav_detector.core.detections import Detections
from uav_detector.core.labels import UNKNOWN, class_of

CAPACITY = 256  # clusters remembered; the one seen longest ago makes room
_MEMORY = 50  # sightings that a cluster's centre averages over


class Clusters:
    """Clusters in fixed memory, each within one class. No number is used twice, in any class."""

    def __init__(self, alike: float) -> None:
        self.last_number, self._alike = 0, alike
        self._centres = np.zeros((CAPACITY, 0), np.float32)
        self._classes = np.zeros(CAPACITY, object)
        self._sightings, self._numbers, self._last_seen = np.zeros((3, CAPACITY), int)
        self._clock = 0

    def _cosines(self, class_name: str, embedding: np.ndarray) -> np.ndarray:
        if not self._centres.size:
            self._centres = np.zeros((CAPACITY, len(embedding)), np.float32)
        return self._centres @ embedding * (self._classes == class_name)

    def number_near(self, class_name: str, embedding: np.ndarray) -> int | None:
        """Return the object's cluster, without counting it as another member."""
        cosines = self._cosines(class_name, embedding)
        return int(self._numbers[cosines.argmax()] * (cosines.max() >= self._alike)) or None

    def join(self, class_name: str, embedding: np.ndarray) -> int | None:
        """Return the object's cluster, or None while nothing like it has been seen."""
        self._clock += 1
        cosines = self._cosines(class_name, embedding)
        slot = cosines.argmax()
        if cosines[slot] < self._alike:
            # Lone sightings, which are mostly noise, make room before any numbered cluster does.
            spare = np.count_nonzero(self._numbers) <= CAPACITY // 2
            slot = (self._last_seen + (self._numbers > 0) * (spare * self._clock)).argmin()
            self._sightings[slot], self._numbers[slot], self._classes[slot] = 0, 0, class_name
        elif not self._numbers[slot]:
            self.last_number += 1
            self._numbers[slot] = self.last_number
        sightings = int(self._sightings[slot])
        centre = self._centres[slot] * sightings + embedding
        self._centres[slot] = centre / math.sqrt(centre @ centre)
        self._sightings[slot] = min(sightings + 1, _MEMORY)
        self._last_seen[slot] = self._clock
        return int(self._numbers[slot]) or None

    def number_each(self, objects: Detections) -> Detections:
        """Let each unknown object of a frame that stands alone join a cluster."""
        labels = objects.labels.tolist()
        for row in np.flatnonzero(np.char.endswith(objects.labels, f"/{UNKNOWN}")).tolist():
            label = labels[row]
            labels[row] = numbered(label, self.join(class_of(label), objects.embeddings[row]))
        return replace(objects, labels=np.array(labels, str))


def numbered(label: str, number: int | None) -> str:
    """Return `vehicle/unknown-2` for `vehicle/unknown`, if there is a number."""
    return f"{label}-{number}" if number else label
