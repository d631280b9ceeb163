"""Alerts on real pictures, each panned and zoomed into a clip of 5 s at 5 Hz.

`python benchmarks/panned_stills.py DATASET GALLERY`. Nothing in such a clip moves or turns, so a
track sees its object from one side only.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from common import zoomed

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections
from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.pairing import pair
from uav_detector.detection.detector import Detector
from uav_detector.detection.nms import suppress
from uav_detector.detection.settings import DetectorSettings, NmsSettings
from uav_detector.engines.choice import open_engine
from uav_detector.engines.settings import ModelSettings
from uav_detector.io.sources import read_dataset
from uav_detector.pipeline import Analyser
from uav_detector.recognition.loading import load_classifier
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.settings import PipelineSettings

FRAMES, RATE, ZOOM = 25, 5, 1.25


def clip(
    still: LabelledFrame, detector: Detector, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, Detections]]:
    """Yield each frame's true boxes and detections, as the view closes in on a random point."""
    for truth, image in zoomed(still, rng.random(2), np.geomspace(1, ZOOM, FRAMES)):
        yield truth, suppress(detector(image, moving=True), NmsSettings())


def tally(
    still: LabelledFrame, played: Iterable[tuple[np.ndarray, Detections]], analyser: Analyser
) -> Counter[tuple[str, str]]:
    """Count a clip's objects of 20 px and more that are found in five frames, and their alerts."""
    hits, alerted, strays = np.zeros(len(still.boxes)), np.zeros(len(still.boxes), bool), 0
    for index, (truth, found) in enumerate(played):
        hits += pair(truth, found.boxes, found.scores) >= 0
        for alert in analyser(found, index * SECOND // RATE).alerts:
            overlap = boxes.iou(truth, np.array(alert.box))
            if overlap.max(initial=0) > 0.25:
                alerted[overlap.argmax()] = True
            else:
                strays += 1
    counts = Counter({("unlabelled", "alerted"): strays})
    for row in np.flatnonzero((hits >= RATE) & (boxes.sizes(still.boxes) >= 20)):
        kind = "known" if still.labels[row] in analyser.classifier.labels else "unknown"
        counts.update({(kind, "found"): 1, (kind, "alerted"): int(alerted[row])})
    return counts


def main(dataset: str, gallery: str) -> None:
    """Print the share of known and of unknown objects that alert."""
    engine, rng = open_engine(ModelSettings()), np.random.default_rng(0)
    classifier = load_classifier(ClassifierSettings(gallery), ModelSettings())
    counts: Counter[tuple[str, str]] = Counter()
    for still in read_dataset(Path(dataset), "val"):
        played = clip(still, Detector(engine, DetectorSettings()), rng)
        counts += tally(still, played, Analyser(classifier, PipelineSettings()))
    for kind in ("known", "unknown"):
        alerted, found = counts[kind, "alerted"], counts[kind, "found"]
        print(f"{kind}: {alerted} of {found} alerted, {alerted / max(found, 1):.1%}")
    print(f"alerts on nothing that is labelled: {counts['unlabelled', 'alerted']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
