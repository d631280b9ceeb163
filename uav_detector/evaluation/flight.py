"""How well a flight's tracks, alerts and ground positions agree with the truth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import coo_matrix, hstack, identity
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from uav_detector.core import boxes
from uav_detector.core.pairing import pair
from uav_detector.messages.detection_array import Labelled

_SIZE = 20.0  # pixels from which an object should alert
_DEADLINE = 2.0  # seconds from then
_SHORTEST_STAY = 1.0  # an object that is gone sooner is not counted
_ERROR_STEP, _ERROR_STEPS = 0.01, 100_000  # ground errors are counted to the centimetre


class FlightScore:
    """Takes a frame at a time. An object is in view while half of its box is."""

    def __init__(self, should_alert: Callable[[str], bool]) -> None:
        self._should_alert = should_alert
        self._together: Counter[tuple[str, str]] = Counter()  # frames, by object and track
        self._boxes = 0  # true and found
        self._due: dict[str, tuple[float, float]] = {}  # when first and last large enough
        self._alerted: dict[str, float] = {}
        self._false = self._repeated = 0
        self._errors = np.zeros(_ERROR_STEPS, int)
        self.outcomes: dict[str, str] = {}  # on each alert, by its track

    def add(self, seconds: float, truth: Labelled, found: Labelled, alerts: Labelled) -> None:
        """Take one frame, with the alerts that it raised."""
        if truth.ids is None or found.ids is None or alerts.ids is None:
            return
        seen = truth.scores >= 0.5
        overlap = boxes.iou(truth.boxes[:, None], found.boxes[None]) >= 0.5
        excused = overlap[~seen].any(axis=0) & ~overlap[seen].any(axis=0)
        self._boxes += int(seen.sum() + (~excused).sum())
        objects, rows = np.nonzero(overlap & seen[:, None] & (found.ids != ""))
        self._together.update(zip(truth.ids[objects].tolist(), found.ids[rows].tolist()))

        for row in np.flatnonzero(seen & (boxes.sizes(truth.boxes) >= _SIZE)):
            if self._should_alert(truth.labels[row]):
                self._due[truth.ids[row]] = (self._due.get(truth.ids[row], (seconds,))[0], seconds)
        for box, track in zip(alerts.boxes, alerts.ids.tolist()):
            self.outcomes[track] = self._outcome(seconds, truth, truth.ids, box)
        if truth.positions is not None and found.positions is not None:
            rows = pair(truth.boxes, found.boxes, found.scores)
            hit = seen & (rows >= 0)
            errors = np.linalg.norm(
                (found.positions[rows[hit]] - truth.positions[hit])[:, :2], axis=1
            )
            steps = np.rint(errors[~np.isnan(errors)] / _ERROR_STEP).clip(0, _ERROR_STEPS - 1)
            np.add.at(self._errors, steps.astype(int), 1)

    def _outcome(self, seconds: float, truth: Labelled, ids: np.ndarray, box: np.ndarray) -> str:
        overlap = boxes.iou(truth.boxes, box)
        if not (
            overlap.max(initial=0) > 0.25 and self._should_alert(truth.labels[overlap.argmax()])
        ):
            self._false += 1
            return "false"
        if ids[overlap.argmax()] in self._alerted:
            self._repeated += 1
            return "repeated"
        self._alerted[ids[overlap.argmax()]] = seconds
        return "right"

    def figures(self, seconds: float) -> dict[str, Any]:
        """Return the scores of a flight that lasted this long."""
        due = {
            key: first for key, (first, last) in self._due.items() if last - first >= _SHORTEST_STAY
        }
        timely = sum(
            self._alerted.get(key, np.inf) <= first + _DEADLINE for key, first in due.items()
        )
        located = int(self._errors.sum())
        median = np.searchsorted(self._errors.cumsum(), located / 2) * _ERROR_STEP
        identified = any(key for key, _ in self._together)
        return {
            "alert_recall": round(timely / len(due), 3) if due else None,
            "false_alerts_per_minute": round(60 * (self._false + self._repeated) / seconds, 2),
            "idf1": round(2 * _most_matched(self._together) / self._boxes, 3)
            if identified
            else None,
            "ground_error_m": round(float(median), 2) if located else None,
            "alert_counts": {
                "due": len(due),
                "in_time": timely,
                "late": sum(key in self._alerted for key in due) - timely,
                "false": self._false,
                "repeated": self._repeated,
            },
        }


def _most_matched(together: Counter[tuple[str, str]]) -> int:
    """Return the most frames that a one-to-one pairing of objects and tracks can account for."""
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in zip(*together))
    # Each object may also take a track of its own, worth nothing; the solver needs weights above 0.
    frames = coo_matrix((np.array(list(together.values())) + 1.0, (rows, columns)))
    table = hstack([frames, identity(frames.shape[0])]).tocsr()
    chosen = min_weight_full_bipartite_matching(table, maximize=True)
    return round(table[chosen].sum()) - frames.shape[0]
