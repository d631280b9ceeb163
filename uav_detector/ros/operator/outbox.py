"""The sink that puts alerts on disk, and only then on their topics and to TAK."""

from __future__ import annotations

import json
import shutil
import time

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.cot import open_cot
from uav_detector.alerting.cot.settings import CotSettings
from uav_detector.alerting.store import REMEMBERED
from uav_detector.alerting.storing.archive import Archive
from uav_detector.alerting.storing.records import CLOSE_UP, FIRST_VIEW, PARTS, key_of
from uav_detector.alerting.views import Sighting, Views
from uav_detector.analyser import Analyser
from uav_detector.core.clock import SECOND
from uav_detector.core.storage import user_folder
from uav_detector.messages.crops import Crop
from uav_detector.ros.flight import drone_folder, flight_id
from uav_detector.ros.operator.alert_topics import AlertTopics
from uav_detector.ros.stage_node import StageNode

_CLOSE_UP_PATIENCE = 1.0  # seconds after which an alert goes out without one
_UPKEEP = 5.0  # seconds


class Outbox:
    """Begins by giving the analyser what was on disk. `waiting` are the alerts not yet out."""

    def __init__(self, node: StageNode, analyser: Analyser, views: Views) -> None:
        self._analyser, self._store, self._topics = analyser, analyser.store, AlertTopics(node)
        self.cot = open_cot(node.settings(CotSettings))
        self.flight, folder = flight_id(), drone_folder(node.get_namespace())
        journals = sorted((user_folder("state") / "flights").glob("*.jsonl"))
        if node.get_parameter("use_sim_time").value:  # a replay's alerts are not the drone's
            for earlier in set(folder.glob("replay-*")) - {folder / f"replay-{self.flight}"}:
                shutil.rmtree(earlier)
            folder, journals = folder / f"replay-{self.flight}", []
        self.archive = Archive(folder, self.flight, journals)
        self.waiting: dict[int, Alert] = {}
        self._changed: dict[int, Alert] = {}
        self._kept_up = time.monotonic()
        self._take_up(views)
        self._store.sinks.append(self)
        node.every(_CLOSE_UP_PATIENCE / 4, self.flush)
        node.every(_UPKEEP, self._keep_up)

    def _take_up(self, views: Views) -> None:
        """Every stored alert goes on the board, and those of an unfinished flight out again."""
        analyser, archive = self._analyser, self.archive
        analyser.tracks.last_id = analyser.clusters.last_number = archive.numbers
        unfinished = {self.flight, archive.before.flight} - {""}
        again = {a.track for a in archive.alerts[-REMEMBERED:] if a.flight in unfinished}
        for alert in archive.alerts:
            self._store.remember(alert, recent=alert.flight == self.flight)
            if alert.flight != self.flight:  # that flight's poses had another origin
                alert.position = alert.last_position = None
            elif alert.last_position:
                since = round((time.monotonic() - alert.placed) * SECOND)
                analyser.clock.now = max(analyser.clock.now, alert.last_seen + since)
            for part in range(FIRST_VIEW, PARTS):
                if view := archive.pictures.get(key_of(alert.track, part)):
                    crop, sighting = json.loads(view)
                    views.add(alert.track, Sighting(*sighting), Crop.read(crop).patch)
            if alert.track in again:
                self._publish(alert, new=True)
            close_up = archive.pictures.get(key_of(alert.track, CLOSE_UP))
            if close_up and (alert.track in again or alert.state == "new"):
                self._topics.send_close_up(alert, close_up)
        archive.alerts, archive.pictures = [], {}

    def send(self, alert: Alert, new: bool) -> None:
        """See `AlertSink.send`. Nothing leaves before `flush`."""
        if new:
            alert.flight = self.flight
        (self.waiting if new or alert.track in self.waiting else self._changed)[alert.track] = alert
        self.archive.put(alert)

    def add_close_up(self, alert: Alert, jpeg: bytes) -> None:
        """Store an alert's picture, and publish the two."""
        self.archive.put_picture(alert.track, CLOSE_UP, jpeg)
        self.archive.commit()
        if self.waiting.pop(alert.track, None):
            self._publish(alert, new=True)
        self._topics.send_close_up(alert, jpeg)

    def add_view(self, number: int, crop: Crop, sighting: Sighting) -> None:
        """Store an alert's view, from which it can be named after a respawn."""
        body = json.dumps([crop._replace(close_up=b"").record(), sighting]).encode()
        self.archive.put_picture(crop.track, FIRST_VIEW + number, body)

    def flush(self) -> None:
        """Commit, and publish what has changed or has waited too long."""
        analyser, overdue = self._analyser, time.monotonic() - _CLOSE_UP_PATIENCE
        self.archive.use_numbers(max(analyser.tracks.last_id, analyser.clusters.last_number))
        self.archive.commit()
        for alert in [alert for alert in self.waiting.values() if alert.raised < overdue]:
            self._publish(self.waiting.pop(alert.track), new=True)
        while self._changed:
            self._publish(self._changed.pop(next(iter(self._changed))), new=False)

    def _publish(self, alert: Alert, new: bool) -> None:
        self._topics.send(alert, new)
        if self.cot:
            self.cot.send(alert, new)

    def _keep_up(self) -> None:
        """Store the latest places, and drop what has long been answered."""
        since, self._kept_up = self._kept_up, time.monotonic()
        for alert in self._store.recent.values():
            if alert.placed > since and alert.track in self._store.by_track:
                self.archive.put(alert)
        for track in self._store.forget_answered():
            self.archive.forget(track)
        self.archive.maintain()

    def clear(self) -> None:
        """Delete the store's alerts from the disk, before a bag starts again."""
        for track in self._store.by_track:
            self.archive.forget(track)
        self.waiting.clear()

    def close(self) -> None:
        """Store what is left."""
        self._keep_up()
        self.archive.close()
        if self.cot:
            self.cot.close()
