"""What is weak in a gallery."""

from __future__ import annotations

import numpy as np

from uav_detector.recognition.examples import Examples

FEWEST_EXAMPLES = 5
_CONFUSED = 0.25  # sub-classes are too alike once this share of one is nearer to the other
_PROBES = 200  # examples of a sub-class that are tried


def too_few(examples: Examples) -> list[str]:
    """Return the sub-classes that need more examples."""
    labels, counts = np.unique(examples.labels, return_counts=True)
    return labels[counts < FEWEST_EXAMPLES].tolist()


def too_alike(examples: Examples) -> list[tuple[str, str, float]]:
    """Return (a, b, share) where that share of a's examples has its nearest neighbour in b.

    Neighbours from an example's own clip or track count only if its sub-class has no other.
    """
    groups, found = examples.groups, []
    for label in np.unique(examples.labels).tolist():
        own = np.flatnonzero(examples.labels == label)
        if len(own) < 2:
            continue
        rows = own[:: -(-len(own) // _PROBES)]
        cosines = examples.embeddings[rows] @ examples.embeddings.T
        cosines[np.arange(len(rows)), rows] = -1
        if len(set(groups[own])) > 1:
            cosines[groups[rows, None] == groups] = -1
        others, counts = np.unique(examples.labels[cosines.argmax(axis=1)], return_counts=True)
        found += [
            (label, other, count / len(rows))
            for other, count in zip(others.tolist(), counts.tolist())
            if other != label and count >= _CONFUSED * len(rows)
        ]
    return found
