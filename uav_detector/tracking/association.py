"""Which detection goes on with which track."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections
from uav_detector.tracking.table import TrackTable

_NEIGHBOURS = 6  # detections that a track considers
_LONGEST_REACH = 3.0  # sizes
_SIZE_RATIO = 2.0
_ALIKE_FRESH, _ALIKE_LOST = 0.1, 0.55  # cosines
_WORTHLESS = 2.8  # the cost at which a pair is no better than a new track
_NEWCOMER = 0.3  # the cost of a track's first sighting, so that an older one keeps its object
_PART, _SURE, _SAME_APPEARANCE = 0.6, 0.6, 0.6  # a share of a box's area, a score, a cosine


class Expectation(NamedTuple):
    """Where some tracks should be in a frame."""

    slots: np.ndarray
    boxes: np.ndarray
    reach: np.ndarray  # how far from there each may be, in its own sizes
    slack: float  # and so many input pixels more


def associate(
    tracks: TrackTable, expectation: Expectation, objects: Detections, now: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slots and rows that belong together."""
    frame = objects.frame
    # A track just outside the picture is looked for at the edge, where it would come back in.
    low, size = expectation.boxes[:, :2], expectation.boxes[:, 2:]
    drawn_in = low.clip(-0.7 * size, frame.size_wh - 0.3 * size)
    near = (abs(drawn_in - low) < 2 * size).all(axis=1)
    expected = boxes.clip(np.hstack([drawn_in, size])[near], frame.size_wh) * frame.scale
    live, found = expectation.slots[near], objects.boxes * frame.scale
    if not (len(live) and len(found)):
        return np.empty(0, int), np.empty(0, int)

    reach = np.minimum(expectation.reach, _LONGEST_REACH) * boxes.sizes(expectation.boxes)
    reach = reach[near] * frame.scale + expectation.slack
    distances, nearest = cKDTree(boxes.centres(found)).query(boxes.centres(expected), _NEIGHBOURS)
    askers, rank = np.nonzero(distances < reach[:, None])
    rows = nearest[askers, rank]

    a, b, slots = expected[askers], found[rows], live[askers]
    overlap = boxes.mmpw(a, b, frame.mmpw_c)
    overlap /= 1 - np.minimum(overlap, 0)  # from -1, in place of without bound
    alike = np.einsum("ij,ij->i", tracks.appearances[slots], objects.embeddings[rows])
    lost = np.minimum((now - tracks.seen[slots]) / SECOND, 1)
    other_class = tracks.classes[slots] != objects.classes[rows]
    cut = boxes.at_edge(objects.boxes[rows], frame.size_wh)
    growth = abs(np.log(np.maximum(boxes.sizes(b), 1) / np.maximum(boxes.sizes(a), 1)))
    needed = _ALIKE_FRESH + (_ALIKE_LOST - _ALIKE_FRESH) * lost
    needed[(overlap > 0.2) & (lost < 1)] = -1  # plainly the same, whatever it looks like
    possible = (alike >= needed) & (cut | (growth < np.log(_SIZE_RATIO)))
    possible &= ~other_class | (overlap > 0.3)
    cost = 2 - overlap - alike + 0.3 * (lost + other_class) + _NEWCOMER / tracks.hits[slots]
    possible &= cost < _WORTHLESS
    return _best_pairs(slots[possible], rows[possible], _WORTHLESS - cost[possible])


def second_boxes(objects: Detections) -> np.ndarray:
    """Tell which boxes lie on a better one's object: NMS leaves some on long vehicles."""
    second = np.zeros(len(objects), bool)
    if len(objects) > 1:
        centres, areas = boxes.centres(objects.boxes), boxes.areas(objects.boxes)
        others = cKDTree(centres).query(centres, min(len(objects), 4))[1]
        shared = boxes.intersection(objects.boxes[:, None], objects.boxes[others])
        covered = shared > _PART * np.minimum(areas[:, None], areas[others])
        covered &= objects.scores[others] > objects.scores[:, None]
        rows, rank = np.nonzero(covered & (objects.classes[others] == objects.classes[:, None]))
        alike = np.einsum(
            "ij,ij->i", objects.embeddings[rows], objects.embeddings[others[rows, rank]]
        )
        second[rows[(objects.scores[rows] < _SURE) | (alike > _SAME_APPEARANCE)]] = True
    return second


def _best_pairs(a: np.ndarray, b: np.ndarray, worth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose the pairs that are worth most together. Only contested ones go to the solver."""
    alone = (np.bincount(a)[a] == 1) & (np.bincount(b)[b] == 1)
    (firsts, i), (seconds, j) = (np.unique(side[~alone], return_inverse=True) for side in (a, b))
    table = np.zeros((len(firsts), len(seconds)))
    table[i, j] = worth[~alone]
    i, j = linear_sum_assignment(table, maximize=True)
    real = table[i, j] > 0
    return np.append(a[alone], firsts[i[real]]), np.append(b[alone], seconds[j[real]])
