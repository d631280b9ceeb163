"""Batches of augmented crops. A batch depends on the seed and its step alone, so runs resume."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import torch

from uav_detector.data.labelled import LabelledFrame, labels_in
from uav_detector.perception import boxes, frames
from uav_detector.training.settings import TrainingSettings

_CACHED_PICTURES = 768  # about 2.5 GB at the default size, however large the data set
_ON_OBJECT_SHARE = 0.85
_ZOOM = 1.45  # crops are scaled by up to this, either way
_LEAST_VISIBLE = 0.45


@dataclass(frozen=True)
class Crop:
    """One training picture; boxes are in its pixels."""

    image: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray  # indices into `CropSampler.labels`
    looks: np.ndarray  # equal for two views of one object, and for rendered ones of one sub-class
    ignored: np.ndarray


def as_images(crops: Sequence[Crop]) -> torch.Tensor:
    """Return the crops as the trunk takes them."""
    return torch.from_numpy(np.stack([crop.image for crop in crops])).permute(0, 3, 1, 2).float()


class CropSampler:
    """Cuts pairs of crops, mostly round objects and with rare sub-classes favoured."""

    def __init__(
        self,
        real: Sequence[LabelledFrame],
        rendered: Sequence[LabelledFrame],
        settings: TrainingSettings,
    ) -> None:
        self._frames = [*real, *rendered]
        self._real = len(real)
        self._settings = settings
        self.labels = labels_in(self._frames)
        counts = Counter(label for frame in self._frames for label in frame.labels)
        self._weights = [
            np.array([counts[label] ** -0.5 for label in frame.labels]) for frame in self._frames
        ]
        # The root keeps a few crowded frames from filling every batch.
        odds = np.sqrt([weights.sum() + 0.01 for weights in self._weights])
        share = settings.simulated_share if rendered else 0.0
        for part, total in ((odds[: len(real)], 1 - share), (odds[len(real) :], share)):
            part[:] *= total / (part.sum() or 1)
        self._odds = odds
        self._picture = lru_cache(_CACHED_PICTURES)(self._load)

    def _load(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        image = self._frames[index].load()
        scale = frames.fit_scale(frames.size_of(image), self._settings.long_side)
        return frames.rescale(image, scale)

    def batch(self, step: int) -> list[Crop]:
        """Return a step's crops; those at 2i and 2i + 1 show the same place."""
        rng = np.random.default_rng([self._settings.seed, step])
        crops = []
        for index in rng.choice(len(self._frames), self._settings.pairs, p=self._odds):
            image, factors = self._picture(int(index))
            weights = self._weights[index]
            if weights.size and rng.random() < _ON_OBJECT_SHARE:
                chosen = rng.choice(len(weights), p=weights / weights.sum())
                place = boxes.centres(self._frames[index].boxes[chosen] * factors)
            else:
                place = rng.uniform((0, 0), frames.size_of(image))
            # A pair shares its colours, so that the embedding learns to keep them.
            colours = _colour_matrix(rng)
            crops += [self._cut(int(index), place, colours, rng) for _ in range(2)]
        return crops

    def _cut(
        self, index: int, place: np.ndarray, colours: np.ndarray, rng: np.random.Generator
    ) -> Crop:
        frame, side = self._frames[index], self._settings.crop
        image, factors = self._picture(index)
        gain = _ZOOM ** rng.uniform(-1, 1) * 1.08 ** rng.uniform(-1, 1, 2)
        gain[0] *= rng.choice((-1, 1))
        shift = side * rng.uniform(0.15, 0.85, 2) - gain * place
        # OpenCV puts whole coordinates at the centres of pixels, boxes at their edges.
        warp = np.column_stack([np.diag(gain), shift + (gain - 1) / 2])
        pixels = cv2.warpAffine(image, warp, (side, side), borderValue=(frames.PADDING,) * 3)

        def move(xywh: np.ndarray) -> np.ndarray:
            scaled = xywh * factors
            return boxes.from_centres(
                boxes.centres(scaled) * gain + shift, scaled[:, 2:] * abs(gain)
            )

        whole = move(frame.boxes)
        cut = boxes.clip(whole, (side, side))
        kept = (boxes.areas(cut) >= _LEAST_VISIBLE * boxes.areas(whole)) & (cut[:, 2:] >= 2).all(1)
        ignored = np.concatenate([boxes.clip(move(frame.ignored), (side, side)), cut[~kept]])
        labels = np.searchsorted(self.labels, frame.labels[kept])
        own = -1 - index - np.flatnonzero(kept) * len(self._frames)
        return Crop(
            image=_expose(pixels, colours, rng),
            boxes=cut[kept].astype(np.float32),
            labels=labels,
            looks=own if index < self._real else labels,
            ignored=ignored[boxes.areas(ignored) > 0],
        )


def _colour_matrix(rng: np.random.Generator) -> np.ndarray:
    """Return a change of saturation and white balance."""
    saturation = rng.uniform(0.65, 1.35)
    return (saturation * np.eye(3) + (1 - saturation) / 3) * rng.uniform(0.92, 1.08, (3, 1))


def _expose(image: np.ndarray, colours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.12:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.2))
    contrast, brightness = 1.35 ** rng.uniform(-1, 1), rng.uniform(-18, 18)
    return cv2.transform(image, np.column_stack([colours * contrast, np.full(3, brightness)]))
