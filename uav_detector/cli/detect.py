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

    Writes detections.jsonl; annotated/ for pictures; and for footage annotated.mp4, alerts.geojson
    and each alert's close-up.
    """
    from uav_detector import open_source
    from uav_detector.core.storage import replacing_files
    from uav_detector.io.exports.folders import earlier_results
    from uav_detector.io.exports.results import writing_results
    from uav_detector.io.playing import Player, Unlocated, check_whole

    footage = open_source(source, topic, **inputs)
    earlier = partial(earlier_results, output, source, overwrite)
    labels: Counter[str] = Counter()
    failure, unlocated = None, Unlocated()
    with ExitStack() as stack:
        folder = stack.enter_context(replacing_files(output, earlier))
        pipeline = stack.enter_context(open_pipeline(stages))
        results = stack.enter_context(writing_results(folder, footage.rate, bag))
        player = Player(pipeline.take_inputs)
        try:
            for frame, image in player(progress(footage.frames, "Detecting", footage.length)):
                result = pipeline.process(image, frame.stamp)
                results.add(frame, image, result)
                labels.update(result.detections.labels.tolist())
                unlocated.add(frame, result, pipeline.analyser.pose_buffer.omission)
        except (UserError, KeyboardInterrupt) as error:
            failure = error  # raised below, once the frames so far are safe
        if not player.played:
            raise failure or UserError(f"{source} has no readable frame; check the file or --topic")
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
