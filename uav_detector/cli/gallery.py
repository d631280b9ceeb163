"""`uav-detector gallery`."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from uav_detector.cli.options import EXISTING, FILE, progress, settings_options, topic_option
from uav_detector.perception.settings import ModelSettings

_MOST_EXAMPLES = 300  # of one sub-class


@click.group()
def gallery() -> None:
    """Manage what is known."""


@gallery.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=FILE, required=True, help="The gallery file to write.")
@click.option("--exclude", multiple=True, metavar="SUBCLASS", help="Leave this sub-class unknown.")
@click.option("--patches/--no-patches", default=True, help="Keep each example's picture.")
@topic_option
@settings_options("model", ModelSettings)
def build(
    source: Path,
    output: Path,
    exclude: tuple[str, ...],
    patches: bool,
    topic: str | None,
    model: ModelSettings,
) -> None:
    """Enrol the objects of a data set in VisDrone's format, or of a bag with truth."""
    import numpy as np

    from uav_detector.data.enrolment import count_usable, enrol
    from uav_detector.data.labelled import resolve_labels
    from uav_detector.data.sources import open_labelled
    from uav_detector.engines.choice import open_engine
    from uav_detector.perception.calibration import calibrate
    from uav_detector.perception.gallery import Gallery

    read = open_labelled(source, topic)
    counts = count_usable(read())
    for label in resolve_labels(exclude, counts):
        del counts[label]
    with closing(open_engine(model)) as engine:
        examples = enrol(engine, progress(read(), "Enrolling"), counts, _MOST_EXAMPLES)
    if not patches:
        examples = replace(examples, jpegs=np.full(len(examples), b"", object))
    calibration = calibrate(examples, 0.05, engine.info.trained_clips)
    Gallery(engine.info.fingerprint, 0.05, examples, calibration).save(output)
    click.echo(f"Wrote {output}: {len(examples)} examples of {len(counts)} sub-classes")
