"""The message types of bags, without ROS."""

from __future__ import annotations

from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uav_detector.messages.images import FFMPEG_PACKET, FOXGLOVE_VIDEO
from uav_detector.messages.vision import DEFINITIONS

_VIDEO_FIELDS = {
    FOXGLOVE_VIDEO: "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, "
    "string format",
    FFMPEG_PACKET: "std_msgs/Header header, int32 width, int32 height, string encoding, "
    "uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
}


class BagTypes:
    """The standard messages, vision_msgs and video. Humble's bags hold no definitions."""

    def __init__(self) -> None:
        self.store = get_typestore(Stores.ROS2_JAZZY)
        for name, text in DEFINITIONS.items():
            self.store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
        for name, fields in _VIDEO_FIELDS.items():
            self.store.register(get_types_from_msg(fields.replace(", ", "\n"), name))

    def __getitem__(self, name: str) -> Any:
        return self.store.types[name]

    def octets(self, data: bytes) -> np.ndarray:
        """See `Types.octets`."""
        return np.frombuffer(data, np.uint8)
