"""Following objects from frame to frame under a moving camera."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections, FrameFacts
from uav_detector.recognition.prototypes import unit
from uav_detector.tracking.table import TrackTable

_NEIGHBOURS = 6  # detections that a track considers
# A track looks this many of its sizes round where it should be: at once, and more for each second
# unseen, depending on whether its speed is known, up to a limit.
_REACH, _UNKNOWN_SPEED, _SPEED_CHANGE, _LONGEST_REACH = 0.6, 3.0, 0.7, 3.0
_JITTER, _UNKNOWN_MOTION = 3.0, 24.0  # more reach, in input pixels
_SIZE_RATIO = 2.0
_ALIKE_FRESH, _ALIKE_LOST = 0.1, 0.55  # cosines
_WORTHLESS = 2.8  # the cost at which a pair is no better than a new track
_SPEED_MEMORY = 0.5  # seconds
_APPEARANCE_MEMORY = 10  # sightings
_LONGEST_ABSENCE = 15 * SECOND  # for which a track is carried along outside the picture
_PARKED = 0.2  # sizes a second, below which an unseen object is taken to stand still
_PART, _SURE, _SAME_APPEARANCE = 0.4, 0.6, 0.6  # a share of a box's area, a score, a cosine
_FLEETING = 3  # a track with fewer sightings is given up after as many frames


class Tracker:
    """Writes the table's first group of columns."""

    def __init__(self) -> None:
        self._frame: FrameFacts | None = None
        self._now = 0

    def __call__(
        self, tracks: TrackTable, objects: Detections, now: int, lifetime: float
    ) -> np.ndarray:
        """Return each object's slot, or -1. A track may be missed for `lifetime` seconds."""
        if tracks.appearances.shape[1] != (dimensions := objects.embeddings.shape[1]):
            tracks.appearances = np.zeros((len(tracks.ids), dimensions), np.float32)
        step = now - self._now
        # Counted up to the frame before, so that a slow camera keeps its tracks.
        fleeting = (tracks.hits < _FLEETING) & (self._now - tracks.seen >= _FLEETING * step)
        tracks.ids[fleeting | (tracks.missed > lifetime * SECOND)] = 0
        tracks.ids[now - tracks.seen > _LONGEST_ABSENCE] = 0
        compensated = self._predict(tracks, objects.frame, step / SECOND)
        self._frame, self._now = objects.frame, now

        slots = np.full(len(objects), -1)
        own, live = np.flatnonzero(~_second_boxes(objects)), np.flatnonzero(tracks.ids)
        tracks.missed[live] += step * ~boxes.at_edge(tracks.boxes[live], objects.frame.size_wh)
        matched, rows = self._associate(tracks, objects.take(own), compensated)
        slots[own[rows]] = matched
        self._correct(tracks, matched, objects.take(own[rows]))
        new = own[slots[own] < 0]
        started = tracks.start(len(new), now)
        new = new[: len(started)]
        slots[new], tracks.appearances[started] = started, objects.embeddings[new]
        self._see(tracks, started, objects.take(new))
        return slots

    def _predict(self, tracks: TrackTable, frame: FrameFacts, seconds: float) -> bool:
        """Move the tracks into this frame, and tell whether the camera's motion was known."""
        before, live = self._frame or frame, np.flatnonzero(tracks.ids)
        back = frame.sequence - before.sequence - 1
        known = frame.run == before.run and 0 <= back < len(frame.motions)
        resized = np.diag([*np.divide(frame.size_wh, before.size_wh), 1])
        motion = frame.motions[back].astype(float) if known else resized

        unseen = live[tracks.seen[live] < self._now]
        slow = np.hypot(*tracks.velocities[unseen].T) < _PARKED * boxes.sizes(tracks.boxes[unseen])
        tracks.velocities[unseen[slow]] = 0
        centres = boxes.centres(tracks.boxes[live])
        ends = np.stack([centres, centres + tracks.velocities[live] * seconds])
        ends = ends @ motion[:, :2].T + motion[:, 2]
        depth = np.maximum(ends[..., 2:], 1e-3)
        still, moved = ends[..., :2] / depth
        zoom = np.sqrt(abs(np.linalg.det(motion)) / depth[1] ** 3)
        tracks.boxes[live] = boxes.from_centres(moved, tracks.boxes[live, 2:] * zoom)
        tracks.velocities[live] = (moved - still) / max(seconds, 1e-9)
        tracks.ids[live[(abs(moved / frame.size_wh - 0.5) > 1.5).any(axis=1)]] = 0
        return known

    def _associate(
        self, tracks: TrackTable, objects: Detections, compensated: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the slots and rows that belong together."""
        frame, live = objects.frame, np.flatnonzero(tracks.ids)
        # A track just outside the picture is looked for at the edge, where it would come back in.
        low, size = tracks.boxes[live, :2], tracks.boxes[live, 2:]
        drawn_in = low.clip(-0.7 * size, frame.size_wh - 0.3 * size)
        near = (abs(drawn_in - low) < 2 * size).all(axis=1)
        expected = boxes.clip(np.hstack([drawn_in, size])[near], frame.size_wh) * frame.scale
        live, found = live[near], objects.boxes * frame.scale
        if not (len(live) and len(found)):
            return np.empty(0, int), np.empty(0, int)

        unseen = (self._now - tracks.seen[live]) / SECOND
        drift = np.where(tracks.hits[live] > 1, _SPEED_CHANGE, _UNKNOWN_SPEED) * unseen
        sizes = boxes.sizes(tracks.boxes[live]) * frame.scale
        reach = sizes * np.minimum(_REACH + drift, _LONGEST_REACH)
        reach += _JITTER if compensated else _UNKNOWN_MOTION
        distances, nearest = cKDTree(boxes.centres(found)).query(
            boxes.centres(expected), _NEIGHBOURS
        )
        askers, rank = np.nonzero(distances < reach[:, None])
        rows = nearest[askers, rank]

        a, b, slots = expected[askers], found[rows], live[askers]
        overlap = boxes.mmpw(a, b, frame.mmpw_c)
        overlap /= 1 - np.minimum(overlap, 0)  # from -1, in place of without bound
        alike = np.einsum("ij,ij->i", tracks.appearances[slots], objects.embeddings[rows])
        lost = np.minimum((self._now - tracks.seen[slots]) / SECOND, 1)
        other_class = tracks.classes[slots] != objects.classes[rows]
        cut = boxes.at_edge(objects.boxes[rows], frame.size_wh)
        growth = abs(np.log(np.maximum(boxes.sizes(b), 1) / np.maximum(boxes.sizes(a), 1)))
        needed = _ALIKE_FRESH + (_ALIKE_LOST - _ALIKE_FRESH) * lost
        needed[(overlap > 0.2) & (lost < 1)] = -1  # plainly the same, whatever it looks like
        possible = (alike >= needed) & (cut | (growth < np.log(_SIZE_RATIO)))
        possible &= ~other_class | (overlap > 0.3)
        worth = _WORTHLESS - (2 - overlap - alike + 0.3 * (lost + other_class))
        possible &= worth > 0
        return _best_pairs(slots[possible], rows[possible], worth[possible])

    def _correct(self, tracks: TrackTable, slots: np.ndarray, objects: Detections) -> None:
        size_wh = objects.frame.size_wh
        unseen, age = ((self._now - times[slots]) / SECOND for times in (tracks.seen, tracks.born))
        # An object that the frame's edge cuts keeps its size, but tells nothing of its speed.
        cut = boxes.at_edge(objects.boxes, size_wh)
        whole = ~(cut | boxes.at_edge(tracks.boxes[slots], size_wh))
        low, size = objects.boxes[:, :2], objects.boxes[:, 2:]
        hidden = np.maximum(tracks.boxes[slots, 2:] - size, 0)
        before, beyond = hidden * (low < 2), hidden * (low + size > np.subtract(size_wh, 2))
        error = boxes.centres(objects.boxes) - boxes.centres(tracks.boxes[slots])
        span = np.maximum(np.minimum(age, unseen + _SPEED_MEMORY), 0.02)
        tracks.velocities[slots] += error * (whole / span)[:, None]
        kept = (
            np.minimum(tracks.hits[slots], _APPEARANCE_MEMORY)[:, None]
            * np.where(cut, 5, 1)[:, None]
        )
        tracks.appearances[slots] = unit(tracks.appearances[slots] * kept + objects.embeddings)
        self._see(tracks, slots, objects)
        tracks.boxes[slots] += np.hstack([-before, before + beyond])

    def _see(self, tracks: TrackTable, slots: np.ndarray, objects: Detections) -> None:
        tracks.boxes[slots], tracks.classes[slots] = objects.boxes, objects.classes
        tracks.seen[slots], tracks.missed[slots] = self._now, 0
        tracks.positions[slots] = objects.positions
        tracks.hits[slots] += 1


def _second_boxes(objects: Detections) -> np.ndarray:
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
