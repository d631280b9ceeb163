"""All the scores of one run, gathered in memory that does not grow with a flight's length."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from uav_detector.alerting.settings import AlertSettings
from uav_detector.core import boxes
from uav_detector.core.clock import SECOND, Clock
from uav_detector.core.labels import class_of
from uav_detector.core.pairing import pair
from uav_detector.core.settings import listed
from uav_detector.evaluation.detection import detection_scores, operating_point
from uav_detector.evaluation.flight import FlightScore
from uav_detector.evaluation.open_set import open_set_scores
from uav_detector.evaluation.scored import ScoredFrame, scored_frame
from uav_detector.evaluation.steps import MOST_CLOSE_UPS, Step
from uav_detector.visualization.close_up import close_up

MOST_SCORED = 600  # frames of footage, evenly spread, that go into average precision
_WORST, _MOMENT = 12, 2 * SECOND


class Exhibit(NamedTuple):
    """A close-up for the report."""

    rank: float
    caption: str
    jpeg: bytes | None
    outcome: str = ""
    moment: int | str = ""  # one exhibit is kept of each


class Assessment:
    """`enrolled` is the gallery's labels, and `min_score` what would be reported in flight."""

    def __init__(
        self, enrolled: Collection[str], alerting: AlertSettings, min_score: float
    ) -> None:
        self.enrolled, self._alerting, self.min_score = enrolled, alerting, min_score
        self.scored: list[ScoredFrame] = []
        self.alerts: list[Exhibit] = []  # ranked by their time in seconds
        self.misses: list[Exhibit] = []
        self.false_alarms: list[Exhibit] = []
        self.milliseconds = array("f")
        self._labels: Counter[str] = Counter()
        self._flight, self._clock = FlightScore(self._should_alert), Clock()
        self._start: int | None = None
        self._alert_count = self._with_truth = self._with_identities = 0
        self._spacing = 1

    def _should_alert(self, label: str) -> bool:
        wanted, classes = listed(self._alerting.alert_on), listed(self._alerting.alert_classes)
        if classes and class_of(label) not in classes:
            return False
        return label not in self.enrolled or bool({label, *label.split("/")} & set(wanted))

    def add(self, step: Step) -> None:
        """Take the next frame."""
        self.milliseconds.append(step.milliseconds)
        if step.stamp is not None:
            self._follow(step, step.stamp)
        if step.truth is None:
            return
        if self._with_truth % self._spacing == 0:
            self.scored.append(scored_frame(step.truth.under_classes(self.enrolled), step.found()))
            self._keep_worst(step, self.scored[-1])
            if step.stamp is not None and len(self.scored) > MOST_SCORED:
                self.scored, self._spacing = self.scored[::2], 2 * self._spacing
        self._with_truth += 1

    def _follow(self, step: Step, stamp: int) -> None:
        now = self._clock.advance(stamp)
        self._start = now if self._start is None else self._start
        seconds = (now - self._start) / SECOND
        if not (step.published and step.alerts) or step.alerts.ids is None:
            return
        self._labels.update(class_of(label) for label in step.published.labels.tolist())
        if step.whole_truth and step.whole_truth.ids is not None:
            self._flight.add(seconds, step.whole_truth, step.published, step.alerts)
            self._with_identities += 1
        for track, label in zip(step.alerts.ids.tolist(), step.alerts.labels.tolist()):
            self._alert_count += 1
            if len(self.alerts) < MOST_CLOSE_UPS:
                jpeg, outcome = (
                    (step.close_ups or {}).get(track),
                    self._flight.outcomes.get(track, ""),
                )
                self.alerts.append(Exhibit(seconds, f"{track}: {label}", jpeg, outcome))

    def _keep_worst(self, step: Step, frame: ScoredFrame) -> None:
        """Of each frame, the largest miss and the surest false alarm are candidates."""
        found = frame.found.take(frame.found.scores >= self.min_score)
        rows = pair(frame.boxes, found.boxes, found.scores)
        spare = ~np.isin(np.arange(len(found)), rows)
        moment = step.name if step.stamp is None else self._clock.now // _MOMENT
        for worst, xywh, labels, ranks, unit in (
            (
                self.misses,
                frame.boxes,
                frame.labels,
                boxes.sizes(frame.boxes) * (rows < 0),
                "{:.0f} px",
            ),
            (self.false_alarms, found.boxes, found.labels, found.scores * spare, "score {:.2f}"),
        ):
            if ranks.max(initial=0) > (worst[-1].rank if len(worst) == _WORST else 0):
                row = ranks.argmax()
                caption = f"{labels[row]}, {unit.format(ranks[row])}, frame {step.name}"
                jpeg = None if step.image is None else close_up(step.image, xywh[row])
                worst.append(Exhibit(float(ranks[row]), caption, jpeg, moment=moment))
                best = {one.moment: one for one in sorted(worst, key=lambda one: one.rank)}
                worst[:] = sorted(best.values(), key=lambda one: -one.rank)[:_WORST]

    @property
    def seconds(self) -> float:
        """How long the footage lasted; 0 for stills."""
        if self._start is None:
            return 0.0
        return (self._clock.now + self._clock.interval - self._start) / SECOND

    def figures(self) -> dict[str, Any]:
        """Return the scores that the truth allows. The same input gives the same."""
        result: dict[str, Any] = {}
        if any(len(frame.boxes) for frame in self.scored):
            result.update(detection_scores(self.scored))
            result["at_min_score"] = operating_point(self.scored, self.min_score)
            result["open_set"] = open_set_scores(self.scored, self.enrolled, self.min_score)
        if self._with_identities:
            result.update(self._flight.figures(self.seconds))
        if self._start is not None:
            result["flight"] = {
                "frames": len(self.milliseconds),
                "seconds": round(self.seconds, 2),
                "detections": dict(self._labels.most_common()),
                "alerts": self._alert_count,
            }
        return result

    def latency(self) -> dict[str, float]:
        """Return the median and the 95th percentile of the frames' milliseconds."""
        values = np.percentile(self.milliseconds, (50, 95)).round(1).tolist()
        return dict(zip(("median", "p95"), values))


class Run(NamedTuple):
    """One model and gallery on the source."""

    name: str
    assessment: Assessment
    figures: Mapping[str, Any]
    timing: str | None  # what the frames' milliseconds measure; None to leave them out
