"""Alerts on their way to the operator, and answers on their way back."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from uav_detector.alerting.commands import OperatorCommands
from uav_detector.alerting.journal import Journal
from uav_detector.alerting.store import REMEMBERED, Alert
from uav_detector.alerting.views import Sighting, Views
from uav_detector.alerting.watch import Scene, Watch
from uav_detector.core.errors import UserError
from uav_detector.core.latest import keep_latest
from uav_detector.messages import alerts as messages
from uav_detector.messages import topics
from uav_detector.messages.crops import Crop, Request
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE
from uav_detector.messages.navigation import INPUTS
from uav_detector.messages.notes import NOTE, from_note, to_note
from uav_detector.messages.operator import SHOWN, Board
from uav_detector.recognition.loading import save_named
from uav_detector.ros.runner import CROP_QOS, RESULT_QOS, StageNode, kept
from uav_detector.ros.types import TYPES

_IDS_A_SECOND = 10_000  # more than any flight uses, so a restart can skip all that may have been
_NAMES_OFFERED = 30


class AlertManager:
    """With a `gallery` to save into, the operator may name alerts."""

    def __init__(self, node: StageNode, watch: Watch, gallery: Path | None) -> None:
        self._watch, self._gallery, self._log = watch, gallery, node.get_logger()
        self._alerts = node.publisher(DETECTION_ARRAY, topics.ALERTS, kept(REMEMBERED))
        self._fixes = node.publisher(INPUTS["fix"], topics.ALERT_FIX, kept(REMEMBERED))
        self._images = node.publisher(COMPRESSED_IMAGE, topics.ALERT_IMAGE, kept(5 * SHOWN))
        self._board = node.publisher(NOTE, topics.BOARD, kept(1))
        self._replies = node.publisher(NOTE, topics.REPLIES, kept(10))
        self._requests = node.publisher(NOTE, topics.CROP_REQUESTS, RESULT_QOS)
        node.listen(NOTE, topics.CROPS, self._take_crop, CROP_QOS)
        node.listen(NOTE, topics.ANSWER, self._answer, RESULT_QOS)
        node.every(0.5, self._publish_board)
        self._views, self._answers = Views(), OperatorCommands(watch, Views(), "", bool(gallery))
        self._saver = ThreadPoolExecutor(1)  # a large gallery must not hold frames up
        self.journal: Journal | None = None

    def begin(self, run: int) -> None:
        """Note the detector's run before a frame of it is judged."""
        if self.journal is None:
            self.journal = Journal(run)
            self._answers = OperatorCommands(
                self._watch, self._views, self.journal.flight, bool(self._gallery)
            )
            if self.journal.resumed:
                self._resume(self.journal)
        elif self.journal.run != run:
            self.journal.follow(run)

    def _resume(self, journal: Journal) -> None:
        skipped = _IDS_A_SECOND * (1 + int(time.monotonic() - journal.started))
        self._watch.tracker.last_id = self._watch.classifier.last_group = skipped
        close_ups: dict[int, bytes] = {}
        for record in journal.read():
            if "alert" in record:
                self._watch.alerts.remember(Alert(**record["alert"]))
            elif "crop" in record:
                crop = Crop.read(record["crop"])
                self._views.add(crop.track, Sighting(*record["sighting"]), crop.patch)
                close_ups.setdefault(crop.track, crop.close_up)
                keep_latest(close_ups, REMEMBERED)
        for alert in self._watch.alerts.by_track.values():
            self._publish(alert)
            if alert.track in close_ups:
                self._images.publish(messages.to_alert_image(TYPES, alert, close_ups[alert.track]))
        self._log.info(
            f"Took the flight up again, with {len(self._watch.alerts.by_track)} alert(s)"
        )

    def take(self, scene: Scene, frame_id: str) -> None:
        """Send out a frame's alerts, and ask for the pictures that are missing."""
        for alert in scene.alerts:
            alert.frame_id, alert.raised = frame_id, time.monotonic()
            self._write({"alert": asdict(alert)})
            self._publish(alert)
        found = scene.objects
        if wanted := self._views.wanted(found, scene.alerted, self._watch.clock.now):
            request = Request(found.frame.run, found.frame.sequence, wanted)
            self._requests.publish(to_note(TYPES, request._asdict()))

    def _write(self, record: dict[str, Any]) -> None:
        if self.journal:
            self.journal.write(record)

    def _publish(self, alert: Alert) -> None:
        self._alerts.publish(messages.to_alert(TYPES, alert.frame_id, alert))
        if fix := messages.to_alert_fix(TYPES, alert):
            self._fixes.publish(fix)

    def _take_crop(self, message: Any) -> None:
        crop = Crop.read(from_note(message))
        alert = self._watch.alerts.by_track.get(crop.track)
        if alert and (sighting := self._views.asked(crop.track, crop.sequence)):
            first = crop.track not in self._views.by_track
            if first:
                self._images.publish(messages.to_alert_image(TYPES, alert, crop.close_up))
            self._views.add(crop.track, sighting, crop.patch)
            if (first or self._gallery) and not self._watch.misfit:  # a flood would fill the disk
                self._write({"crop": crop.record(), "sighting": sighting})

    def _publish_board(self) -> None:
        now = time.monotonic()
        aged = [(alert, now - alert.raised) for alert in self._watch.alerts.by_track.values()]
        names = self._watch.classifier.labels[:_NAMES_OFFERED] if self._gallery else []
        self._board.publish(to_note(TYPES, Board.of(aged, names).record()))

    def _answer(self, message: Any) -> None:
        try:
            text, changed, taught = self._answers(message.data)
        except UserError as error:
            self._reply(f"refused: {error}")
            return
        for alert in changed:
            self._write({"alert": asdict(alert)})
        if taught and self._gallery:
            gallery, clip = self._watch.classifier.gallery, self._answers.clip
            saving = self._saver.submit(save_named, gallery, clip, self._gallery)
            saving.add_done_callback(lambda done: self._reply(f"{text}; {_saved(done)}"))
        else:
            self._reply(text)

    def _reply(self, text: str) -> None:
        self._log.info(f"Answer: {text}")
        self._replies.publish(TYPES[NOTE](data=text))

    def close(self) -> None:
        """Wait until the gallery is saved."""
        self._saver.shutdown()


def _saved(saving: Future[None]) -> str:
    error = saving.exception()
    return f"not saved, so it lasts only until a restart: {error}" if error else "saved"
