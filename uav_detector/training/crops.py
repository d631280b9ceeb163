"""Batches of augmented crops. A batch depends on the seed and its step alone, so runs resume."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from uav_detector.data.labelled import LabelledFrame, labels_in
from uav_detector.perception import boxes, frames
from uav_detector.training import augmentation
from uav_detector.training.settings import TrainingSettings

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

    def keeping(self, kept: np.ndarray) -> Crop:
        """Turn the objects outside a mask into ignored regions."""
        ignored = np.concatenate([self.ignored, self.boxes[~kept]])
        parts = (self.boxes[kept], self.labels[kept], self.looks[kept])
        return Crop(self.image, *parts, ignored[boxes.areas(ignored) > 0])


def as_images(crops: Sequence[Crop]) -> torch.Tensor:
    """Return the crops as the trunk takes them."""
    return torch.from_numpy(np.stack([crop.image for crop in crops])).permute(0, 3, 1, 2).float()


class CropSampler:
    """Cuts pairs of crops, mostly round objects and with rare sub-classes favoured.

    Pictures are read when they are needed, and only the latest `cache_bytes` of them are kept.
    """

    def __init__(
        self,
        real: Sequence[LabelledFrame],
        rendered: Sequence[LabelledFrame],
        settings: TrainingSettings,
        cache_bytes: int,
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
        self._cache: OrderedDict[int, tuple[np.ndarray, np.ndarray]] = OrderedDict()
        self._room = cache_bytes

    def _picture(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        if index not in self._cache:
            image = self._frames[index].load()
            scale = frames.fit_scale(frames.size_of(image), self._settings.long_side)
            self._cache[index] = frames.rescale(image, scale)
            self._room -= self._cache[index][0].nbytes
        self._cache.move_to_end(index)
        while self._room < 0 and len(self._cache) > 1:
            self._room += self._cache.popitem(last=False)[1][0].nbytes
        return self._cache[index]

    def batch(self, step: int, part: int = 0, parts: int = 1) -> list[Crop]:
        """Return one process's part of a step's crops; those at 2i and 2i + 1 show one place."""
        rng = np.random.default_rng([self._settings.seed, step, part])
        # With a stream of their own, switching an augmentation off changes no other choice.
        spoiling = np.random.SeedSequence([self._settings.seed, step, part, 1])
        crops = []
        for index in rng.choice(len(self._frames), self._settings.pairs // parts, p=self._odds):
            image, factors = self._picture(int(index))
            weights = self._weights[index]
            if weights.size and rng.random() < _ON_OBJECT_SHARE:
                chosen = rng.choice(len(weights), p=weights / weights.sum())
                place = boxes.centres(self._frames[index].boxes[chosen] * factors)
            else:
                place = rng.uniform((0, 0), frames.size_of(image))
            # A pair shares its colours, so that the embedding learns to keep them.
            colours = augmentation.colour_matrix(rng)
            for _ in range(2):
                crop = self._cut(int(index), place, rng)
                crop = replace(crop, image=augmentation.expose(crop.image, colours, rng))
                crops.append(self._spoil(crop, np.random.default_rng(spoiling.spawn(1)[0])))
        return crops

    def _cut(self, index: int, place: np.ndarray, rng: np.random.Generator) -> Crop:
        frame, side = self._frames[index], self._settings.crop
        image, factors = self._picture(index)
        gain = _ZOOM ** rng.uniform(-1, 1) * 1.08 ** rng.uniform(-1, 1, 2)
        gain[0] *= rng.choice((-1, 1))
        if self._settings.upside_down and rng.random() < self._settings.upside_down:
            gain[1] *= -1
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
        labels = np.searchsorted(self.labels, frame.labels)
        own = -1 - index - np.arange(len(labels)) * len(self._frames)
        return Crop(
            image=pixels,
            boxes=cut.astype(np.float32),
            labels=labels,
            looks=own if index < self._real else labels,
            ignored=boxes.clip(move(frame.ignored), (side, side)),
        ).keeping(
            (boxes.areas(cut) >= _LEAST_VISIBLE * boxes.areas(whole)) & (cut[:, 2:] >= 2).all(1)
        )

    def _spoil(self, crop: Crop, rng: np.random.Generator) -> Crop:
        settings, image = self._settings, crop.image
        chances = iter(rng.random(6))
        if next(chances) < settings.background_replacement:
            index = int(rng.integers(self._real))
            place = rng.uniform((0, 0), frames.size_of(self._picture(index)[0]))
            other = self._cut(index, place, rng)
            occupied = np.concatenate([crop.boxes, crop.ignored, other.boxes, other.ignored])
            image = augmentation.replace_background(image, other.image, occupied, rng)
        if next(chances) < settings.edge_noise:
            image = augmentation.add_edge_noise(image, crop.boxes, rng)
        if next(chances) < settings.cutout:
            image, holes = augmentation.cut_out(image, rng)
            hidden = boxes.intersection(crop.boxes[:, None], holes).sum(axis=1)
            crop = crop.keeping(hidden <= (1 - _LEAST_VISIBLE) * boxes.areas(crop.boxes))
        for share, change in (
            (settings.motion_blur, augmentation.smear),
            (settings.low_light, augmentation.darken),
            (settings.noise, augmentation.add_noise),
        ):
            if next(chances) < share:
                image = change(image, rng)
        return replace(crop, image=image)
