"""Small records as JSON in a `std_msgs/String`, which any machine reads."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from uav_detector.core.errors import BadFrameError
from uav_detector.messages.common import Types

NOTE = "std_msgs/msg/String"


def to_note(types: Types, record: Mapping[str, Any]) -> Any:
    """Fill the message."""
    return types[NOTE](data=json.dumps(record, separators=(",", ":")))


def from_note(message: Any) -> dict[str, Any]:
    """Read a message from `to_note`."""
    try:
        return {**json.loads(message.data)}
    except (ValueError, TypeError, RecursionError) as error:
        raise BadFrameError("it is not a JSON object; check the topic's publisher") from error
