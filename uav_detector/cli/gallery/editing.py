"""What the commands that write a gallery share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from uav_detector.cli.options import FILE
from uav_detector.errors import UserError
from uav_detector.perception.settings import ClassifierSettings, ModelSettings

if TYPE_CHECKING:
    from uav_detector.perception.gallery import Gallery

output_option = click.option("-o", "--output", type=FILE, help="Write here, not over --gallery.")


def edit(
    given: ClassifierSettings,
    model: ModelSettings,
    output: Path | None,
    change: Callable[[Gallery, Path], Gallery],
) -> None:
    """Write the changed gallery. Commands that edit one file take turns, so none is lost."""
    from uav_detector.engines.loading import chosen_gallery
    from uav_detector.perception.gallery import Gallery
    from uav_detector.storage import locked

    if not (given.gallery or output):
        raise UserError(
            "the shipped gallery is not changed in place; give --gallery FILE or -o FILE"
        )
    path = chosen_gallery(given, model)
    target = output or path
    with locked(target.resolve().parent):
        save(change(Gallery.load(path), path), target)


def save(gallery: Gallery, path: Path) -> None:
    """Write a gallery and say what it holds."""
    gallery.save(path)
    examples, calibration = gallery.examples, gallery.calibration
    click.echo(
        f"Wrote {path}: {len(examples)} example(s) of {len(set(examples.labels))} sub-class(es). "
        f"Thresholds for {calibration.false_unknown_rate:.1%} false unknowns: "
        f"{calibration.method} ({calibration.held_out} held out)."
    )
