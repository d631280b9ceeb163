"""Which detection goes on with which track."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections
from uav_detector.core.sweep import between
from uav_detector.tracking.table import TrackTable

_NEIGHBOURS = 6  # detections that a track considers
_CLOSEST = 3  # other boxes that one may be a second box of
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


class _Pairs(NamedTuple):
    """Parallel arrays over each track's expectations and the detections within their reach."""

    ways: np.ndarray  # which of the expectations it is
    slots: np.ndarray
    rows: np.ndarray
    distances: np.ndarray
    worth: np.ndarray  # 0 if they cannot be one object


def associate(
    tracks: TrackTable,
    expectations: Sequence[Expectation],
    objects: Detections,
    groups: Sequence[np.ndarray],
    now: int,
) -> np.ndarray:
    """Return each object's slot, or -1.

    Each mask in `groups` in turn gets the tracks that are left, by each expectation in turn.
    """
    pairs = _pairs_in_reach(tracks, expectations, objects, now)
    slots, free = np.full(len(objects), -1), np.ones(len(tracks.ids), bool)
    for group, way in product(groups, range(len(expectations))):
        open_rows = (group & (slots < 0))[pairs.rows]
        left = ((pairs.ways == way) & open_rows & free[pairs.slots]).nonzero()[0]
        if len(left) > _NEIGHBOURS and np.bincount(pairs.slots[left]).max() > _NEIGHBOURS:
            left = left[np.lexsort((pairs.distances[left], pairs.slots[left]))]
            askers = pairs.slots[left]
            left = left[np.arange(len(left)) - askers.searchsorted(askers) < _NEIGHBOURS]
        if len(left := left[pairs.worth[left] > 0]):
            matched, rows = _best_pairs(pairs.slots[left], pairs.rows[left], pairs.worth[left])
            slots[rows], free[matched] = matched, False
    return slots


def _pairs_in_reach(
    tracks: TrackTable, expectations: Sequence[Expectation], objects: Detections, now: int
) -> _Pairs:
    frame = objects.frame
    live, xywh, reach = (np.concatenate(parts) for parts in list(zip(*expectations))[:3])
    xywh = np.asfortranarray(xywh)
    ways = np.arange(len(expectations)).repeat([len(one.slots) for one in expectations])
    slack = np.array([one.slack for one in expectations])[ways]
    reach = np.minimum(reach, _LONGEST_REACH) * boxes.sizes(xywh) * frame.scale + slack
    # A track just outside the picture is looked for at the edge, where it would come back in.
    low, size = xywh[:, :2], xywh[:, 2:]
    drawn_in = np.minimum(np.maximum(low, -0.7 * size), frame.size_wh - 0.3 * size)
    near = abs(drawn_in - low) < 2 * size
    reach = np.where(near[:, 0] & near[:, 1], reach, 0)
    expected = boxes.clip(np.concatenate([drawn_in, size], 1), frame.size_wh) * frame.scale
    found = np.asfortranarray(objects.boxes) * frame.scale

    (x, y), (found_x, found_y) = boxes.centres(expected).T, boxes.centres(found).T.astype(float)
    askers, rows = between(found_x, x - reach, x + reach)
    distances = np.sqrt((x[askers] - found_x[rows]) ** 2 + (y[askers] - found_y[rows]) ** 2)
    within = (distances < reach[askers]).nonzero()[0]
    askers, rows = askers[within], rows[within]
    a, b, slots = boxes.by_column(expected, askers), boxes.by_column(found, rows), live[askers]
    worth = _worth(tracks, slots, objects, rows, (a, b), now)
    return _Pairs(ways[askers], slots, rows, distances[within], worth)


def _worth(
    tracks: TrackTable,
    slots: np.ndarray,
    objects: Detections,
    rows: np.ndarray,
    expected_and_found: tuple[np.ndarray, np.ndarray],
    now: int,
) -> np.ndarray:
    frame, (a, b) = objects.frame, expected_and_found
    overlap = boxes.mmpw(a, b, frame.mmpw_c)
    overlap /= 1 - np.minimum(overlap, 0)  # from -1, in place of without bound
    alike = np.einsum(
        "ij,ij->i", tracks.appearances.take(slots, 0), objects.embeddings.take(rows, 0)
    )
    lost = np.minimum((now - tracks.seen[slots]) / SECOND, 1)
    other_class = tracks.classes[slots] != objects.classes[rows]
    cut = boxes.at_edge(objects.boxes, frame.size_wh)[rows]
    growth = abs(np.log(np.maximum(boxes.sizes(b), 1) / np.maximum(boxes.sizes(a), 1)))
    needed = _ALIKE_FRESH + (_ALIKE_LOST - _ALIKE_FRESH) * lost
    needed[(overlap > 0.2) & (lost < 1)] = -1  # plainly the same, whatever it looks like
    possible = (alike >= needed) & (cut | (growth < np.log(_SIZE_RATIO)))
    possible &= ~other_class | (overlap > 0.3)
    cost = 2 - overlap - alike + 0.3 * (lost + other_class) + _NEWCOMER / tracks.hits[slots]
    return np.where(possible & (cost < _WORTHLESS), _WORTHLESS - cost, 0)


def second_boxes(objects: Detections) -> np.ndarray:
    """Tell which boxes lie on a better one's object: NMS leaves some on long vehicles."""
    xywh, scores, second = objects.boxes, objects.scores, np.zeros(len(objects), bool)
    left, top, width, height = xywh.T
    a, b = between(left, left, left + width)
    bottom = top + height
    near = (top[a] < bottom[b]) & (top[b] < bottom[a]) & (scores[a] != scores[b])
    near = (near & (objects.classes[a] == objects.classes[b])).nonzero()[0]
    a, b, areas = a[near], b[near], boxes.areas(xywh)
    covered = boxes.intersection(xywh[a], xywh[b]) > _PART * np.minimum(areas[a], areas[b])
    a, b = a[covered], b[covered]
    rows, others = np.where(scores[a] < scores[b], (a, b), (b, a))
    if len(rows):
        alike = np.einsum("ij,ij->i", objects.embeddings[rows], objects.embeddings[others])
        same = (scores[rows] < _SURE) | (alike > _SAME_APPEARANCE)
        second[rows[same & _among_closest(boxes.centres(xywh), rows, others)]] = True
    return second


def _among_closest(centres: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    x, y = centres.T.astype(float)
    gaps = np.hypot(x[rows] - x[others], y[rows] - y[others])
    pair, third = between(x, x[rows] - gaps, x[rows] + gaps)
    closer = np.hypot(x[rows][pair] - x[third], y[rows][pair] - y[third]) < gaps[pair]
    return np.bincount(pair[closer], minlength=len(rows)) <= _CLOSEST  # the box itself is one


def _best_pairs(a: np.ndarray, b: np.ndarray, worth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose the pairs that are worth most together. Only contested ones go to the solver."""
    alone = (np.bincount(a)[a] == 1) & (np.bincount(b)[b] == 1)
    if not len(contested := (~alone).nonzero()[0]):
        return a, b
    firsts, seconds = (np.bincount(side[contested]).nonzero()[0] for side in (a, b))
    table = np.zeros((len(firsts), len(seconds)))
    table[firsts.searchsorted(a[contested]), seconds.searchsorted(b[contested])] = worth[contested]
    i, j = linear_sum_assignment(table, maximize=True)
    real = table[i, j] > 0
    return np.concatenate([a[alone], firsts[i[real]]]), np.concatenate([b[alone], seconds[j[real]]])
