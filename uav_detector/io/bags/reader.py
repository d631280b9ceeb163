"""Reading ROS 1 and ROS 2 bags, without ROS."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.io.bags import splits
from uav_detector.io.bags.files import open_file
from uav_detector.io.bags.records import BagFile, Index, Record, Topic
from uav_detector.io.bags.types import BagTypes
from uav_detector.messages import inputs
from uav_detector.messages.images import VIDEOS

_log = logging.getLogger(__name__)


class Bag:
    """A bag's topics and messages. It is open only while it is being read."""

    def __init__(self, path: Path, *, beside: Bag | None = None) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.losses: list[str] = []  # what could not be read, in words
        self._is_asked_for = beside is None  # an earlier split's losses are not this run's
        self._types: BagTypes = beside._types if beside else BagTypes()
        self._files: dict[Path, tuple[BagFile, Index]] = {}
        files, faults = splits.bag_files(path), {}
        for file in files:
            reader = open_file(file, self._types, self.report)
            try:
                self._files[file] = (reader, reader.index())
            except Exception as error:
                faults[file] = error
        if not self._files:
            raise self._unreadable(next(iter(faults.values()), "it holds no .mcap or .db3 file"))
        spans = {file: index.times for file, (_, index) in self._files.items()}
        if files[0].name.endswith(splits.ROS1):
            self._files = {file: self._files[file] for file in splits.in_order(spans)}
        for file, fault in faults.items():
            self.report(f"{file} is unreadable ({fault}); the other splits are read")
        for loss in splits.missing_splits(files):
            self.report(loss)
        for _, index in self._files.values():
            for name, (msgtype, count) in index.topics.items():
                self.topics[name] = Topic(msgtype, count + self.topics.get(name, ("", 0))[1])
        times = [time for span in spans.values() for time in span]
        self._span = (min(times), max(times)) if times else ()
        self.seconds = (max(times) - min(times)) / 1e9 if times else 0.0

    @cached_property
    def earlier(self) -> list[Bag]:
        """For one split of a recording, those before it that lie beside it, the nearest first."""
        found = [self]
        for file in splits.earlier_splits(self.path) if self.path.is_file() and self._span else ():
            with suppress(UserError):
                split, later = Bag(file, beside=self), found[-1]
                if split._span and splits.follows(file, split._span, later.path, later._span):
                    found.append(split)
        return found[1:]

    def report(self, loss: str) -> None:
        """Note, and say once, that something could not be read."""
        if loss not in self.losses and self._is_asked_for:
            self.losses.append(loss)
            _log.warning("%s", loss)

    def _unreadable(self, cause: object) -> UserError:
        remedy = (
            "try `rosbag reindex`" if self.path.name.endswith(splits.ROS1) else "check the path"
        )
        return UserError(f"{self.path} is not a readable bag ({cause}); restore it or {remedy}")

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield these topics' messages as recorded. `decode` may raise `BadFrameError`."""
        try:
            for file, index in self._files.values():
                if any(index.topics.get(topic, ("", 0))[1] for topic in topics):
                    for topic, time, decode in file.records(topics):
                        yield Record(topic, time, partial(self._decode, topic, decode))
        except Exception as error:
            raise self._unreadable(error) from error

    def _decode(self, topic: str, decode: Callable[..., Any], stamp_only: bool = False) -> Any:
        try:
            return decode(stamp_only=stamp_only)
        except Exception as error:
            raise BadFrameError(
                f"a message on {topic} is no valid {self.topics[topic].msgtype}; check {self.path}"
            ) from error

    def messages(self, topic: str) -> Iterator[Any]:
        """Yield one topic's messages in the order recorded."""
        return (record.decode() for record in self.records([topic]))

    @property
    def types(self) -> dict[str, str]:
        """The type of each topic that has messages."""
        return {name: topic.msgtype for name, topic in self.topics.items() if topic.msgcount}

    def of_type(self, *msgtypes: str) -> list[str]:
        """Return the topics of these types."""
        return sorted(name for name, info in self.topics.items() if info.msgtype in msgtypes)

    def named(self, name: str, msgtype: str) -> str | None:
        """Return the topic that one of our nodes calls `name`, in whichever namespace."""
        found = [topic for topic in self.of_type(msgtype) if f"/{topic}".endswith(f"/{name}")]
        if len(found) > 1:
            raise UserError(f"{self.path} holds several drones ({', '.join(found)}); split it")
        return found[0] if found else None

    def camera_topic(self, wanted: str | None) -> str:
        """Return the camera topic asked for, or the only one that is not our own drawing."""
        return inputs.camera_topic(self.types, wanted, self.path, "--topic", VIDEOS)
