"""`uav-detector gallery carry`."""

from __future__ import annotations

from pathlib import Path

import click

from uav_detector.cli.gallery.editing import edit, output_option
from uav_detector.cli.gallery.source import ExampleSource
from uav_detector.cli.options import EXISTING, overwrite_option, settings_options
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings


@click.command()
@settings_options("existing", ClassifierSettings)
@output_option
@overwrite_option
@click.option(
    "--rebuild-from",
    type=EXISTING,
    help="Labelled pictures of the sub-classes that the gallery has no pictures of.",
)
@settings_options("model", ModelSettings)
def carry(
    existing: ClassifierSettings,
    output: Path | None,
    overwrite: bool,
    rebuild_from: Path | None,
    model: ModelSettings,
) -> None:
    """Re-embed a gallery for another embedder, and set the thresholds again."""
    from uav_detector.recognition.gallery import Gallery
    from uav_detector.recognition.loading import embedder_info, re_embed

    def re_embedded(gallery: Gallery, path: Path) -> Gallery:
        info = embedder_info(model)
        rebuilt = ExampleSource(rebuild_from).enrol(model) if rebuild_from else None
        return gallery.recalibrated(re_embed(gallery, path, model, info, rebuilt), info)

    edit(existing, model, output, overwrite, re_embedded)
