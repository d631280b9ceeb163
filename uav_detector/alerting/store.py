"""The alert store, of which topics, the board and the exports are views."""

from __future__ import annotations

from collections.abc import Iterable

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.sinks import AlertSink

REMEMBERED = 400  # alerts; by default Fast DDS keeps no more than this for late joiners
MOST_UNANSWERED = 100_000


class AlertStore:
    """Every unanswered alert and the latest answered ones, and the sinks that hear of them.

    Attributes:
        by_track: Those alerts, oldest first.
        recent: This flight's latest, which a new track may turn out to be.
        count: How many have been raised or taken up.

    """

    def __init__(self) -> None:
        self.sinks: list[AlertSink] = []
        self.by_track: dict[int, Alert] = {}
        self.recent: dict[int, Alert] = {}
        self._serials: dict[int, int] = {}
        self.count = 0

    def remember(self, alert: Alert, recent: bool = True) -> None:
        """Add an alert."""
        self.by_track[alert.track], self.count = alert, self.count + 1
        self._serials[alert.track] = self.count
        if recent:
            self.recent[alert.track] = alert
        if len(self.recent) > REMEMBERED:
            self.recent.pop(next(iter(self.recent))).appearance = []  # most of its memory
        if len(self.by_track) > MOST_UNANSWERED:
            self._forget(next(iter(self.by_track)))

    def among_first(self, count: int) -> list[Alert]:
        """Return those that it held when `count` was that."""
        return [alert for track, alert in self.by_track.items() if self._serials[track] <= count]

    def forget_answered(self) -> list[int]:
        """Forget the answered alerts that are not among the latest, and return their numbers."""
        old = [alert.track for alert in self.by_track.values() if alert.state != "new"]
        for track in old[:-REMEMBERED]:
            self._forget(track)
        return old[:-REMEMBERED]

    def _forget(self, track: int) -> None:
        del self.by_track[track], self._serials[track]

    def send(self, alerts: Iterable[Alert], new: bool) -> None:
        """Hand alerts that have been raised, or have changed, to every sink."""
        for alert in alerts:
            for sink in self.sinks:
                sink.send(alert, new)

    def clear(self) -> None:
        """Forget the alerts."""
        self.by_track, self.recent, self._serials, self.count = {}, {}, {}, 0
