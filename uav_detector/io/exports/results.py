"""The files that `detect` leaves. Each is whole, or as it was before."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.core.frame import Frame
from uav_detector.core.storage import replacing
from uav_detector.frame_result import FrameResult
from uav_detector.geolocation.footprints import Footprint
from uav_detector.io.exports.folders import ALERTS, INDEX, VIDEO
from uav_detector.io.exports.records import alert_feature, record_line
from uav_detector.io.exports.survey import FOOTPRINTS, footprint_line
from uav_detector.io.media.pictures import writable_name, write_picture
from uav_detector.io.media.video import video_writer
from uav_detector.messages import alerts, topics
from uav_detector.messages.common import header
from uav_detector.messages.detection_array import Labelled, to_detection_array
from uav_detector.visualization.annotate import annotate
from uav_detector.visualization.close_up import close_up
from uav_detector.visualization.overview import overview


class Results:
    """Made by `writing_results`. Stills have no `rate`."""

    def __init__(
        self, stack: ExitStack, folder: Path, rate: float | None, bag: Path | None
    ) -> None:
        self._stack, self._folder, self._bag = stack, folder, None
        if bag:
            from uav_detector.io.bags.writer import BagWriter

            self._bag = stack.enter_context(BagWriter(bag))
        self._lines = self._open(INDEX)
        self._footprints: TextIO | None = None
        video = folder / VIDEO
        self._add_to_video = stack.enter_context(video_writer(video, rate)) if rate else None
        self.alerts: list[tuple[str | int, Alert, dict[str, object]]] = []  # with its pictures

    def _open(self, name: str) -> TextIO:
        scratch = self._stack.enter_context(replacing(self._folder / name))
        return self._stack.enter_context(scratch.open("w"))

    def _save(self, name: str, jpeg: bytes) -> str:
        with replacing(self._folder / name) as scratch:
            scratch.write_bytes(jpeg)
        return name

    def add_footprint(self, footprint: Footprint | None) -> None:
        """Write one, if there is one."""
        if footprint:
            self._footprints = self._footprints or self._open(FOOTPRINTS)
            print(footprint_line(footprint), file=self._footprints)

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
        if result.alerts:
            whole = self._save(f"alert_frames/{result.alerts[0].track}.jpg", overview(image))
            shared = {"frame_picture": whole, "frame_size": found.frame.size_wh}
            for alert, jpeg in zip(result.alerts, jpegs):
                picture = self._save(f"alerts/{alert.track}.jpg", jpeg)
                self.alerts.append((frame.name, alert, {"picture": picture, **shared}))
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
        features = [alert_feature(name, alert, **more) for name, alert, more in results.alerts]
        collection = {"type": "FeatureCollection", "features": features}
        with replacing(folder / ALERTS) as scratch:
            scratch.write_text(json.dumps(collection, indent=1) + "\n")
