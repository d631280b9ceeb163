"""One picture of a source, not yet decoded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Frame(NamedTuple):
    """What `open_source` yields, and a `Pipeline` takes.

    Attributes:
        name: A file's name, or the index in a video or bag.
        stamp: Nanoseconds; None for a still.
        load: Returns the picture in BGR. Its `BadFrameError` leaves the other frames readable.
        readings: A bag's position inputs since the frame before, by name.
        frame_id: The camera's.
        flown: The parameters that a bag was recorded with, which say how its camera was mounted.

    Example:
        >>> next(iter(open_source("flight.mp4"))).load().shape
        (720, 1280, 3)

    """

    name: str | int
    stamp: int | None
    load: Callable[[], np.ndarray]
    readings: tuple[tuple[str, Any], ...] = ()
    frame_id: str = "camera"
    flown: Mapping[str, Any] | None = None
