"""Following objects from frame to frame under a moving camera."""

from __future__ import annotations

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections, FrameFacts
from uav_detector.recognition.prototypes import unit
from uav_detector.tracking.association import Expectation, associate, second_boxes
from uav_detector.tracking.table import TrackTable

# A track looks this many of its sizes round where it should be: at once, and more for each second
# unseen, depending on whether its speed is known.
_REACH, _UNKNOWN_SPEED, _SPEED_CHANGE = 0.6, 3.0, 0.7
_JITTER, _UNKNOWN_MOTION = 3.0, 24.0  # more reach, in input pixels
_LONGEST_DRIFT = 0.3  # seconds for which an unseen object is taken to go on across the picture
_LINGERING = 2.0  # sizes that it would have gone since
_SPEED_MEMORY = 0.5  # seconds
_APPEARANCE_MEMORY = 10  # sightings
_LONGEST_ABSENCE = 15 * SECOND  # for which a track is carried along outside the picture
_PARKED = 0.2  # sizes a second, below which an unseen object is taken to stand still
_FLEETING = 3  # a track with fewer sightings is given up after as many frames


class Tracker:
    """Writes the table's first group of columns."""

    def __init__(self) -> None:
        self._frame: FrameFacts | None = None
        self._now, self._size_wh = 0, (0, 0)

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
        self._frame, self._now, self._size_wh = objects.frame, now, objects.frame.size_wh

        live = np.flatnonzero(tracks.ids)
        tracks.missed[live] += step * ~boxes.at_edge(tracks.boxes[live], objects.frame.size_wh)
        single, slack = ~second_boxes(objects), _JITTER if compensated else _UNKNOWN_MOTION
        left, strong = live[tracks.seen[live] < now], objects.strong
        expected = (
            self._on_the_ground(tracks, left, slack),
            self._in_the_picture(tracks, left, slack),
        )
        # As in ByteTrack, weak objects only go on with the tracks that strong ones have left.
        slots = associate(tracks, expected, objects, (single & strong, single & ~strong), now)
        matched = np.flatnonzero(slots >= 0)
        self._correct(tracks, slots[matched], objects.take(matched))
        if len(new := np.flatnonzero(single & strong & (slots < 0))):
            started = start_tracks(tracks, objects.take(new), now)
            new = new[: len(started)]
            slots[new], tracks.appearances[started] = started, objects.embeddings[new]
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

    def _on_the_ground(self, tracks: TrackTable, slots: np.ndarray, slack: float) -> Expectation:
        """Expect tracks where the camera's motion and their own have taken them."""
        unseen = (self._now - tracks.seen[slots]) / SECOND
        doubt = np.where(tracks.hits[slots] > 1, _SPEED_CHANGE, _UNKNOWN_SPEED) * unseen
        return Expectation(slots, tracks.boxes[slots], _REACH + doubt, slack)

    def _in_the_picture(self, tracks: TrackTable, slots: np.ndarray, slack: float) -> Expectation:
        """Expect them as they were going in the picture.

        That finds what the camera follows, above all over water, whose motion misleads.
        """
        slots = slots[~boxes.at_edge(tracks.seen_boxes[slots], self._size_wh)]
        unseen = (self._now - tracks.seen[slots]) / SECOND
        drifts, xywh = tracks.drifts[slots], tracks.seen_boxes[slots]
        # One that was sweeping past with the ground is not looked for where it used to be.
        lingers = np.hypot(*drifts.T) * (unseen - _LONGEST_DRIFT) < boxes.sizes(xywh) * _LINGERING
        xywh[:, :2] += drifts * np.minimum(unseen, _LONGEST_DRIFT)[:, None]
        reach = _REACH + _UNKNOWN_SPEED * unseen
        return Expectation(slots[lingers], xywh[lingers], reach[lingers], slack)

    def _correct(self, tracks: TrackTable, slots: np.ndarray, objects: Detections) -> None:
        size_wh = objects.frame.size_wh
        unseen, age = ((self._now - times[slots]) / SECOND for times in (tracks.seen, tracks.born))
        # An object that the frame's edge cuts keeps its size, but tells nothing of its speed.
        cut, expected = boxes.at_edge(objects.boxes, size_wh), tracks.boxes.take(slots, 0)
        whole = ~(cut | boxes.at_edge(expected, size_wh))
        low, size, centres = (
            objects.boxes[:, :2],
            objects.boxes[:, 2:],
            boxes.centres(objects.boxes),
        )
        hidden = np.maximum(expected[:, 2:] - size, 0)
        before, beyond = hidden * (low < 2), hidden * (low + size > np.subtract(size_wh, 2))
        span = np.maximum(np.minimum(age, unseen + _SPEED_MEMORY), 0.02)
        tracks.velocities[slots] += (centres - boxes.centres(expected)) * (whole / span)[:, None]
        step = centres - boxes.centres(tracks.seen_boxes.take(slots, 0))
        drifts = tracks.drifts.take(slots, 0)
        tracks.drifts[slots] = drifts + (step - drifts * unseen[:, None]) / span[:, None]
        kept = (
            np.minimum(tracks.hits[slots], _APPEARANCE_MEMORY)[:, None]
            * np.where(cut, 5, 1)[:, None]
        )
        tracks.appearances[slots] = unit(tracks.appearances[slots] * kept + objects.embeddings)
        _see(tracks, slots, objects, self._now)
        tracks.boxes[slots] += np.hstack([-before, before + beyond])


def start_tracks(tracks: TrackTable, objects: Detections, now: int) -> np.ndarray:
    """Give each object a new track, as far as there is room, and return their slots."""
    slots = tracks.start(len(objects), now)
    _see(tracks, slots, objects.take(np.arange(len(slots))), now)
    return slots


def _see(tracks: TrackTable, slots: np.ndarray, objects: Detections, now: int) -> None:
    tracks.boxes[slots] = tracks.seen_boxes[slots] = objects.boxes
    tracks.seen[slots], tracks.missed[slots] = now, 0
    tracks.classes[slots], tracks.positions[slots] = objects.classes, objects.positions
    tracks.hits[slots] += 1
