"""How a node is doing, in the terms of REP 107."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

OK, WARN, ERROR = 0, 1, 2
SILENCE = 3.0  # seconds without input, after which that is a fault
_WINDOW = 64  # frames


class Health(NamedTuple):
    """A level, and the reason for it."""

    level: int
    message: str


class Meter:
    """Times a node's frames by the monotonic clock, which nobody sets."""

    def __init__(self) -> None:
        self.count = 0
        self._ends, self._durations = deque([time.monotonic()], _WINDOW), deque([0.0], _WINDOW)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Count the block as a frame, if it succeeds."""
        start = time.monotonic()
        yield
        if not self.count:
            self._ends[0], self._durations = start, deque(maxlen=_WINDOW)
        self._ends.append(time.monotonic())
        self._durations.append(self._ends[-1] - start)
        self.count += 1

    @property
    def idle(self) -> float:
        """Seconds since the last frame, or since the start."""
        return time.monotonic() - self._ends[-1]

    def values(self) -> Mapping[str, Any]:
        """Return the figures of the latest frames."""
        ends, durations = list(self._ends), list(self._durations)
        return {
            "frames": self.count,
            "rate_hz": round((len(ends) - 1) / max(time.monotonic() - ends[0], 1e-3), 2),
            "stage_ms": round(1000 * sum(durations) / max(len(durations), 1), 2),
        }
