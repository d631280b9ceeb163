"""A bag's camera frames, each with the position inputs that go with it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any

from uav_detector.core.clock import SECOND
from uav_detector.core.errors import BadFrameError
from uav_detector.core.frame import NOT_FLOWN, Frame
from uav_detector.io.bags.camera import CameraTopic
from uav_detector.io.bags.clocks import CAMERA, Clocks
from uav_detector.io.bags.reader import Bag
from uav_detector.io.bags.records import Record
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.inputs import candidates, position_topics
from uav_detector.messages.navigation import INPUTS, POSES, TELEMETRY
from uav_detector.messages.notes import NOTE, from_note

# A frame waits this long for the poses that follow it, as it does behind the engine in flight.
_LOOKAHEAD, _MOST_WAITING = SECOND // 4, 16
_CLASSIFIER = "classifier_node"


def recorded_configuration(bag: Bag, node: str = _CLASSIFIER) -> dict[str, Any]:
    """Return a node's `parameters`, `inputs` and `sha256` as a bag or a split began."""
    return {"parameters": {}, "inputs": {}, "sha256": {}, **(_first_configuration(bag, node) or {})}


def _first_configuration(bag: Bag, node: str = _CLASSIFIER) -> dict[str, Any] | None:
    # It is latched, so it is only in the split in which it was set.
    for split in bag.earlier:
        if notes := list(_configurations(split, node)):
            return notes[-1]
    return next(_configurations(bag, node), None)


def _configurations(bag: Bag, node: str) -> Iterator[dict[str, Any]]:
    topic = bag.named(topics.CONFIGURATION, NOTE)
    return filter(None, (_configuration(r, node) for r in bag.records([topic] if topic else [])))


def _configuration(record: Record, node: str = _CLASSIFIER) -> dict[str, Any] | None:
    with suppress(BadFrameError):
        if (note := from_note(record.decode())).get("node") == node:
            return note
    return None


def located_frames(
    bag: Bag, camera: str, given: Mapping[str, str | None], processed: str | None = None
) -> Iterator[Frame]:
    """Return the frames with their position inputs: as given, as in flight, or by the camera.

    With `processed`, a topic of detections, they are the frames that have a message there.
    """
    flown = _first_configuration(bag)
    # A driver may latch its calibration, and then an earlier split holds it.
    holders = dict.fromkeys(bag.types, bag)
    for split in bag.earlier:
        for topic in set(split.types) & set(split.of_type(INPUTS["camera_info"])):
            holders.setdefault(topic, split)
    offered = {topic: holder.topics[topic].msgtype for topic, holder in holders.items()}
    recorded = {
        n: topic for n, topic in (flown or {}).get("inputs", {}).items() if topic in offered
    }
    wanted = {**recorded, **{name: topic for name, topic in given.items() if topic}}
    inputs = position_topics(offered, camera, wanted)

    first: list[tuple[str, Any]] = []
    if info := inputs.get("camera_info"):
        records = holders[info].records([info])
        with suppress(BadFrameError):
            nearest = islice(records, 1) if holders[info] is bag else deque(records, 1)
            first = [("camera_info", record.decode()) for record in nearest]
    is_ours = bag.named(topics.CONFIGURATION, NOTE) or camera.endswith(f"/{topics.CAMERA_COPY}")
    parameters = flown.get("parameters", {}) if flown else None if is_ours else {}
    frames = bag_frames(bag, processed or camera, inputs, first, parameters)
    if cause := "" if "pose" in inputs else _why_no_pose(bag):
        return (frame._replace(readings=((TELEMETRY, cause),)) for frame in frames)
    return frames


def _why_no_pose(bag: Bag) -> str:
    """Say why no pose was chosen, if the bag has anything to suggest that one is expected."""
    if poses := candidates(bag.types, "pose"):
        return (
            f"no one pose is the camera's; give --pose-topic, one of {', '.join(poses)}, "
            "and --mount-pitch or --gimbal-topic if it is the body's"
        )
    if INPUTS["fix"] in bag.types.values() or bag.of_type(*POSES):
        return "the bag has no message of a pose; record a PoseStamped or an Odometry"
    return ""


def bag_frames(
    bag: Bag,
    camera: str,
    inputs: Mapping[str, str],
    latched: Sequence[tuple[str, Any]] = (),
    flown: Mapping[str, Any] | None = NOT_FLOWN,
) -> Iterator[Frame]:
    """Yield every frame.

    Args:
        bag: The bag.
        camera: Its camera's topic.
        inputs: The topics whose messages go into `Frame.readings`, by the input's name.
        latched: Readings that hold from the start.
        flown: The parameters at the start, which follow the bag's changes to them.

    """
    names = {topic: name for name, topic in inputs.items()}
    configuration = bag.named(topics.CONFIGURATION, NOTE) if inputs else None
    pictures, clocks = CameraTopic(camera, bag.topics[camera].msgtype), Clocks()
    waiting: deque[Frame] = deque()
    readings = [(name, message, 0) for name, message in latched]
    numbers = count()

    def release() -> Frame:
        frame = waiting.popleft()
        stamp, time = frame.stamp or 0, frame.pose_stamp or 0
        clocks.note(CAMERA, stamp, time)
        taken = [
            (n, m if n == "camera_info" else clocks.restamped(n, m, t)) for n, m, t in readings
        ]
        readings.clear()
        return frame._replace(
            name=next(numbers),
            readings=tuple(taken),
            pose_stamp=clocks.on_pose_clock(CAMERA, stamp, time),
        )

    for record in bag.records([camera, *names, *filter(None, [configuration])]):
        while waiting and (
            len(waiting) > _MOST_WAITING or record.time - (waiting[0].pose_stamp or 0) > _LOOKAHEAD
        ):
            yield release()
        if record.topic == camera:
            waiting.extend(frame._replace(flown=flown) for frame in pictures(record))
        elif record.topic == configuration:
            flown = (_configuration(record) or {}).get("parameters", flown)
        else:
            try:
                name, message = names[record.topic], record.decode()
            except BadFrameError as error:
                bag.report(str(error))
                continue
            if name == "camera_info" or clocks.note(name, stamp_of(message), record.time):
                readings.append((name, message, record.time))
    waiting.extend(frame._replace(flown=flown) for frame in pictures.finish())
    while waiting:
        yield release()
