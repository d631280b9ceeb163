"""One picture of a source, not yet decoded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from uav_detector.core.errors import BadFrameError

NOT_FLOWN: Mapping[str, Any] = MappingProxyType({})  # footage that our nodes did not record


class Frame(NamedTuple):
    """What `open_source` yields, and a `Pipeline` takes.

    Attributes:
        name: A file's name within its folder, or the index in a video or bag.
        stamp: Nanoseconds; None for a still.
        load: Returns the picture in BGR. Its `BadFrameError` leaves the other frames readable.
        readings: The position inputs since the frame before, by name.
        frame_id: The camera's.
        flown: The parameters that a bag was recorded with, which say how its camera was mounted.
            None where they are lost.
        pose_stamp: The frame's time on the pose's clock, where the camera has another.

    Example:
        >>> next(iter(open_source("flight.mp4"))).load().shape
        (720, 1280, 3)

    """

    name: str | int
    stamp: int | None
    load: Callable[[], np.ndarray]
    readings: tuple[tuple[str, Any], ...] = ()
    frame_id: str = "camera"
    flown: Mapping[str, Any] | None = NOT_FLOWN
    pose_stamp: int | None = None


def failing(cause: str) -> Callable[[], np.ndarray]:
    """Return the `load` of a frame that is known to be unreadable."""

    def load() -> np.ndarray:
        raise BadFrameError(cause)

    return load
