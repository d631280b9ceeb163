"""Distances from objects to a gallery: rough, then fine."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uav_detector.perception.examples import Examples
from uav_detector.perception.labels import class_of

_NEIGHBOURS = 5


class Match(NamedTuple):
    """For each object, the nearest known label and how strange the object is."""

    nearest: np.ndarray  # indices into `Matcher.labels`
    rough: np.ndarray  # to the nearest class
    fine: np.ndarray  # to the nearest sub-class of that class


class Matcher:
    """The distance to a class or sub-class is the mean over its few nearest examples."""

    def __init__(self, examples: Examples) -> None:
        self.labels, index = np.unique(examples.labels, return_inverse=True)
        self._members = [examples.embeddings[index == i] for i in range(len(self.labels))]
        self.classes, self.class_of_label = np.unique(
            [class_of(label) for label in self.labels], return_inverse=True
        )

    def __call__(self, embeddings: np.ndarray) -> Match:
        """Match unit vectors."""
        near = [_nearest(embeddings @ members.T) for members in self._members]
        fine = np.column_stack([_mean_distance(cosines) for cosines in near])
        rough = np.column_stack(
            [
                _mean_distance(
                    _nearest(np.hstack([near[i] for i in np.flatnonzero(self.class_of_label == c)]))
                )
                for c in range(len(self.classes))
            ]
        )
        fine[self.class_of_label != rough.argmin(axis=1)[:, None]] = np.inf
        return Match(fine.argmin(axis=1), rough.min(axis=1), fine.min(axis=1))


def _nearest(cosines: np.ndarray) -> np.ndarray:
    count = min(_NEIGHBOURS, cosines.shape[1])
    return np.partition(cosines, -count, axis=1)[:, -count:]


def _mean_distance(cosines: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(2 - 2 * cosines, 0)).mean(axis=1)
