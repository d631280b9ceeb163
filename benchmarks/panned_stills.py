"""Alerts on real pictures, each zoomed into a clip of 3 s at 5 Hz. For `scoreboard.py --alerts`.

Nothing in such a clip moves or turns, so a track sees its object from one side only.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np
from common import zoomed

from uav_detector import Pipeline
from uav_detector.core import boxes
from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.pairing import pair

FRAMES, RATE, ZOOM = 15, 5, 1.15


def tally(
    still: LabelledFrame, pipeline: Pipeline, rng: np.random.Generator
) -> Counter[tuple[bool, str]]:
    """Count a clip's objects of 20 px and more that are found in five frames, and their alerts."""
    hits, alerted = np.zeros(len(still.boxes)), np.zeros(len(still.boxes), bool)
    pipeline.restart()
    played = zoomed(still, rng.random(2), np.geomspace(1, ZOOM, FRAMES))
    for index, (truth, image) in enumerate(played):
        result = pipeline(image, index / RATE)
        hits += pair(truth, result.detections.boxes, result.detections.scores) >= 0
        for alert in result.alerts:
            overlap = boxes.iou(truth, np.array(alert.box))
            alerted[overlap.argmax()] |= overlap.max() > 0.25
    counts: Counter[tuple[bool, str]] = Counter()
    for row in np.flatnonzero((hits >= RATE) & (boxes.sizes(still.boxes) >= 20)):
        known = still.labels[row] in pipeline.analyser.classifier.labels
        counts.update({(known, "found"): 1, (known, "alerted"): int(alerted[row])})
    return counts


def score(pictures: Iterable[LabelledFrame], pipeline: Pipeline) -> dict[str, float]:
    """Return how many known and unknown objects there are, and the per cent of each that alert."""
    rng = np.random.default_rng(0)
    counts = sum((tally(still, pipeline, rng) for still in pictures), Counter[tuple[bool, str]]())
    figures: dict[str, float] = {}
    for name, known in (("unknown", False), ("known", True)):
        figures[name] = found = counts[known, "found"]
        figures[f"{name}_alerted"] = round(100 * counts[known, "alerted"] / max(found, 1), 2)
    return figures
