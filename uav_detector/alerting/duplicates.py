"""One alert for each object, however often it is lost and found."""

from __future__ import annotations

import math

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.store import AlertStore
from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.tracking.table import TrackTable

UNDECIDED = -1
_SAME_PLACE = 2.5  # metres
# How far a moving object may be from its course: a share of the way, up to so many metres.
_WAYWARDNESS, _WIDEST_DOUBT = 0.2, 15.0
_LONGEST_GUESS = 30 * SECOND
_ALIKE, _PART_ALIKE = 0.75, 0.5  # cosines
_PART_OF = 0.5  # of the smaller box's area


def earlier_alert(tracks: TrackTable, slot: int, class_name: str, store: AlertStore) -> int:
    """Return the alert that this slot's object has had under another track, or 0.

    A track that lies on an alerted one and looks different is `UNDECIDED` until the two part.
    """
    if alert := _overlapping(tracks, slot, class_name, store):
        alike = tracks.appearances[slot] @ alert.appearance >= _PART_ALIKE
        return alert.track if alike else UNDECIDED
    return 0 if np.isnan(tracks.positions[slot]).any() else _expected_here(tracks, slot, store)


def _overlapping(tracks: TrackTable, slot: int, class_name: str, store: AlertStore) -> Alert | None:
    """Return the alert of a track on top of this one: a long vehicle sometimes gets two."""
    others = np.flatnonzero((tracks.alerts > 0) & (tracks.ids > 0))
    own, theirs = tracks.boxes[slot], tracks.boxes[others]
    smaller = np.minimum(boxes.areas(own), boxes.areas(theirs))
    for track in tracks.alerts[others[boxes.intersection(own, theirs) > _PART_OF * smaller]]:
        alert = store.by_track.get(int(track))
        if alert and alert.class_name == class_name:
            return alert
    return None


def _expected_here(tracks: TrackTable, slot: int, store: AlertStore) -> int:
    """Return the alert of a like object that is out of sight, and should be about here."""
    now, place = int(tracks.seen[slot]), tracks.positions[slot].tolist()
    in_view = set(tracks.alerts[tracks.seen == now].tolist())
    for alert in store.by_track.values():
        if (
            alert.track not in in_view
            and _may_be_at(alert, place, now)
            and tracks.appearances[slot] @ alert.appearance > _ALIKE
        ):
            return alert.track
    return 0


def _may_be_at(alert: Alert, place: list[float], now: int) -> bool:
    """Tell whether it would be there now, had it stood still or gone on as it went."""
    first, last = alert.position, alert.last_position
    if not (first and last):
        return False
    moved = math.dist(first, last)
    if moved < _SAME_PLACE:
        return math.dist(last, place) < _SAME_PLACE
    absent = now - alert.last_seen
    share = absent / max(alert.last_seen - alert.first_seen, 1)
    ahead = [b + share * (b - a) for a, b in zip(first, last)]
    doubt = min(_SAME_PLACE + _WAYWARDNESS * share * moved, _WIDEST_DOUBT)
    return 0 <= absent < _LONGEST_GUESS and math.dist(ahead, place) < doubt
