"""The message types of bags, without ROS."""

from __future__ import annotations

from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uav_detector.messages.vision import DEFINITIONS


class BagTypes:
    """The standard messages and vision_msgs. Humble's bags hold no definitions of their own."""

    def __init__(self) -> None:
        self.store = get_typestore(Stores.ROS2_JAZZY)
        for name, text in DEFINITIONS.items():
            self.store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))

    def __getitem__(self, name: str) -> Any:
        return self.store.types[name]

    def octets(self, data: bytes) -> np.ndarray:
        """See `Types.octets`."""
        return np.frombuffer(data, np.uint8)
