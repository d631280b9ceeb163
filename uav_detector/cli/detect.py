"""`uav-detector detect`."""

from __future__ import annotations

from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from uav_detector.cli.options import (
    EXISTING,
    FOLDER,
    json_option,
    overwrite_option,
    progress,
    report,
)
from uav_detector.cli.stages import open_pipeline, with_stages, with_topics
from uav_detector.core.errors import UserError
from uav_detector.settings import PipelineSettings


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=FOLDER, required=True, help="The folder for the results.")
@click.option("--bag", type=FOLDER, help="Also write the results as a new bag of this name.")
@overwrite_option
@with_topics
@json_option
@with_stages()
def detect(
    source: Path,
    output: Path,
    bag: Path | None,
    overwrite: bool,
    topic: str | None,
    inputs: dict[str, Any],
    as_json: bool,
    stages: PipelineSettings,
) -> None:
    """Detect in a picture, a folder, a video or a bag.

    Writes detections.jsonl; annotated/ for pictures or annotated.mp4 for footage; alerts.geojson
    and each alert's pictures; and the path and the footprints, for `report`.
    """
    from uav_detector import open_source
    from uav_detector.core.shipped import model_path
    from uav_detector.core.storage import replacing_files
    from uav_detector.geolocation.footprints import Survey
    from uav_detector.io.exports.folders import earlier_results
    from uav_detector.io.exports.results import writing_results
    from uav_detector.io.exports.survey import Summary, write_summary
    from uav_detector.io.playing import Player, Unlocated, check_whole

    footage = open_source(source, topic, **inputs)
    earlier = partial(earlier_results, output, source, overwrite)
    labels: Counter[str] = Counter()
    failure, unlocated, survey = None, Unlocated(), Survey(stages.alerts.alert_seconds)
    with ExitStack() as stack:
        folder = stack.enter_context(replacing_files(output, earlier))
        pipeline = stack.enter_context(open_pipeline(stages))
        results = stack.enter_context(writing_results(folder, footage.rate, bag))
        player = Player(pipeline.take_inputs)
        try:
            for frame, image in player(progress(footage.frames, "Detecting", footage.length)):
                result = pipeline.process(image, frame.stamp)
                results.add(frame, image, result)
                if survey.is_due(None if frame.stamp is None else pipeline.analyser.clock.now):
                    scale = result.detections.frame.scale
                    results.add_footprint(survey.take(result.camera_pose, scale))
                labels.update(result.detections.labels.tolist())
                unlocated.add(frame, result, pipeline.analyser.pose_buffer.omission)
        except (UserError, KeyboardInterrupt) as error:
            failure = error  # raised below, once the frames so far are safe
        if not player.played:
            raise failure or UserError(f"{source} has no readable frame; check the file or --topic")
        losses = [*footage.losses]
        losses += [f"{player.skipped} frame(s) were unreadable"] * bool(player.skipped)
        losses += [f"`detect` was stopped after {player.played} frame(s)"] * bool(failure)
        model = model_path(pipeline.settings.model.model)
        parameters = {**vars(stages.detector), **vars(stages.alerts), **vars(stages.tracking)}
        write_summary(folder, Summary.of(source, model, parameters, survey, losses))
    figures = {
        "frames": player.played,
        "skipped": player.skipped + footage.unsearched,
        **({"losses": footage.losses} if footage.losses else {}),
        **unlocated.summarise(),
        "alerts": len(results.alerts),
        "labels": dict(labels.most_common()),
    }
    report(figures, as_json)
    if failure:
        raise failure
    check_whole(player.skipped, footage.losses, f"the rest is in {output}")
