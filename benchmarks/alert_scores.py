"""The scoreboard's figures for unknown objects, fleets and alerts, and their table."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import few_shot
import fleets
import numpy as np
import panned_stills
import simulated_flights
from common import command

from uav_detector import Pipeline
from uav_detector.core import boxes
from uav_detector.core.labelled import LabelledFrame
from uav_detector.detection.settings import DetectorSettings
from uav_detector.evaluation.open_set import open_set_scores
from uav_detector.evaluation.scored import scored_frame

TRUCK = "vehicle/truck"


def unenrolled(pictures: Sequence[LabelledFrame], pipeline: Pipeline) -> dict[str, float]:
    """Return the AUROC of each sub-class that the gallery lacks, against its class's known."""
    frames = [scored_frame(truth, pipeline(truth.load()).detections) for truth in pictures]
    labels, min_score = pipeline.analyser.classifier.labels, DetectorSettings().min_score
    scores = open_set_scores(frames, labels, min_score)["by_subclass_at_20_px_and_more"]
    return {label: figures["auroc"] for label, figures in scores.items() if "auroc" in figures}


def without_trucks(model: str, pictures: Sequence[LabelledFrame], spacing: int) -> dict[str, Any]:
    """Take trucks out of the shipped gallery, and score some pictures as stills and as clips."""
    with tempfile.TemporaryDirectory() as folder:
        command("gallery", "remove", TRUCK, "-o", Path(folder, "gallery"))
        pipeline = Pipeline.load(model=model, gallery=Path(folder, "gallery"))
    some = [p for p in pictures if ((p.labels == TRUCK) & (boxes.sizes(p.boxes) >= 20)).any()]
    return {
        "auroc": unenrolled(pictures[::spacing], pipeline)[TRUCK],
        **panned_stills.score(some[:: spacing**2], pipeline),
    }


def score_alerts(model: str, pictures: Sequence[LabelledFrame], seed: int) -> dict[str, Any]:
    """Score real pictures, and simulated flights from this seed on."""
    return {
        "fleet": fleets.zoomed_stills(pictures, model),
        "fleet_simulated": fleets.another_heading(seed, model),
        "few_shot": few_shot.score(range(seed, seed + 8, 2), model),
        "simulated": simulated_flights.score(range(seed + 10, seed + 13), model),
        "trucks": without_trucks(model, pictures, 1),
    }


def rows(scores: dict[str, Any]) -> dict[str, str]:
    """Return the table's rows for a model's entry in the metrics file."""
    alerts, never = scores["alerts"], scores["never_trained"]
    trucks, flown, few = (alerts[key] for key in ("trucks", "simulated", "few_shot"))
    fleet = "{named:.0f}; {taken:.1f}".format
    return {
        "Trucks left out of the gallery: AUROC": f"{trucks['auroc']:.3f}",
        "The same pictures as clips: trucks; known objects that alert, %": (
            "{unknown_alerted:.0f} of {unknown}; {known_alerted:.1f} of {known}".format(**trucks)
        ),
        "Never trained and never enrolled: AUROC of trucks; mean of five sub-classes": (
            f"{never[TRUCK]:.2f}; {np.mean(list(never.values())):.2f}"
        ),
        "Five real cars enrolled by track: named; others that take a name, % of frames": fleet(
            **alerts["fleet"]
        ),
        "Simulated: the same for three vehicles, met from another heading": fleet(
            **alerts["fleet_simulated"]
        ),
        "Simulated, from five examples: untrained sub-classes named right, %": (
            f"{few['untrained_named_right']:.0f}"
        ),
        "Simulated, from five examples: unenrolled; enrolled objects called unknown, %": (
            "{unknown_recall:.0f}; {false_unknown_rate:.1f}".format(**few)
        ),
        "Simulated flights: unknown objects that alert within 2 s, %": (
            "{in_time_share:.0f} of {due}".format(**flown)
        ),
        "Simulated flights: false or repeated alerts a minute": f"{flown['false_a_minute']:.1f}",
        "Simulated flights: IDF1; median ground error, m": (
            "{idf1:.2f}; {ground_error_m:.2f}".format(**flown)
        ),
    }
