"""Enrol five examples of each sub-class, then score other simulated flights.

`python benchmarks/few_shot.py [MODEL [FIRST_SEED [TRIALS]]]`. Each trial enrols from one flight
and is scored on another. Figures are for objects of 20 px and more, which leaves out most people.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.labelled import LabelledFrame, from_visibility
from uav_detector.detection.detector import Detector
from uav_detector.detection.engine import Engine
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.choice import open_engine
from uav_detector.engines.settings import ModelSettings
from uav_detector.evaluation.open_set import open_set_scores
from uav_detector.evaluation.scored import scored_frame
from uav_detector.pipeline import Pipeline
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.enrolment import Enroller
from uav_detector.recognition.gallery import Gallery
from uav_detector.settings import PipelineSettings
from uav_detector.simulation.bodies import UNTRAINED
from uav_detector.simulation.flight import fly
from uav_detector.simulation.settings import FlightSettings

SHOTS = 5
SIZE = "20_px_and_more"


def _flight(seed: int, rate: float, strangers: bool) -> Iterator[LabelledFrame]:
    for _, _, view in fly(FlightSettings(seed=seed, duration=120, rate=rate, strangers=strangers)):
        yield from_visibility(
            str(seed), view.image.view, view.boxes, view.labels, view.visible, view.ids.astype(str)
        )


def _first_sightings(frames: Iterator[LabelledFrame]) -> Iterator[LabelledFrame]:
    """Keep only the first five objects of each sub-class that show whole, once each."""
    taken: dict[str, set[str]] = defaultdict(set)
    for frame in frames:
        assert frame.tracks is not None
        inner = boxes.intersection(frame.boxes, np.array([1, 1, 1278, 718])) > 0.999 * boxes.areas(
            frame.boxes
        )
        rows = []
        for row in np.flatnonzero(inner & (boxes.sizes(frame.boxes) >= 20)):
            tracks = taken[frame.labels[row]]
            if len(tracks) < SHOTS and frame.tracks[row] not in tracks:
                tracks.add(frame.tracks[row])
                rows.append(row)
        yield replace(
            frame, boxes=frame.boxes[rows], labels=frame.labels[rows], tracks=frame.tracks[rows]
        )


def trial(engine: Engine, seed: int) -> dict[str, float]:
    """Enrol from flight `seed`, and score flight `seed + 1`."""
    enroller = Enroller(engine, DetectorSettings())
    shots = list(_first_sightings(_flight(seed, 0.2, strangers=False)))
    gallery = Gallery.calibrated(enroller.enrol(shots, enroller.census(shots)), engine.info, 0.05)
    classifier = Classifier(gallery, engine.info)
    pipeline = Pipeline(
        Detector(engine, DetectorSettings(min_score=0.05)), classifier, PipelineSettings()
    )
    frames = [
        scored_frame(f, pipeline.process(f.load()).detections)
        for f in _flight(seed + 1, 0.4, strangers=True)
    ]
    scores = open_set_scores(frames, classifier.labels, DetectorSettings().min_score)
    called = scores[f"by_subclass_at_{SIZE}"]
    new = [called[label] for label in classifier.labels if label in UNTRAINED and label in called]
    counts = [figures["objects"] for figures in new]
    return {
        **{
            f"untrained_{key}": float(np.average([figures[key] for figures in new], weights=counts))
            for key in ("named_right", "nearest_right")
        },
        **{
            key: scores["by_size"][SIZE][key]
            for key in ("false_unknown_rate", "unknown_recall", "auroc")
        },
        "ap50_known": scores["ap50_known"][SIZE],
        "ap50_unknown": scores["ap50_unknown"][SIZE],
    }


def main(model: str = "", first_seed: str = "1000", trials: str = "8") -> None:
    """Print each figure's mean and range over the trials."""
    engine = open_engine(ModelSettings(model))
    results = [trial(engine, int(first_seed) + 2 * index) for index in range(int(trials))]
    for key in results[0]:
        values = [result[key] for result in results]
        print(f"{key}: {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
