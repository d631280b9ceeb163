"""The examples that a gallery is made of."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Examples:
    """Parallel arrays, a row for each example."""

    labels: np.ndarray  # str: `class/sub-class`, or a class alone
    embeddings: np.ndarray  # (N, D) float32
    sizes: np.ndarray  # sqrt(w * h) in the camera's pixels
    weights: np.ndarray  # how many labelled objects each example stands for
    clips: np.ndarray  # str: the footage that it came from
    tracks: np.ndarray  # str: the object within that footage; empty where that is not known
    jpegs: np.ndarray  # object: `Patch.jpeg`; empty bytes where the patch was not kept
    boxes: np.ndarray  # (N, 4): `Patch.box`

    def __post_init__(self) -> None:
        if len({len(array) for array in vars(self).values()}) > 1:
            raise ValueError("the examples' arrays are not parallel")

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Examples:
        """Return the rows that indices or a mask select."""
        return Examples(**{name: array[rows] for name, array in vars(self).items()})

    def __add__(self, other: Examples) -> Examples:
        names = (field.name for field in fields(self))
        return Examples(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    @property
    def groups(self) -> np.ndarray:
        """A number for each example; those that share one are not independent."""
        keys = np.char.add(np.char.add(self.clips, "\n"), self.tracks)
        return np.unique(keys, return_inverse=True)[1]
