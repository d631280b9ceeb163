"""Provisional sub-classes: unknown objects that resemble each other share a number."""

from __future__ import annotations

import math

import numpy as np

CAPACITY = 128  # groups remembered; the one seen longest ago makes room
_ALIKE = 0.8  # cosine
_MEMORY = 50  # sightings that a group's centre averages over


class ClassClusters:
    """Groups within one class, in fixed memory. A number is never used twice."""

    def __init__(self, dimensions: int, last_number: int = 0) -> None:
        self._centres = np.zeros((CAPACITY, dimensions), np.float32)
        self._sightings, self._numbers, self._last_seen = np.zeros((3, CAPACITY), int)
        self._clock, self._issued = 0, last_number

    def number_near(self, embedding: np.ndarray) -> int | None:
        """Return the object's group, without counting it as another member."""
        cosines = self._centres @ embedding
        return int(self._numbers[cosines.argmax()] * (cosines.max() >= _ALIKE)) or None

    def __call__(self, embedding: np.ndarray) -> int | None:
        """Return the object's group, or None while nothing like it has been seen."""
        self._clock += 1
        cosines = self._centres @ embedding
        slot = cosines.argmax()
        if cosines[slot] < _ALIKE:
            # Lone sightings, which are mostly noise, make room before any numbered group does.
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
