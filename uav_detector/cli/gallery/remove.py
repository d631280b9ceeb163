"""`uav-detector gallery remove`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from uav_detector.cli.gallery.editing import edit, output_option
from uav_detector.cli.options import overwrite_option, settings_options
from uav_detector.core.errors import UserError
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings


@click.command()
@click.argument("subclasses", nargs=-1, required=True)
@settings_options("existing", ClassifierSettings)
@output_option
@overwrite_option
@settings_options("model", ModelSettings)
def remove(
    subclasses: tuple[str, ...],
    existing: ClassifierSettings,
    output: Path | None,
    overwrite: bool,
    model: ModelSettings,
) -> None:
    """Forget sub-classes, and set the thresholds again."""
    import numpy as np

    from uav_detector.core.labelled import resolve_labels
    from uav_detector.recognition.gallery import Gallery
    from uav_detector.recognition.loading import embedder_info, model_for, re_embed

    model = model_for(existing, model)

    def reduced(gallery: Gallery, path: Path) -> Gallery:
        labels = gallery.examples.labels
        kept = ~np.isin(labels, list(resolve_labels(subclasses, set(labels.tolist()))))
        if not kept.any():
            raise UserError(f"that would leave {path} empty; add another sub-class first")
        info, rest = embedder_info(model), replace(gallery, examples=gallery.examples.take(kept))
        return gallery.recalibrated(re_embed(rest, path, model, info), info)

    edit(existing, model, output, overwrite, reduced)
