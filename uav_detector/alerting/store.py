"""The alert store, of which topics, the board and the exports are views."""

from __future__ import annotations

from collections.abc import Iterable

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.sinks import AlertSink
from uav_detector.core.latest import keep_latest

REMEMBERED = 400  # alerts; by default Fast DDS keeps no more than this for late joiners


class AlertStore:
    """The latest alerts by track, and the sinks that hear of them, in their order."""

    def __init__(self) -> None:
        self.by_track: dict[int, Alert] = {}
        self.sinks: list[AlertSink] = []
        self.count = 0

    def remember(self, alert: Alert) -> None:
        """Add an alert, in place of the oldest if need be."""
        self.count += alert.track not in self.by_track
        self.by_track[alert.track] = alert
        keep_latest(self.by_track, REMEMBERED)

    def send(self, alerts: Iterable[Alert], new: bool) -> None:
        """Hand alerts that have been raised, or answered, to every sink."""
        for alert in alerts:
            for sink in self.sinks:
                sink.send(alert, new)

    def clear(self) -> None:
        """Forget the alerts."""
        self.by_track, self.count = {}, 0
