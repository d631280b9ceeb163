"""A flight from the bag that the drone recorded. Nothing is detected again."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.settings import AlertSettings
from uav_detector.core import frames
from uav_detector.core.clock import Clock
from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.frame import Frame
from uav_detector.core.shipped import model_path, shipped_file
from uav_detector.core.storage import sha256
from uav_detector.detection.fitting import Fitting
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.geolocation.footprints import Footprint, Survey
from uav_detector.geolocation.pose_buffer import PoseBuffer
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.io.bags.alerts import recorded_alerts
from uav_detector.io.bags.faults import recorded_faults
from uav_detector.io.bags.frames import bag_frames, located_frames, recorded_configuration
from uav_detector.io.bags.reader import Bag
from uav_detector.io.exports.records import alert_feature
from uav_detector.io.exports.survey import Summary
from uav_detector.messages import topics
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE, decode_compressed
from uav_detector.messages.navigation import feed_frame
from uav_detector.recognition.loading import model_info
from uav_detector.report.flight import Entry, Flight, Overview, check_count
from uav_detector.visualization.overview import overview, width_for

_TRIED = 50  # frames, for one that tells the camera's size
_DECIDING = ("alert_on", "alert_classes", "alert_seconds", "alert_score", "tracking")
_MOST_FAULTS = 3
_UNSEEN = 1e-6  # a scale at which no person is large enough


def read_bag(
    path: Path,
    model: str,
    inputs: Mapping[str, str | None],
    ground: GroundSettings,
    given: Collection[str],
) -> Flight:
    """Read a recording.

    Args:
        path: The bag.
        model: The model that flew, where that is not a shipped one.
        inputs: The topics of position inputs, in place of those that flew.
        ground: For the footprints. They follow the flight's own settings, but for those `given`.
        given: The names of the settings that the user chose.

    """
    bag = Bag(path)
    processed = bag.named(topics.DETECTIONS, DETECTION_ARRAY)
    if not (processed or bag.named(topics.ALERTS, DETECTION_ARRAY)):
        raise UserError(
            f"{path} has no recorded detections or alerts; "
            f"run `uav-detector detect {path} -o DIR`, and report on DIR"
        )
    raised, close_ups = recorded_alerts(bag)
    check_count(len(raised), path)
    alerts = [Entry.of(alert_feature(None, a))._replace(state=a.state, name=a.name) for a in raised]
    detector, classifier = recorded_configuration(bag, "detector_node"), recorded_configuration(bag)
    parameters = {**classifier["parameters"], **detector["parameters"]}
    camera = _camera(bag, detector["inputs"].get(topics.IMAGE))
    flown = _model(model, classifier["sha256"].get("model"))

    survey = Survey(parameters.get("alert_seconds", AlertSettings.alert_seconds))
    footprints: list[Footprint] = []
    notes: list[str] = []
    if processed and bag.topics[processed].msgcount:
        located = located_frames(bag, camera or processed, inputs, processed)
        size = _frame_size(bag, camera) if camera else None
        fitting = _fitting(flown, parameters) if flown else None
        footprints, notes = _footprints(located, survey, size, fitting, ground, given)
    else:
        notes.append("The bag has no detections, so it does not tell which frames were searched.")
    # A camera that has frozen still gives frames, whose ground counts as searched.
    notes += [
        f"For about {seconds} s of the flight a node reported an error: {fault}."
        for fault, seconds in recorded_faults(bag).most_common(_MOST_FAULTS)
    ]
    overviews = _overviews(bag, camera, raised) if camera and raised else {}
    summary = Summary.of(path, flown or Path(), parameters, survey, bag.losses)
    return Flight(summary.source, summary, alerts, close_ups, overviews, footprints, notes)


def _camera(bag: Bag, heard: str | None) -> str | None:
    """Return the topic of the frames that the detector got, if they were recorded."""
    for topic in (bag.named(topics.CAMERA_COPY, COMPRESSED_IMAGE), heard):
        if topic in bag.types:
            return topic
    with suppress(UserError):
        return bag.camera_topic(None)
    return None


def _model(given: str, digest: str | None) -> Path | None:
    """Return the model that flew, which a bag knows by its hash."""
    if not given:
        shipped = sorted(shipped_file("models").glob("*.onnx"))
        return next((file for file in shipped if digest and sha256(file) == digest), None)
    if digest and sha256(model_path(given)) != digest:
        raise UserError(f"{given} is not the model that flew; give that one, or leave out --model")
    return model_path(given)


def _fitting(model: Path, parameters: Mapping[str, Any]) -> Fitting:
    detector = {name: parameters[name] for name in ("long_side", "tiles") if name in parameters}
    return Fitting(model_info(ModelSettings(model=str(model))), DetectorSettings(**detector))


def _frame_size(bag: Bag, camera: str) -> tuple[int, int] | None:
    for frame in islice(bag_frames(bag, camera, {}), _TRIED):
        with suppress(BadFrameError):
            return frames.size_of(frame.load())
    return None


def _footprints(
    located: Iterable[Frame],
    survey: Survey,
    size_wh: tuple[int, int] | None,
    fitting: Fitting | None,
    ground: GroundSettings,
    given: Collection[str],
) -> tuple[list[Footprint], list[str]]:
    """Return them, and what limits them."""
    poses, clock = PoseBuffer(ground), Clock()
    footprints: list[Footprint] = []
    flown: Mapping[str, Any] = {}
    changed: set[str] = set()
    for frame in located:
        feed_frame(poses, frame, ground, given)
        if frame.flown and frame.flown is not flown:
            changed |= (
                {name for name in _DECIDING if flown.get(name) != frame.flown.get(name)}
                if flown
                else set()
            )
            flown = frame.flown
        if survey.is_due(clock.advance(frame.stamp or 0)):
            size = size_wh or (poses.camera_model.size_wh if poses.camera_model else (0, 0))
            size = size if min(size) > 0 else (1, 1)  # an empty camera_info gives no pose anyway
            pose = poses.camera_pose(frame.stamp, size)
            # Without the model the path and the view are known, but nothing counts as searched.
            scale = fitting.layout(size, fitting.input_size(size)).scale if fitting else _UNSEEN
            footprints += filter(None, [survey.take(pose, scale)])
    notes = [
        f"{name} was changed in flight, so not all of the area was searched alike."
        for name in sorted(changed)
    ]
    if footprints and not fitting:
        notes.append(
            "No ground is counted as searched, as that depends on the model, and the bag does not "
            "name a shipped one. Give the model that flew as --model."
        )
    if footprints and flown.get("terrain") and not ground.terrain:
        notes.append(
            "The flight used an elevation file, but the searched area is drawn on flat ground. "
            "Give that file as --terrain."
        )
    return footprints, notes


def _overviews(bag: Bag, camera: str, alerts: list[Alert]) -> dict[int, Overview]:
    wanted = {alert.stamp for alert in alerts}
    width, by_stamp = width_for(len(wanted)), {}
    for frame in bag_frames(bag, camera, {}):
        if frame.stamp in wanted and frame.stamp:
            with suppress(BadFrameError):
                image = frame.load()
                jpeg = np.frombuffer(overview(image, width), np.uint8)
                by_stamp[frame.stamp] = Overview(
                    frames.size_of(image), partial(decode_compressed, jpeg)
                )
                wanted.remove(frame.stamp)
            if not wanted:
                break
    return {alert.track: by_stamp[alert.stamp] for alert in alerts if alert.stamp in by_stamp}
