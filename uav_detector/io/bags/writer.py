"""Writing a ROS 2 bag, without ROS."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer

from uav_detector.core.errors import UserError
from uav_detector.io.bags.types import BagTypes


class BagWriter:
    """A context manager over a new MCAP bag. It never overwrites one."""

    def __init__(self, path: Path) -> None:
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} exists already; remove it or choose another name")
        self.types = BagTypes()
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> BagWriter:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def write(self, topic: str, nanoseconds: int, message: Any) -> None:
        """Write a message made from `types`."""
        data = self.types.store.serialize_cdr(message, message.__msgtype__)
        self.write_serialised(topic, message.__msgtype__, nanoseconds, bytes(data))

    def write_serialised(self, topic: str, msgtype: str, nanoseconds: int, data: bytes) -> None:
        """Write a message as it came off the wire."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, msgtype, typestore=self.types.store
            )
        self._writer.write(self._connections[topic], nanoseconds, data)
