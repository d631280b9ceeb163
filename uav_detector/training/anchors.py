"""What a new model takes from its data: classes, anchors and MMPW's C."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans

from uav_detector.core import frames
from uav_detector.core.errors import UserError
from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.labels import class_of
from uav_detector.detection.engine import ModelInfo
from uav_detector.networks.architectures import ARCHITECTURES
from uav_detector.training.settings import TrainingSettings

_FRAMES_MEASURED = 200


def describe(
    dataset: Sequence[LabelledFrame],
    labels: Sequence[str],
    settings: TrainingSettings,
    parent: ModelInfo | None,
) -> ModelInfo:
    """Return the model's metadata. One that goes on from `parent` keeps its anchors and classes."""
    classes, clips = {class_of(label) for label in labels}, {frame.clip for frame in dataset}
    if parent:
        return replace(
            parent,
            architecture=settings.prune_to or parent.architecture,
            classes=(*parent.classes, *sorted(classes - set(parent.classes))),
            long_side=settings.long_side,
            trained_clips=tuple(sorted(clips.union(parent.trained_clips))),
            fingerprint="",
            background_embeddings=(),
        )
    occupied = [frame for frame in dataset if len(frame.boxes)]
    size_wh = np.concatenate(
        [
            frame.boxes[:, 2:] * frames.fit_scale(frames.size_of(frame.load()), settings.long_side)
            for frame in occupied[:: math.ceil(len(occupied) / _FRAMES_MEASURED)]
        ]
    )
    strides = ARCHITECTURES[settings.arch].strides
    if settings.anchors:
        anchors = _parse(settings.anchors, len(strides))
    else:
        anchors = cluster(size_wh, len(strides)).round(1)
    return ModelInfo(
        architecture=settings.arch,
        classes=tuple(sorted(classes)),
        strides=strides,
        anchors=tuple((w, h) for w, h in anchors.tolist()),
        mmpw_c=round(float(np.sqrt(size_wh.prod(axis=1)).mean()), 1),
        long_side=settings.long_side,
        trained_clips=tuple(sorted(clips)),
    )


def cluster(size_wh: np.ndarray, count: int) -> np.ndarray:
    """Return `count` sizes by rising area: k-means on logarithms, so that ratios count."""
    points = np.log(np.maximum(size_wh, 1), dtype=float)
    found, _ = kmeans(points, min(count, len(points)), seed=0)
    centres = np.resize(found, (count, 2))  # few distinct sizes leave clusters empty
    return np.exp(centres[np.argsort(centres.sum(axis=1))])


def _parse(text: str, count: int) -> np.ndarray:
    try:
        anchors = np.array([pair.split("x") for pair in text.split(",")], float)
    except ValueError:
        anchors = np.empty(0)
    if anchors.shape != (count, 2) or not ((anchors > 0) & np.isfinite(anchors)).all():
        raise UserError(
            f"anchors is {text!r}; give {count} sizes such as 8x16, with commas between"
        )
    return anchors
