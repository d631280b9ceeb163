"""Reading ROS 1 and ROS 2 bags, without ROS."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader

from uav_detector.data.bag_types import BagTypes
from uav_detector.data.labelled import LabelledFrame, from_visibility
from uav_detector.errors import UserError
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY, from_detection_array
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE, decode_image

TRUTH_TOPIC = "/truth"


class Bag:
    """A bag's topics and messages. It is open only while it is being read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._types = BagTypes()
        with self._open() as reader:
            self.topics = reader.topics
            self.seconds = reader.duration / 1e9

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            reader = AnyReader([self.path], default_typestore=self._types.store)
            # The reader goes by suffix, but a folder is a ROS 2 bag even if named `flight.bag`.
            if self.path.is_dir():
                reader.is2, reader.readers = True, [Reader(self.path)]
            reader.open()
            with closing(reader):
                yield reader
        except Exception as error:  # each storage and decompressor has errors of its own
            raise UserError(
                f"{self.path} is not a readable bag ({error}); restore it or try `ros2 bag reindex`"
            ) from error

    def messages(self, topic: str) -> Iterator[Any]:
        """Yield a topic's messages in the order recorded."""
        with self._open() as reader:
            connections = [c for c in reader.connections if c.topic == topic]
            for connection, _, data in reader.messages(connections) if connections else ():
                yield reader.deserialize(data, connection.msgtype)

    def camera_topic(self, wanted: str | None) -> str:
        """Return the camera topic asked for, or the only one."""
        cameras = self._of_type({IMAGE, COMPRESSED_IMAGE})
        matches = [t for t in cameras if wanted is None or t.lstrip("/") == wanted.lstrip("/")]
        if len(matches) == 1:
            return matches[0]
        if cameras:
            problem = f"no camera topic {wanted}" if wanted else "several camera topics"
            raise UserError(f"{self.path} has {problem}; give --topic, one of {', '.join(cameras)}")
        raise UserError(
            f"{self.path} has no camera topic, only {', '.join(self.topics) or 'nothing'}; "
            "record an Image or CompressedImage topic"
        )

    def labelled_frames(self, topic: str | None) -> Iterator[LabelledFrame]:
        """Yield the camera's frames that have truth under their stamp."""
        if TRUTH_TOPIC not in self._of_type({DETECTION_ARRAY}):
            raise UserError(
                f"{self.path} has no Detection2DArray on {TRUTH_TOPIC}; "
                "give a labelled data set or a bag from `uav-detector simulate`"
            )
        truths = {stamp_of(m): from_detection_array(m) for m in self.messages(TRUTH_TOPIC)}
        for message in self.messages(self.camera_topic(topic)):
            if (truth := truths.get(stamp_of(message))) is not None:
                load = partial(decode_image, message)
                yield from_visibility(self.path.resolve().name, load, *truth[:4])

    def _of_type(self, msgtypes: Collection[str]) -> list[str]:
        return sorted(name for name, info in self.topics.items() if info.msgtype in msgtypes)
