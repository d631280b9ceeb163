"""Galleries as the model in use embeds them."""

from __future__ import annotations

import logging
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from uav_detector.engines.choice import open_engine
from uav_detector.engines.model_file import read_model
from uav_detector.errors import UserError
from uav_detector.perception.classifier import Classifier
from uav_detector.perception.engine import ModelInfo
from uav_detector.perception.examples import Examples
from uav_detector.perception.gallery import Gallery
from uav_detector.perception.patches import Patch, embed_patches
from uav_detector.perception.settings import ClassifierSettings, ModelSettings
from uav_detector.shipped import gallery_path, model_path
from uav_detector.storage import locked

_log = logging.getLogger(__name__)


def model_info(model: ModelSettings) -> ModelInfo:
    """Return the model's metadata, without starting an engine."""
    return read_model(model_path(model.model)).info


def load_classifier(settings: ClassifierSettings, model: ModelSettings) -> Classifier:
    """Load the gallery for the model."""
    info, path = model_info(model), gallery_path(settings.gallery)
    gallery = Gallery.load(path)
    if gallery.fingerprint != info.fingerprint:
        gallery = gallery.recalibrated(carry_over(gallery, path, model, info), info)
    return Classifier(gallery, info)


def carry_over(gallery: Gallery, path: Path, model: ModelSettings, info: ModelInfo) -> Examples:
    """Return the examples from `path`, embedded anew from their patches if the model is another."""
    examples = gallery.examples
    if gallery.fingerprint == info.fingerprint:
        return examples
    bare = sorted(
        {label for label, jpeg in zip(examples.labels.tolist(), examples.jpegs) if not jpeg}
    )
    if bare:
        raise UserError(
            f"{path} was made with another model and holds no pictures of {', '.join(bare)}; "
            "drop those with `uav-detector gallery remove`, or run "
            f"`uav-detector gallery build SOURCE -o FILE --model {model_path(model.model)}`"
        )
    _log.info("%s was made with another model; embedding its %d pictures anew", path, len(examples))
    with closing(open_engine(model)) as engine:
        embeddings = embed_patches(engine, map(Patch, examples.jpegs, examples.boxes))
    return replace(examples, embeddings=embeddings)


def save_named(gallery: Gallery, clip: str, path: Path) -> None:
    """Bring one flight's names up to date in a file, which a command may have edited meanwhile."""
    with locked(path.resolve().parent):
        stored = Gallery.load(path) if path.exists() else gallery
        if stored.fingerprint != gallery.fingerprint:
            stored = gallery  # as it was carried over to this model
        rest = stored.examples.take(stored.examples.clips != clip)
        named = gallery.examples.take(gallery.examples.clips == clip)
        stored.holding(rest.joined(named)).save(path)
