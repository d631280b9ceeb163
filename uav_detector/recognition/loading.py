"""Galleries as the embedder in use embeds them."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from uav_detector.core.errors import UserError
from uav_detector.core.shipped import embedder_path, gallery_path, model_path, shipped_galleries
from uav_detector.core.storage import locked, read_archive
from uav_detector.detection.engine import Engine, ModelInfo, YoloInfo
from uav_detector.engines.choice import open_crop_engine, open_engine
from uav_detector.engines.detector_file import read_detector
from uav_detector.engines.embedder_file import EmbedderInfo, read_embedder_info
from uav_detector.engines.settings import NETWORK, ModelSettings
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.embedders import CropEmbedder, Embedder, NetworkEmbedder, network_info
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.gallery import FORMAT_VERSION, Gallery
from uav_detector.recognition.own_classes import OwnClassifier
from uav_detector.recognition.patches import Patch
from uav_detector.recognition.second_opinion import SecondOpinion
from uav_detector.recognition.settings import ClassifierSettings

_SAME_EXAMPLE = 0.9999  # a cosine
_log = logging.getLogger(__name__)


def model_info(model: ModelSettings) -> ModelInfo:
    """Return the model's metadata, without starting an engine."""
    return read_detector(model_path(model.model)).info


def embedder_info(model: ModelSettings) -> EmbedderInfo:
    """Return that of the embedder."""
    if model.embedder == NETWORK:
        return network_info(model_info(model))
    return read_embedder_info(embedder_path(model.embedder))


def open_crop_embedder(model: ModelSettings) -> CropEmbedder | None:
    """Start the crop embedder, unless the network's own is asked for."""
    return None if model.embedder == NETWORK else CropEmbedder(open_crop_engine(model))


@contextmanager
def using_embedder(model: ModelSettings, engine: Engine | None = None) -> Iterator[Embedder]:
    """Yield either embedder. `engine` is the model's, if it is running already."""
    if crops := open_crop_embedder(model):
        with closing(crops.engine):
            yield crops
    elif engine:
        yield NetworkEmbedder(engine)
    else:
        with closing(open_engine(model)) as opened:
            yield NetworkEmbedder(opened)


def model_for(settings: ClassifierSettings, model: ModelSettings) -> ModelSettings:
    """Return the model and the embedder to run with a gallery.

    One that cannot be re-embedded gets the weights that it was made with, if they are the model's
    or shipped ones, unless the user has asked for others.
    """
    if not settings.gallery:
        return model
    gallery = Gallery.load(gallery_path(settings.gallery))
    bare = gallery.examples.take(~gallery.examples.jpegs.astype(bool))
    if not len(bare) or (info := embedder_info(model)).fingerprint == gallery.fingerprint:
        return model
    lost = _lost(bare, _substitutes(bare, gallery.fingerprint, info))
    if not lost or model.embedder not in ("", NETWORK):
        return model
    own = _shipped_model(gallery.fingerprint)
    if gallery.fingerprint != model_info(model).fingerprint:
        if not own or (model.model and not own.startswith(f"{model.model}-v")):
            return model
        model = replace(model, model=own)
    _log.warning(
        "Running %s, which %s was made with, as it holds no pictures of %s; "
        "`uav-detector gallery carry --rebuild-from` moves it to newer weights",
        *(own or model_path(model.model), settings.gallery, lost),
    )
    return replace(model, embedder=NETWORK)


def _lost(bare: Examples, substitutes: Examples) -> str:
    return ", ".join(sorted(set(bare.labels.tolist()) - set(substitutes.labels.tolist())))


def chosen_gallery(settings: ClassifierSettings, model: ModelSettings) -> Path:
    """Return the gallery that the settings name, or else the embedder's shipped one."""
    if settings.gallery or not model.embedder:
        return gallery_path(settings.gallery)
    return shipped_for(embedder_info(model).fingerprint) or gallery_path("")


@lru_cache(None)
def shipped_for(fingerprint: str) -> Path | None:
    """Return the shipped gallery that was made with these weights."""
    for path in shipped_galleries():
        header, _ = read_archive(path, "gallery", FORMAT_VERSION, header_only=True)
        if header["fingerprint"] == fingerprint:
            return path
    return None


def _shipped_model(fingerprint: str) -> str:
    path = shipped_for(fingerprint)
    return path.stem if path and path != gallery_path("") else ""


def load_classifier(settings: ClassifierSettings, model: ModelSettings) -> Classifier:
    """Load the gallery for the embedder."""
    info, path = embedder_info(model), chosen_gallery(settings, model)
    gallery = Gallery.load(path)
    if gallery.fingerprint != info.fingerprint or not gallery.calibration.tail:
        gallery = gallery.recalibrated(re_embed(gallery, path, model, info), info)
    detector = model_info(model)
    if not isinstance(detector, YoloInfo):
        own = shipped_for(detector.fingerprint) if info.on_crops else None
        second = SecondOpinion(Gallery.load(own).examples, network_info(detector)) if own else None
        return Classifier(gallery, info, detector.classes, second)
    unmatched = sorted(set(gallery.calibration.thresholds) - set(detector.classes))
    if unmatched and settings.gallery:
        _log.warning(
            "The model has no class %s, so those examples of %s are not used; "
            "build the gallery with this --model",
            *(" or ".join(unmatched), path),
        )
    return OwnClassifier(gallery, info, detector.classes)


def re_embed(
    gallery: Gallery,
    path: Path,
    model: ModelSettings,
    info: EmbedderInfo,
    rebuilt: Examples | None = None,
) -> Examples:
    """Return the examples from `path` as this embedder embeds them.

    Those with a picture are embedded anew. The others give way to examples of their sub-classes:
    `rebuilt` ones or, if they came from a shipped gallery, those that ship with this embedder.
    """
    examples = gallery.examples
    if gallery.fingerprint == info.fingerprint:
        return examples
    pictured = examples.jpegs.astype(bool)
    bare, examples = examples.take(~pictured), examples.take(pictured)
    substitutes = _substitutes(bare, gallery.fingerprint, info) if rebuilt is None else rebuilt
    if lost := _lost(bare, substitutes):
        own = _shipped_model(gallery.fingerprint)
        raise UserError(
            f"{path} was made with another embedder and holds no pictures of {lost}; "
            f"keep to {f'`--model {own}`' if own else 'that one'}, drop those with "
            "`uav-detector gallery remove`, or make them anew from their labelled source: "
            f"`uav-detector gallery carry --gallery {path} --rebuild-from DATASET -o FILE`"
        )
    kept = substitutes.take(np.isin(substitutes.labels, bare.labels))
    if not len(examples):
        return kept
    _log.info("%s is from another embedder; embedding its %d pictures anew", path, len(examples))
    with using_embedder(model) as embedder:
        patches = list(map(Patch, examples.jpegs, examples.boxes))
        examples = replace(examples, embeddings=embedder.embed_patches(patches))
    return kept.joined(examples) if len(kept) else examples


def _substitutes(bare: Examples, made_with: str, info: EmbedderInfo) -> Examples:
    """Return the shipped examples, but for sub-classes in which `bare` has the user's own."""
    old, new = map(shipped_for, (made_with, info.fingerprint)) if len(bare) else (None, None)
    if not (old and new):
        return bare.take(np.arange(0))
    own = bare.labels[~_among(bare, Gallery.load(old).examples)]
    examples = Gallery.load(new).examples
    return examples.take(~np.isin(examples.labels, own))


def _among(examples: Examples, shipped: Examples) -> np.ndarray:
    """Tell which examples are shipped ones. Releases rounded them differently.

    The clip alone does not tell, as a user's pictures may be numbered as the shipped clips are.
    """
    found = np.zeros(len(examples), bool)
    for clip in np.intersect1d(examples.clips, shipped.clips):
        rows = examples.clips == clip
        likeness = examples.embeddings[rows] @ shipped.embeddings[shipped.clips == clip].T
        found[rows] = likeness.max(axis=1) > _SAME_EXAMPLE
    return found


def save_named(gallery: Gallery, clip: str, path: Path) -> None:
    """Bring one flight's names up to date in a file, which a command may have edited meanwhile."""
    with locked(path.resolve().parent):
        stored = Gallery.load(path) if path.exists() else gallery
        if stored.fingerprint != gallery.fingerprint:
            stored = gallery  # as it was re-embedded for this flight
        held, flown = stored.examples, gallery.examples
        pictures = set(flown.jpegs[flown.named_in_flight])
        undone = held.named_in_flight & np.array([jpeg not in pictures for jpeg in held.jpegs])
        rest = held.take((held.clips != clip) & ~undone)
        stored.holding(rest.joined(flown.take(flown.clips == clip))).save(path)


def with_named(gallery: Gallery, path: Path) -> Gallery:
    """Return a gallery with the names that `save_named` has put in a file."""
    named = Gallery.load(path).examples
    return gallery.holding(gallery.examples.joined(named.take(named.named_in_flight)))
