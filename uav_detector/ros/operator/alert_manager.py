"""Alerts on their way to the operator, and commands on their way back."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from uav_detector.alerting.commands import OperatorCommands
from uav_detector.alerting.views import Views
from uav_detector.analyser import Analyser
from uav_detector.core.storage import user_folder
from uav_detector.frame_result import FrameResult
from uav_detector.messages import topics
from uav_detector.messages.crops import Crop, Request
from uav_detector.messages.notes import NOTE, from_note, to_note
from uav_detector.messages.operator import Board
from uav_detector.recognition.loading import save_named, with_named
from uav_detector.ros.operator.outbox import Outbox
from uav_detector.ros.stage_node import CROP_QOS, RESULT_QOS, StageNode, kept
from uav_detector.ros.types import TYPES

_NAMES_OFFERED = 30


class AlertManager:
    """With `naming`, names go into the user's `gallery`, or else into a new one for this flight."""

    def __init__(
        self, node: StageNode, analyser: Analyser, naming: bool, gallery: Path | None
    ) -> None:
        self._analyser, self._store, self._naming = analyser, analyser.store, naming
        self._reply, self._views, classifier = node.reply, Views(), analyser.classifier
        self.outbox = Outbox(node, analyser, self._views)
        flight = self.outbox.flight
        self._commands = OperatorCommands(self._store, classifier, self._views, flight, naming)
        self._gallery = gallery or user_folder("data") / f"named-{flight}.gallery"
        self._saved = "saved" if gallery else f"saved; gallery:={self._gallery} uses it again"
        if naming and not gallery and self._gallery.exists():
            classifier.use(with_named(classifier.gallery, self._gallery))
        self._saver = ThreadPoolExecutor(1)  # a large gallery must not hold frames up
        self._board = node.publisher(NOTE, topics.BOARD, kept(1))
        self._requests = node.publisher(NOTE, topics.CROP_REQUESTS, RESULT_QOS)
        node.listen(NOTE, topics.CROPS, self._take_crop, CROP_QOS)
        node.every(0.5, self._publish_board)
        self._publish_board()

    def take(self, result: FrameResult) -> None:
        """Store what a frame has raised, and ask for its embeddings and its alerts' pictures."""
        found, analyser = result.detections, self._analyser
        wanted = self._views.wanted(found, result.alerted, analyser.tracks, analyser.clock.now)
        embed = result.request.boxes if result.request else {}
        request = Request(found.frame.run, found.frame.sequence, wanted, embed)
        self._requests.publish(to_note(TYPES, request._asdict()))
        self.outbox.flush()

    def _take_crop(self, message: Any) -> None:
        crop = Crop.read(from_note(message))
        alert = self._store.by_track.get(crop.track)
        if alert and (sighting := self._views.asked(crop.track, crop.sequence)):
            held = len(self._views.by_track.get(crop.track, ()))
            self._views.add(crop.track, sighting, crop.patch)
            if self._naming:
                self.outbox.add_view(held, crop, sighting)
            if not held:
                self.outbox.add_close_up(alert, crop.close_up)

    def _publish_board(self) -> None:
        waiting, names = self.outbox.waiting, self._analyser.classifier.labels[:_NAMES_OFFERED]
        alerts = (alert for alert in self._store.by_track.values() if alert.track not in waiting)
        board = Board.of(alerts, time.monotonic(), names * self._naming)
        board = board._replace(raised=self._store.count - len(waiting))
        self._board.publish(to_note(TYPES, board.record()))

    def answer(self, command: str) -> None:
        """Carry a command out and reply, or refuse it with a `UserError`."""
        text, _, taught = self._commands(command)
        self.outbox.flush()
        if not taught:
            self._reply(text)
            return

        def reply(saving: Future[None]) -> None:
            error = saving.exception()
            failure = f"not saved, so it lasts only until a restart: {error}"
            self._reply(f"{text}; {failure if error else self._saved}")

        gallery, clip = self._analyser.classifier.gallery, self._commands.clip
        self._saver.submit(save_named, gallery, clip, self._gallery).add_done_callback(reply)

    def close(self) -> None:
        """Wait until the gallery and the alerts are saved."""
        self._saver.shutdown()
        self.outbox.close()
