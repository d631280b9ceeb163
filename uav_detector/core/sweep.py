"""Finding neighbours along one axis, at a cost that follows their count."""

from __future__ import annotations

import numpy as np


def runs(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every (i, value) for which the value is in `range(starts[i], stops[i])`."""
    counts = stops - starts
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) + (stops - counts.cumsum())[owners]


def between(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every (i, j) with `low[i] <= values[j] <= high[i]`, by rising i."""
    order = values.argsort()
    rising = values[order]
    owners, places = runs(rising.searchsorted(low), rising.searchsorted(high, "right"))
    return owners, order[places]
