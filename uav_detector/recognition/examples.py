"""The examples that a gallery is made of."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

NAMED_IN_FLIGHT = "named in flight"  # how the clip of such an example begins


@dataclass(frozen=True)
class Examples:
    """Parallel arrays, a row for each example."""

    labels: np.ndarray  # str: `class/sub-class`
    embeddings: np.ndarray  # (N, D) float32
    sizes: np.ndarray  # as `boxes.seen_sizes` gives them
    relative_sizes: np.ndarray  # as `relative_sizes` gives them; NaN where there is none
    weights: np.ndarray  # how many labelled objects each example stands for
    clips: np.ndarray  # str: the footage that it came from
    tracks: np.ndarray  # str: the object within that footage; empty where that is not known
    detected: np.ndarray  # bool: whether the detector found the object, and so gave the box
    at_edge: np.ndarray  # bool: as `boxes.at_edge` gives it
    jpegs: np.ndarray  # object: `Patch.jpeg`; empty bytes where the patch was not kept
    boxes: np.ndarray  # (N, 4): `Patch.box`
    individual: np.ndarray  # bool: whether it was enrolled as one object, by its box or its track

    def __post_init__(self) -> None:
        if len({len(array) for array in vars(self).values()}) > 1:
            raise ValueError("the examples' arrays are not parallel")

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Examples:
        """Return the rows that indices or a mask select."""
        return Examples(**{name: array[rows] for name, array in vars(self).items()})

    def extended(self, more: Examples) -> Examples:
        """Return these examples and those of `more` that are not among them already.

        A handful of added examples says nothing of how common they are, and must not drown among
        thousands. So a new sub-class counts as the commonest does, and a new example of an old
        sub-class as its others do.
        """
        held = {(label, jpeg) for label, jpeg in zip(self.labels, self.jpegs) if jpeg}
        more = more.take(
            np.array([pair not in held for pair in zip(more.labels, more.jpegs)], bool)
        )
        commonest = np.bincount(np.unique(self.labels, return_inverse=True)[1], self.weights).max()
        weights = more.weights.copy()
        for label in np.unique(more.labels):
            old, new = self.weights[self.labels == label], more.labels == label
            weights[new] = old.mean() if old.size else commonest / new.sum()
        return self.joined(replace(more, weights=weights))

    def joined(self, more: Examples) -> Examples:
        """Return these examples and all of `more`."""
        return Examples(**{k: np.concatenate([a, vars(more)[k]]) for k, a in vars(self).items()})

    @property
    def named_in_flight(self) -> np.ndarray:
        """Which examples the operator named, and may take back."""
        return np.char.startswith(self.clips, NAMED_IN_FLIGHT)

    @property
    def objects(self) -> np.ndarray:
        """A number for each example; views of one track, under one label, share it."""
        keys = np.char.add(self.groups.astype(str), np.char.add(" ", self.labels))
        tracks = np.unique(keys, return_inverse=True)[1]
        return np.where(self.tracks == "", -1 - np.arange(len(self)), tracks)

    @property
    def groups(self) -> np.ndarray:
        """A number for each example; those that share one are not independent."""
        keys = np.char.add(np.char.add(self.clips, "\n"), self.tracks)
        return np.unique(keys, return_inverse=True)[1]
