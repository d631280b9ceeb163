"""`uav-detector extract`."""

from __future__ import annotations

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
    topic_option,
)
from uav_detector.cli.stages import open_pipeline, with_stages
from uav_detector.core.errors import UserError
from uav_detector.settings import PipelineSettings


@click.command()
@click.argument("sources", type=EXISTING, nargs=-1, required=True)
@click.option("-o", "--output", type=FOLDER, required=True, help="A new folder.")
@click.option(
    "--frames", "most", type=click.IntRange(1, 10_000), default=100, show_default=True,
    help="The most to take from each flight.",
)  # fmt: skip
@click.option(
    "--spacing", type=click.FloatRange(0, 3600), default=1.0, show_default=True,
    help="The least seconds between two frames.",
)  # fmt: skip
@overwrite_option
@topic_option
@json_option
@with_stages()
def extract(
    sources: tuple[Path, ...],
    output: Path,
    most: int,
    spacing: float,
    overwrite: bool,
    topic: str | None,
    as_json: bool,
    stages: PipelineSettings,
) -> None:
    """Take frames to label from bags or videos, with the model's detections as pre-labels.

    One flight goes to `train`. Of several, the last and every fifth before it go to `val`.
    """
    from uav_detector.core.storage import replacing_files
    from uav_detector.io.bags.false_alerts import false_alerts
    from uav_detector.io.exports.folders import earlier_pre_labels
    from uav_detector.io.exports.pre_labels import PreLabels
    from uav_detector.io.exports.selection import OTHER, Selection
    from uav_detector.io.media.frame_names import flight_name, picture_name
    from uav_detector.io.playing import Player, check_whole
    from uav_detector.io.sources import open_frames

    flights = {flight_name(source): source for source in sources}
    if len(flights) < len(sources):
        raise UserError("two of the flights have the same name; rename one")
    for source in sources:
        if not open_frames(source, topic).rate:
            raise UserError(f"{source} is not footage; give bags or videos")
    held_back = list(flights)[::-5] if len(flights) > 1 else []
    player = Player()
    losses: list[str] = []
    staging = replacing_files(output, partial(earlier_pre_labels, output, overwrite))
    with staging as new, open_pipeline(stages) as pipeline:
        written = PreLabels(new)
        for flight, source in flights.items():
            footage, selection = open_frames(source, topic), Selection(spacing)
            false = false_alerts(footage.bag) if footage.bag else {}
            pipeline.restart()
            for frame, image in player(progress(footage.frames, flight, footage.length)):
                stamp = frame.stamp or 0
                selection.add(
                    frame.name, stamp, image, pipeline.process(image, stamp), false.pop(stamp, ())
                )
            losses += footage.losses
            chosen = {choice.name: choice for choice in selection.chosen(most)}
            if not chosen:
                raise UserError(f"{source} has no readable frame; check the file or --topic")
            split = "val" if flight in held_back else "train"
            for frame in open_frames(source, topic).frames:
                if frame.name in chosen:
                    written.add(
                        split, picture_name(flight, frame), frame.load(), chosen[frame.name]
                    )
        classifier = pipeline.analyser.classifier
        written.finish([*classifier.labels, *(f"{c}/{OTHER}" for c in classifier.head_classes)])
    counts = {split: len(pictures) for split, pictures in written.splits.items()}
    figures = {"pictures": counts, "val_flights": held_back, "labels": "model-labelled"}
    report({**figures, "skipped": player.skipped}, as_json)
    check_whole(player.skipped, losses, f"frames were chosen from the rest, and are in {output}")
