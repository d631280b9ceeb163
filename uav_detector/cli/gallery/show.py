"""`uav-detector gallery show`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import click

from uav_detector.cli.options import FILE, json_option, overwrite_option, report, settings_options
from uav_detector.core.errors import UserError
from uav_detector.core.shipped import gallery_path
from uav_detector.recognition.settings import ClassifierSettings


@click.command()
@settings_options("existing", ClassifierSettings)
@click.option("-o", "--output", type=FILE, help="Draw a contact sheet, as .png or .jpg.")
@overwrite_option
@json_option
def show(existing: ClassifierSettings, output: Path | None, overwrite: bool, as_json: bool) -> None:
    """List a gallery's sub-classes, and name those that are too alike or have too few examples."""
    from uav_detector.io.media.pictures import SUFFIXES, write_picture
    from uav_detector.recognition import review
    from uav_detector.recognition.gallery import Gallery
    from uav_detector.visualization.contact_sheet import contact_sheet

    if output and output.suffix.lower() not in SUFFIXES:
        raise UserError(f"{output} is no name for a picture; end it in .png or .jpg")
    if output and output.exists() and not overwrite:
        raise UserError(f"{output} exists already; choose another name, or give --overwrite")
    gallery = Gallery.load(gallery_path(existing.gallery))
    examples, calibration = gallery.examples, gallery.calibration
    if output:
        write_picture(output, contact_sheet(examples))
    figures = {
        "embedder": gallery.fingerprint,
        "false_unknown_rate": calibration.false_unknown_rate,
        "thresholds": calibration.method,
        "held_out": calibration.held_out,
        "examples": dict(sorted(Counter(examples.labels.tolist()).items())),
        "too_few_examples": review.too_few(examples),
        "too_alike": [
            {"subclass": a, "taken_for": b, "share": round(share, 2)}
            for a, b, share in review.too_alike(examples)
        ],
    }
    report(figures, as_json)
