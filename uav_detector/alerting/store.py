"""One alert for each object, however often it is lost and found."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections
from uav_detector.core.latest import keep_latest
from uav_detector.tracking.tracker import CAPACITY, Tracker

REMEMBERED = 400  # alerts; by default Fast DDS keeps no more than this for late joiners
_SAME_PLACE = 2.5  # metres
# How far a moving object may be from its course: a share of the way, up to so many metres.
_WAYWARDNESS, _WIDEST_DOUBT = 0.2, 15.0
_LONGEST_GUESS = 30 * SECOND
_ALIKE, _PART_ALIKE = 0.75, 0.5  # cosines
_PART_OF = 0.5  # of the smaller box's area


@dataclass
class Alert:
    """An object as it was when it alerted, and what has been learnt of it since."""

    track: int
    label: str
    kind: str  # its class, which the label `unknown` does not give
    score: float
    stamp: int  # the frame's, in nanoseconds
    box: list[float]
    look: list[float] = field(repr=False)  # its embedding
    position: list[float] | None = None  # x, y, z
    covariance: list[float] | None = None  # xx, xy, yx, yy
    latitude_longitude: list[float] | None = None
    last_position: list[float] | None = None
    acknowledged: bool = False
    name: str = ""  # the label that the operator gave it
    frame_id: str = ""
    raised: float = 0.0  # seconds on the machine's monotonic clock
    first_seen: int = 0  # when it was at `position`, and
    last_seen: int = 0  # at `last_position`, on the clock

    def may_be_at(self, place: list[float], now: int) -> bool:
        """Tell whether it would be there now, had it stood still or gone on as it went."""
        if not (self.position and self.last_position):
            return False
        moved = math.dist(self.position, self.last_position)
        if moved < _SAME_PLACE:
            return math.dist(self.last_position, place) < _SAME_PLACE
        absent = now - self.last_seen
        share = absent / max(self.last_seen - self.first_seen, 1)
        ahead = [b + share * (b - a) for a, b in zip(self.position, self.last_position)]
        doubt = min(_SAME_PLACE + _WAYWARDNESS * share * moved, _WIDEST_DOUBT)
        return 0 <= absent < _LONGEST_GUESS and math.dist(ahead, place) < doubt


class Alerts:
    """The latest alerts by track, and which of the tracker's slots each stands for."""

    def __init__(self) -> None:
        self.by_track: dict[int, Alert] = {}
        self.of_slot = np.zeros(CAPACITY, np.int64)  # a key of `by_track`, or 0
        self.count = 0

    def remember(self, alert: Alert) -> None:
        """Add an alert, in place of the oldest if need be."""
        self.count += alert.track not in self.by_track
        self.by_track[alert.track] = alert
        keep_latest(self.by_track, REMEMBERED)

    def raise_for(
        self, objects: Detections, row: int, slot: int, tracker: Tracker, stamp: int, kind: str
    ) -> Alert | None:
        """Return an alert for this row, unless its object has had one under another track."""
        position = objects.positions[row]
        located = not np.isnan(position).any()
        earlier = self._overlapping(kind, slot, tracker)
        if earlier and tracker.appearances[slot] @ self.by_track[earlier].look < _PART_ALIKE:
            return None  # perhaps another object, which alerts once the two have parted
        if located and not earlier:
            earlier = self._expected_at(position, slot, tracker)
        self.of_slot[slot] = earlier or tracker.ids[slot]
        if earlier:
            return None
        alert = Alert(
            track=int(tracker.ids[slot]),
            label=str(objects.labels[row]),
            kind=kind,
            score=float(objects.scores[row]),
            stamp=stamp,
            box=objects.boxes[row].tolist(),
            look=tracker.appearances[slot].tolist(),
            position=position.tolist() if located else None,
            covariance=objects.covariances[row].ravel().tolist() if located else None,
            last_position=position.tolist() if located else None,
            first_seen=int(tracker.seen[slot]),
            last_seen=int(tracker.seen[slot]),
        )
        self.remember(alert)
        return alert

    def _overlapping(self, kind: str, slot: int, tracker: Tracker) -> int:
        """Return the alert of a track on top of this one: a long vehicle sometimes gets two."""
        others = np.flatnonzero((self.of_slot > 0) & (tracker.ids > 0))
        own, theirs = tracker.boxes[slot], tracker.boxes[others]
        smaller = np.minimum(boxes.areas(own), boxes.areas(theirs))
        for track in self.of_slot[others[boxes.intersection(own, theirs) > _PART_OF * smaller]]:
            alert = self.by_track.get(int(track))
            if alert and alert.kind == kind:
                return alert.track
        return 0

    def _expected_at(self, position: np.ndarray, slot: int, tracker: Tracker) -> int:
        """Return the alert of a like object that is out of sight, and should be about here."""
        in_view = set(self.of_slot[tracker.seen == tracker.seen[slot]].tolist())
        now = int(tracker.seen[slot])
        for alert in self.by_track.values():
            if (
                alert.track not in in_view
                and alert.may_be_at(position.tolist(), now)
                and tracker.appearances[slot] @ alert.look > _ALIKE
            ):
                return alert.track
        return 0
