"""Reading a source frame by frame, as the nodes would get it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from uav_detector.core.errors import BadFrameError
from uav_detector.core.frame import Frame

_log = logging.getLogger(__name__)


class Player:
    """Decodes frames and passes their position inputs on. A bad frame is named and skipped."""

    def __init__(self, take_inputs: Callable[[Frame], None] | None = None) -> None:
        self._take_inputs = take_inputs
        self.played = self.skipped = 0

    def __call__(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
        """Yield each readable frame with its picture."""
        for frame in frames:
            if self._take_inputs:
                self._take_inputs(frame)
            try:
                image = frame.load()
            except BadFrameError as error:
                _log.warning("Skipped frame %s: %s", frame.name, error)
                self.skipped += 1
                continue
            yield frame, image
            self.played += 1
