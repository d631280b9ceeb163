"""`uav-detector detect`."""

from __future__ import annotations

from collections import Counter
from functools import partial
from pathlib import Path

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
    inputs: dict[str, str | None],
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
    from uav_detector.io.playing import Player

    footage = open_source(source, topic, **inputs)
    staging = replacing_files(output, partial(earlier_results, output, source, overwrite))
    labels: Counter[str] = Counter()
    failure = None
    with staging as new, open_pipeline(stages) as pipeline, writing_results(
        new, footage.rate, bag
    ) as results:
        player = Player(pipeline.take_inputs)
        try:
            for frame, image in player(progress(footage.frames, "Detecting", footage.length)):
                result = pipeline.process(image, frame.stamp)
                results.add(frame, image, result)
                labels.update(result.detections.labels.tolist())
        except (UserError, KeyboardInterrupt) as error:
            failure = error  # raised below, once the frames so far are safe
        if not player.played:
            raise failure or UserError(f"{source} has no readable frame; check the file or --topic")
    counts = {"frames": player.played, "skipped": player.skipped, "alerts": len(results.features)}
    report({**counts, "labels": dict(labels.most_common())}, as_json)
    if failure or player.skipped:
        raise failure or UserError(
            f"{player.skipped} frame(s) were unreadable; the rest are in {output}"
        )
