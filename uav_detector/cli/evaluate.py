"""`uav-detector evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from uav_detector.cli.options import EXISTING, json_option, progress, report, topic_option
from uav_detector.cli.stages import with_pipeline
from uav_detector.errors import UserError

if TYPE_CHECKING:
    from uav_detector.perception.pipeline import Pipeline


@click.command()
@click.argument("source", type=EXISTING)
@topic_option
@json_option
@with_pipeline(min_score=0.01)  # average precision wants the whole curve
def evaluate(source: Path, topic: str | None, as_json: bool, pipeline: Pipeline) -> None:
    """Score the pipeline on a data set in VisDrone's format, or on a bag with truth."""
    from uav_detector.data.sources import open_labelled
    from uav_detector.evaluation.detection import detection_scores
    from uav_detector.evaluation.scored import scored_frame

    frames = [
        scored_frame(frame, pipeline(frame.load()))
        for frame in progress(open_labelled(source, topic)(), "Detecting")
    ]
    if not any(len(frame.boxes) for frame in frames):
        raise UserError(f"{source} has no labelled object to score against; check its labels")
    report(detection_scores(frames), as_json)
