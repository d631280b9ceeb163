"""Alerts on their way to the operator, and commands on their way back."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from uav_detector.alerting.commands import OperatorCommands
from uav_detector.alerting.journal import Journal, stored_alert
from uav_detector.alerting.store import REMEMBERED
from uav_detector.alerting.views import Sighting, Views
from uav_detector.analyser import Analyser
from uav_detector.core.errors import UserError
from uav_detector.core.latest import keep_latest
from uav_detector.frame_result import FrameResult
from uav_detector.messages import topics
from uav_detector.messages.crops import Crop, Request
from uav_detector.messages.notes import NOTE, from_note, to_note
from uav_detector.messages.operator import Board
from uav_detector.recognition.loading import save_named
from uav_detector.ros.operator.alert_topics import AlertTopics
from uav_detector.ros.stage_node import CROP_QOS, RESULT_QOS, StageNode, kept
from uav_detector.ros.types import TYPES

_IDS_A_SECOND = 10_000  # more than any flight uses, so a restart can skip all that may have been
_NAMES_OFFERED = 30


class AlertManager:
    """With a `gallery` to save into, the operator may name alerts."""

    def __init__(self, node: StageNode, analyser: Analyser, gallery: Path | None) -> None:
        self._analyser, self._store, self._gallery = analyser, analyser.store, gallery
        self._log, self._topics = node.get_logger(), AlertTopics(node)
        self._store.sinks.append(self._topics)
        self._board = node.publisher(NOTE, topics.BOARD, kept(1))
        self._replies = node.publisher(NOTE, topics.REPLIES, kept(10))
        self._requests = node.publisher(NOTE, topics.CROP_REQUESTS, RESULT_QOS)
        node.listen(NOTE, topics.CROPS, self._take_crop, CROP_QOS)
        node.listen(NOTE, topics.ANSWER, self._answer, RESULT_QOS)
        node.every(0.5, self._publish_board)
        self._views = Views()
        self._commands = self._commands_for("")
        self._saver = ThreadPoolExecutor(1)  # a large gallery must not hold frames up
        self.journal: Journal | None = None

    def _commands_for(self, flight: str) -> OperatorCommands:
        classifier, naming = self._analyser.classifier, bool(self._gallery)
        return OperatorCommands(self._store, classifier, self._views, flight, naming)

    def begin(self, run: int) -> None:
        """Note the detector's run before a frame of it is classified."""
        if self.journal is None:
            self.journal = Journal(run)
            self._store.sinks.insert(0, self.journal)  # on disk before it is published
            self._commands = self._commands_for(self.journal.flight)
            if self.journal.resumed:
                self._resume(self.journal)
        elif self.journal.run != run:
            self.journal.follow(run)

    def _resume(self, journal: Journal) -> None:
        skipped = _IDS_A_SECOND * (1 + int(time.monotonic() - journal.started))
        self._analyser.tracks.last_id = self._analyser.clusters.last_number = skipped
        close_ups: dict[int, bytes] = {}
        for record in journal.read():
            if "alert" in record:
                self._store.remember(stored_alert(record["alert"]))
            elif "crop" in record:
                crop = Crop.read(record["crop"])
                self._views.add(crop.track, Sighting(*record["sighting"]), crop.patch)
                close_ups.setdefault(crop.track, crop.close_up)
                keep_latest(close_ups, REMEMBERED)
        for alert in self._store.by_track.values():
            self._topics.send(alert, new=True)
            if alert.track in close_ups:
                self._topics.send_close_up(alert, close_ups[alert.track])
        self._log.info(f"Took the flight up again, with {len(self._store.by_track)} alert(s)")

    def request_crops(self, result: FrameResult) -> None:
        """Ask the detector for the frame's embeddings, and for pictures that alerts lack."""
        found, analyser = result.detections, self._analyser
        wanted = self._views.wanted(found, result.alerted, analyser.tracks, analyser.clock.now)
        embed = result.request.boxes if result.request else {}
        request = Request(found.frame.run, found.frame.sequence, wanted, embed)
        self._requests.publish(to_note(TYPES, request._asdict()))

    def _take_crop(self, message: Any) -> None:
        crop = Crop.read(from_note(message))
        alert = self._store.by_track.get(crop.track)
        if alert and (sighting := self._views.asked(crop.track, crop.sequence)):
            first = crop.track not in self._views.by_track
            if first:
                self._topics.send_close_up(alert, crop.close_up)
            self._views.add(crop.track, sighting, crop.patch)
            flood = self._analyser.gallery_fit.misfit  # its pictures would fill the disk
            if self.journal and (first or self._gallery) and not flood:
                self.journal.write({"crop": crop.record(), "sighting": sighting})

    def _publish_board(self) -> None:
        names = self._analyser.classifier.labels[:_NAMES_OFFERED] if self._gallery else []
        board = Board.of(self._store.by_track.values(), time.monotonic(), names)
        self._board.publish(to_note(TYPES, board.record()))

    def _answer(self, message: Any) -> None:
        try:
            text, _, taught = self._commands(message.data)
        except UserError as error:
            self._reply(f"refused: {error}")
            return
        if taught and self._gallery:
            gallery, clip = self._analyser.classifier.gallery, self._commands.clip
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
