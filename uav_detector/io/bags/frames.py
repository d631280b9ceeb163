"""A bag's camera frames, each with the position inputs that go with it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from uav_detector.core.clock import SECOND
from uav_detector.core.errors import BadFrameError
from uav_detector.core.frame import Frame
from uav_detector.io.bags.files import Record
from uav_detector.io.bags.reader import Bag
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.images import decode_image
from uav_detector.messages.inputs import position_topics
from uav_detector.messages.notes import NOTE, from_note

# A frame waits this long for the poses that follow it, as it does behind the engine in flight.
_LOOKAHEAD, _MOST_WAITING = SECOND // 4, 16


def recorded_configuration(bag: Bag) -> dict[str, Any]:
    """Return the classifier's `parameters`, `inputs` and `sha256` as a recorded flight began."""
    topic = bag.named(topics.CONFIGURATION, NOTE)
    notes = map(from_note, bag.messages(topic) if topic else ())
    first = next((note for note in notes if note.get("node") == "classifier_node"), {})
    return {"parameters": {}, "inputs": {}, "sha256": {}, **first}


def chosen_inputs(
    bag: Bag, camera: str, given: Mapping[str, str | None], flown: Mapping[str, str]
) -> dict[str, str]:
    """Return each position input's topic: as given, else as in flight, else beside the camera."""
    recorded = {name: topic for name, topic in flown.items() if topic in bag.types}
    wanted = {**recorded, **{name: topic for name, topic in given.items() if topic}}
    return position_topics(bag.types, camera, wanted)


def bag_frames(bag: Bag, camera: str, inputs: Mapping[str, str]) -> Iterator[Frame]:
    """Yield every frame. `inputs` names the topics whose messages go into `Frame.readings`."""
    names = {topic: name for name, topic in inputs.items()}
    waiting: deque[tuple[int, Record]] = deque()
    readings: list[tuple[str, Any]] = []
    count = 0

    def release() -> Frame:
        frame = _frame(*waiting.popleft())._replace(readings=tuple(readings))
        readings.clear()
        return frame

    for record in bag.records([camera, *names]):
        while waiting and (
            len(waiting) > _MOST_WAITING or record.time - waiting[0][1].time > _LOOKAHEAD
        ):
            yield release()
        if record.topic == camera:
            waiting.append((count, record))
            count += 1
        else:
            with suppress(BadFrameError):  # without it, the frame gets no position
                readings.append((names[record.topic], record.decode()))
    while waiting:
        yield release()


def _frame(index: int, record: Record) -> Frame:
    try:
        message = record.decode()
    except BadFrameError:
        return Frame(index, record.time, record.decode)
    load = partial(decode_image, message)
    return Frame(index, stamp_of(message), load, frame_id=message.header.frame_id)
