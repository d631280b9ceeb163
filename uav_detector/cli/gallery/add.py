"""`uav-detector gallery add`."""

from __future__ import annotations

from pathlib import Path

import click

from uav_detector.cli.gallery.editing import edit, output_option
from uav_detector.cli.gallery.source import ExampleSource, with_examples
from uav_detector.cli.options import overwrite_option, settings_options
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings


@click.command()
@settings_options("existing", ClassifierSettings)
@output_option
@overwrite_option
@with_examples
@settings_options("model", ModelSettings)
def add(
    source: ExampleSource,
    existing: ClassifierSettings,
    output: Path | None,
    overwrite: bool,
    model: ModelSettings,
) -> None:
    """Add examples from any SOURCE that build takes, and set the thresholds again."""
    from uav_detector.recognition.gallery import Gallery
    from uav_detector.recognition.loading import embedder_info, model_for, re_embed

    model = model_for(existing, model)

    def extended(gallery: Gallery, path: Path) -> Gallery:
        info = embedder_info(model)
        examples = re_embed(gallery, path, model, info).extended(source.enrol(model))
        return gallery.recalibrated(examples, info)

    edit(existing, model, output, overwrite, extended)
