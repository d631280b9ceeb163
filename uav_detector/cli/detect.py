"""`uav-detector detect`."""

from __future__ import annotations

import logging
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from uav_detector.cli.options import EXISTING, FOLDER, json_option, progress, report, topic_option
from uav_detector.cli.stages import with_pipeline
from uav_detector.errors import BadFrameError, UserError

if TYPE_CHECKING:
    from uav_detector.perception.pipeline import Pipeline

_log = logging.getLogger(__name__)


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=FOLDER, required=True, help="The folder for the results.")
@topic_option
@json_option
@with_pipeline()
def detect(
    source: Path, output: Path, topic: str | None, as_json: bool, pipeline: Pipeline
) -> None:
    """Detect in a picture, a folder, a video or a bag.

    Writes detections.jsonl, and annotated/ for pictures or annotated.mp4 for footage.
    """
    from uav_detector.data.pictures import write_picture
    from uav_detector.data.records import record_line
    from uav_detector.data.sources import open_source
    from uav_detector.data.video import video_writer
    from uav_detector.drawing.annotate import annotate
    from uav_detector.storage import replacing

    frames, length, rate = open_source(source, topic)
    annotated = (output / ("annotated.mp4" if rate else "annotated")).resolve()
    if annotated in (source.resolve(), source.resolve().parent if source.is_file() else None):
        raise UserError(f"the results would overwrite {source}; choose another output folder")
    labels: Counter[str] = Counter()
    done = skipped = 0
    failure = None
    with ExitStack() as stack:
        scratch = stack.enter_context(replacing(output / "detections.jsonl"))
        lines = stack.enter_context(scratch.open("w"))
        add_to_video = stack.enter_context(video_writer(annotated, rate)) if rate else None
        try:
            for frame in progress(frames, "Detecting", length):
                try:
                    image = frame.load()
                except BadFrameError as error:
                    _log.warning("Skipped frame %s: %s", frame.name, error)
                    skipped += 1
                    continue
                found = pipeline(image)
                print(record_line(frame, found), file=lines)
                drawn = annotate(image, found.boxes, found.labels)
                if add_to_video:
                    add_to_video(drawn)
                else:
                    write_picture(annotated / str(frame.name), drawn)
                labels.update(found.labels.tolist())
                done += 1
        except (UserError, KeyboardInterrupt) as error:
            failure = error  # raised below, once the frames so far are safe
        if not done:
            raise failure or UserError(f"{source} has no readable frame; check the file or --topic")
    report({"frames": done, "skipped": skipped, "labels": dict(labels.most_common())}, as_json)
    if failure or skipped:
        raise failure or UserError(f"{skipped} frame(s) were unreadable; the rest are in {output}")
