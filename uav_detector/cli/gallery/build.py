"""`uav-detector gallery build`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import click

from uav_detector.cli.gallery.editing import save
from uav_detector.cli.gallery.source import ExampleSource, with_examples
from uav_detector.cli.options import FILE, overwrite_option, settings_options
from uav_detector.core.settings import Settings, setting
from uav_detector.engines.settings import ModelSettings


@dataclass(frozen=True)
class _Thresholds(Settings):
    false_unknown_rate: float = setting(
        0.05, "Share of known objects that may be called unknown.", 0.001, 0.5
    )


@click.command()
@click.option("-o", "--output", type=FILE, required=True, help="The gallery file to write.")
@overwrite_option
@with_examples
@settings_options("thresholds", _Thresholds)
@settings_options("model", ModelSettings)
def build(
    source: ExampleSource,
    output: Path,
    overwrite: bool,
    thresholds: _Thresholds,
    model: ModelSettings,
) -> None:
    """Make a gallery.

    SOURCE is a labelled data set, a bag with truth, folders of pictures (vehicle/white-van/*.jpg),
    or footage with --label and either --track, or --frame and --box.
    """
    from uav_detector.core.storage import guard_output
    from uav_detector.recognition.gallery import Gallery
    from uav_detector.recognition.loading import embedder_info

    guard_output(output, "gallery", overwrite)
    save(
        Gallery.calibrated(
            source.enrol(model), embedder_info(model), thresholds.false_unknown_rate
        ),
        output,
    )
