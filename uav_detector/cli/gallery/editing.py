"""What the commands that write a gallery share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from uav_detector.cli.options import FILE
from uav_detector.core.errors import UserError
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings

if TYPE_CHECKING:
    from uav_detector.recognition.gallery import Gallery

output_option = click.option("-o", "--output", type=FILE, help="Write here, not over --gallery.")


def edit(
    given: ClassifierSettings,
    model: ModelSettings,
    output: Path | None,
    overwrite: bool,
    change: Callable[[Gallery, Path], Gallery],
) -> None:
    """Write the changed gallery. Commands that edit one file take turns, so none is lost."""
    from uav_detector.core.storage import guard_output, locked
    from uav_detector.recognition.gallery import Gallery
    from uav_detector.recognition.loading import chosen_gallery

    if not (given.gallery or output):
        raise UserError(
            "the shipped gallery is not changed in place; give --gallery FILE or -o FILE"
        )
    path = chosen_gallery(given, model)
    target = output or path
    with locked(target.resolve().parent):
        if not (given.gallery and target.resolve() == path.resolve()):  # or loading checks it
            guard_output(target, "gallery", overwrite=True)
            if not overwrite and target.exists() and target.stat().st_size:
                raise UserError(
                    f"{target} exists already; give --gallery {target} to change it, "
                    "or --overwrite to replace it"
                )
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
