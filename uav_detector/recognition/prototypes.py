"""Many unit vectors, summed up by a few."""

from __future__ import annotations

import numpy as np

_ROUNDS = 8


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return the vectors at unit length."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def condense(vectors: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at most `count` directions by spherical k-means, and each one's share of the weight.

    It starts from evenly spaced rows and not at random, so a gallery always matches alike.
    """
    centres = vectors[np.linspace(0, len(vectors) - 1, count).astype(int)]
    for _ in range(_ROUNDS):
        owners = (vectors @ centres.T).argmax(axis=1)
        members = (np.unique(owners)[:, None] == owners) * weights.astype(np.float32)
        centres = unit(members @ vectors)
    return centres, members.sum(axis=1) / members.sum()
