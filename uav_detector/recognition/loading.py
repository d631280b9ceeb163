"""Galleries as the model in use embeds them."""

from __future__ import annotations

import logging
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from uav_detector.core.errors import UserError
from uav_detector.core.shipped import gallery_path, model_path, shipped_galleries
from uav_detector.core.storage import locked, user_folder
from uav_detector.detection.engine import ModelInfo
from uav_detector.engines.choice import open_engine
from uav_detector.engines.model_file import read_model
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.gallery import Gallery
from uav_detector.recognition.patches import Patch, embed_patches
from uav_detector.recognition.settings import ClassifierSettings

_log = logging.getLogger(__name__)


def model_info(model: ModelSettings) -> ModelInfo:
    """Return the model's metadata, without starting an engine."""
    return read_model(model_path(model.model)).info


def model_for(settings: ClassifierSettings, model: ModelSettings) -> ModelSettings:
    """Return the model to run with a gallery.

    One that cannot be re-embedded gets the shipped weights that it was made with, unless the user
    has asked for another network.
    """
    if not settings.gallery:
        return model
    gallery = Gallery.load(gallery_path(settings.gallery))
    if gallery.examples.jpegs.astype(bool).all():
        return model
    info, own = model_info(model), shipped_for(gallery.fingerprint)
    if not own or gallery.fingerprint == info.fingerprint:
        return model
    if model.model and not own.stem.startswith(f"{model.model}-v"):
        return model
    bare = gallery.examples.take(~gallery.examples.jpegs.astype(bool))
    if not (lost := _lost(bare, _substitutes(bare, gallery.fingerprint, info))):
        return model
    _log.warning(
        "Running %s, which %s was made with, as it holds no pictures of %s; "
        "`uav-detector gallery carry --rebuild-from` moves it to newer weights",
        *(own.stem, settings.gallery, lost),
    )
    return replace(model, model=own.stem)


def _lost(bare: Examples, substitutes: Examples) -> str:
    return ", ".join(sorted(set(bare.labels.tolist()) - set(substitutes.labels.tolist())))


def chosen_gallery(settings: ClassifierSettings, model: ModelSettings) -> Path:
    """Return the gallery that the settings name or, without one, that which ships for the model."""
    shipped = None if settings.gallery else shipped_for(model_info(model).fingerprint)
    return shipped or gallery_path(settings.gallery)


def flight_galleries(settings: ClassifierSettings, model: ModelSettings) -> tuple[Path, Path]:
    """Return the gallery that a flight starts with, and that which its names go into.

    A shipped gallery is never changed, so with one they go into a copy.
    """
    chosen = chosen_gallery(settings, model)
    own = chosen if settings.gallery else user_folder("data") / "named.gallery"
    return own if own.exists() else chosen, own


def shipped_for(fingerprint: str) -> Path | None:
    """Return the shipped gallery that was made with these weights."""
    paths = shipped_galleries()
    return next((path for path in paths if Gallery.load(path).fingerprint == fingerprint), None)


def load_classifier(settings: ClassifierSettings, model: ModelSettings) -> Classifier:
    """Load the gallery for the model."""
    info, path = model_info(model), chosen_gallery(settings, model)
    gallery = Gallery.load(path)
    if gallery.fingerprint != info.fingerprint:
        gallery = gallery.recalibrated(re_embed(gallery, path, model, info), info)
    return Classifier(gallery, info)


def re_embed(
    gallery: Gallery,
    path: Path,
    model: ModelSettings,
    info: ModelInfo,
    rebuilt: Examples | None = None,
) -> Examples:
    """Return the examples from `path` as this model embeds them.

    Those with a picture are embedded anew. The others give way to examples of their sub-classes:
    `rebuilt` ones or, if they came from a shipped gallery, those that ship with this model.
    """
    examples = gallery.examples
    if gallery.fingerprint == info.fingerprint:
        return examples
    pictured = examples.jpegs.astype(bool)
    bare, examples = examples.take(~pictured), examples.take(pictured)
    substitutes = _substitutes(bare, gallery.fingerprint, info) if rebuilt is None else rebuilt
    if lost := _lost(bare, substitutes):
        own = shipped_for(gallery.fingerprint)
        raise UserError(
            f"{path} was made with another model and holds no pictures of {lost}; "
            f"keep to {f'`--model {own.stem}`' if own else 'that model'}, drop those with "
            "`uav-detector gallery remove`, or make them anew from their labelled source: "
            f"`uav-detector gallery carry --gallery {path} --rebuild-from DATASET -o FILE "
            f"--model {model_path(model.model)}`"
        )
    _log.info("%s was made with another model; embedding its %d pictures anew", path, len(examples))
    if len(examples):
        with closing(open_engine(model)) as engine:
            embeddings = embed_patches(engine, map(Patch, examples.jpegs, examples.boxes))
        examples = replace(examples, embeddings=embeddings)
    return substitutes.take(np.isin(substitutes.labels, bare.labels)).joined(examples)


def _substitutes(bare: Examples, made_with: str, info: ModelInfo) -> Examples:
    """Return the model's shipped examples, but for sub-classes in which `bare` has the user's."""
    old, new = map(shipped_for, (made_with, info.fingerprint)) if len(bare) else (None, None)
    if not (old and new):
        return bare.take(np.arange(0))
    shipped = set(map(bytes, Gallery.load(old).examples.embeddings))
    own = bare.labels[[bytes(embedding) not in shipped for embedding in bare.embeddings]]
    examples = Gallery.load(new).examples
    return examples.take(~np.isin(examples.labels, own))


def save_named(gallery: Gallery, clip: str, path: Path) -> None:
    """Bring one flight's names up to date in a file, which a command may have edited meanwhile."""
    with locked(path.resolve().parent):
        stored = Gallery.load(path) if path.exists() else gallery
        if stored.fingerprint != gallery.fingerprint:
            stored = gallery  # as it was re-embedded for this model
        rest = stored.examples.take(stored.examples.clips != clip)
        named = gallery.examples.take(gallery.examples.clips == clip)
        stored.holding(rest.joined(named)).save(path)
