"""`uav-detector evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from uav_detector.cli.options import EXISTING, json_option, progress, report, topic_option
from uav_detector.cli.stages import with_pipeline
from uav_detector.errors import UserError
from uav_detector.perception.settings import DetectorSettings

if TYPE_CHECKING:
    from uav_detector.perception.pipeline import Pipeline


@click.command()
@click.argument("source", type=EXISTING)
@topic_option
@json_option
@with_pipeline(min_score=0.01)  # average precision wants the whole curve
def evaluate(source: Path, topic: str | None, as_json: bool, pipeline: Pipeline) -> None:
    """Score the pipeline on a labelled data set or a bag with truth."""
    from uav_detector.data.sources import open_labelled
    from uav_detector.evaluation.detection import detection_scores
    from uav_detector.evaluation.open_set import open_set_scores
    from uav_detector.evaluation.scored import scored_frame

    known = pipeline.classifier.labels
    frames = [
        scored_frame(frame.under_classes(known), pipeline(frame.load()))
        for frame in progress(open_labelled(source, topic, "val")(), "Detecting")
    ]
    if not any(len(frame.boxes) for frame in frames):
        raise UserError(f"{source} has no labelled object to score against; check its labels")
    # Verdicts are scored on what would be reported in flight, as the gallery is calibrated on that.
    min_score = max(pipeline.detector.min_score, DetectorSettings().min_score)
    open_set = open_set_scores(frames, known, min_score)
    report({**detection_scores(frames), "open_set": open_set}, as_json)
