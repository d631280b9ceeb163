"""One picture of a source, not yet decoded."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Frame(NamedTuple):
    """`load` may raise `BadFrameError`, which leaves the other frames readable."""

    name: str | int  # a file name, or the index in a video or bag
    stamp: int | None  # nanoseconds; None for a still
    load: Callable[[], np.ndarray]
    readings: tuple[tuple[str, Any], ...] = ()  # position inputs by name, since the frame before
    frame_id: str = "camera"
