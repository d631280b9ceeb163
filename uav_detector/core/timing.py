"""How long each stage takes."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


class Stopwatch:
    """Adds up each stage's milliseconds within a frame."""

    def __init__(self) -> None:
        self.milliseconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        """Count the block towards a stage."""
        start = time.perf_counter()
        yield
        self.milliseconds[stage] += 1000 * (time.perf_counter() - start)

    def lap(self) -> dict[str, float]:
        """Return the times since the last call."""
        taken, self.milliseconds = self.milliseconds, defaultdict(float)
        return taken


def percentiles(laps: list[dict[str, float]], level: float) -> dict[str, float]:
    """Return one percentile of each stage's times, under its name and unit."""
    return {
        f"{stage}_ms": round(float(np.percentile([lap[stage] for lap in laps], level)), 2)
        for stage in laps[0]
    }
