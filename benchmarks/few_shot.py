"""Enrol five examples of each sub-class, then score other simulated flights.

A part of `scoreboard.py --alerts`. Each trial enrols from one flight and is scored on another.
Figures are for objects of 20 px and more, which leaves out most people.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.labelled import LabelledFrame, from_visibility
from uav_detector.detection.settings import DetectorSettings
from uav_detector.evaluation.open_set import open_set_scores
from uav_detector.evaluation.scored import scored_frame
from uav_detector.pipeline import Pipeline
from uav_detector.recognition.enrolment import Enroller
from uav_detector.recognition.gallery import Gallery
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


def trial(pipeline: Pipeline, seed: int) -> dict[str, float]:
    """Enrol from flight `seed`, and score flight `seed + 1`."""
    assert pipeline.embedder
    classifier = pipeline.analyser.classifier
    enroller = Enroller(pipeline.detector.engine, pipeline.embedder, DetectorSettings())
    shots = list(_first_sightings(_flight(seed, 0.2, strangers=False)))
    examples = enroller.enrol(shots, enroller.census(shots))
    classifier.use(Gallery.calibrated(examples, classifier.info, 0.05))
    frames = [
        scored_frame(f, pipeline.process(f.load()).detections)
        for f in _flight(seed + 1, 0.4, strangers=True)
    ]
    scores = open_set_scores(frames, classifier.labels, DetectorSettings().min_score)
    called = scores[f"by_subclass_at_{SIZE}"]
    new = [called[label] for label in classifier.labels if label in UNTRAINED and label in called]
    counts = [figures["objects"] for figures in new]
    named = np.average([figures["named_right"] for figures in new], weights=counts)
    rates = {key: scores["by_size"][SIZE][key] for key in ("false_unknown_rate", "unknown_recall")}
    return {"untrained_named_right": float(named), **rates}


def score(seeds: Sequence[int], model: str) -> dict[str, float]:
    """Return each figure's mean over the trials, in per cent."""
    with Pipeline.load(model=model) as pipeline:
        results = [trial(pipeline, seed) for seed in seeds]
    return {key: round(100 * float(np.mean([r[key] for r in results])), 1) for key in results[0]}
