"""The files that `detect` leaves. Each is whole, or as it was before."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.core.frame import Frame
from uav_detector.core.storage import replacing
from uav_detector.frame_result import FrameResult
from uav_detector.io.exports.records import alert_feature, record_line
from uav_detector.io.media.pictures import writable_name, write_picture
from uav_detector.io.media.video import video_writer
from uav_detector.messages import alerts, topics
from uav_detector.messages.common import header
from uav_detector.messages.detection_array import Labelled, to_detection_array
from uav_detector.visualization.annotate import annotate
from uav_detector.visualization.close_up import close_up


class Results:
    """Made by `writing_results`. Stills have no `rate`."""

    def __init__(
        self, stack: ExitStack, folder: Path, rate: float | None, bag: Path | None
    ) -> None:
        self._folder, self._bag = folder, None
        if bag:
            from uav_detector.io.bags.writer import BagWriter

            self._bag = stack.enter_context(BagWriter(bag))
        scratch = stack.enter_context(replacing(folder / "detections.jsonl"))
        self._lines = stack.enter_context(scratch.open("w"))
        video = folder / "annotated.mp4"
        self._add_to_video = stack.enter_context(video_writer(video, rate)) if rate else None
        self.alerts: list[tuple[str | int, Alert, str]] = []  # with its frame and its close-up

    def add(self, frame: Frame, image: np.ndarray, result: FrameResult) -> None:
        """Write one frame's results."""
        found = result.detections
        print(record_line(frame, found, result.camera_pose), file=self._lines)
        drawn = annotate(image, found.boxes, found.labels, found.tracks, result.alerted)
        if self._add_to_video:
            self._add_to_video(drawn)
        else:
            write_picture(self._folder / "annotated" / writable_name(str(frame.name)), drawn)
        jpegs = [close_up(image, np.array(alert.box)) for alert in result.alerts]
        for alert, jpeg in zip(result.alerts, jpegs):
            picture = f"alerts/{alert.track}.jpg"
            with replacing(self._folder / picture) as scratch:
                scratch.write_bytes(jpeg)
            self.alerts.append((frame.name, alert, picture))
        self._record(frame, result, jpegs)

    def _record(self, frame: Frame, result: FrameResult, jpegs: list[bytes]) -> None:
        if self._bag is None:
            return
        types, stamp = self._bag.types, frame.stamp or 0
        stamped = header(
            types, stamp, frame.frame_id if frame.stamp is not None else str(frame.name)
        )
        messages = [
            (topics.DETECTIONS, to_detection_array(types, stamped, Labelled.of(result.detections)))
        ]
        for alert, jpeg in zip(result.alerts, jpegs):
            messages += [
                (topics.ALERTS, alerts.to_alert(types, frame.frame_id, alert)),
                (topics.ALERT_IMAGE, alerts.to_alert_image(types, alert, jpeg)),
                (topics.ALERT_FIX, alerts.to_alert_fix(types, alert)),
            ]
        for name, message in messages:
            if message is not None:
                self._bag.write(f"/{topics.NAMESPACE}/{name}", stamp, message)


@contextmanager
def writing_results(folder: Path, rate: float | None, bag: Path | None) -> Iterator[Results]:
    """Yield the writer; its files take their places if the block succeeds."""
    with ExitStack() as stack:
        results = Results(stack, folder, rate, bag)
        yield results
        features = [alert_feature(*raised) for raised in results.alerts]
        collection = {"type": "FeatureCollection", "features": features}
        with replacing(folder / "alerts.geojson") as scratch:
            scratch.write_text(json.dumps(collection, indent=1) + "\n")
