"""Batches of augmented crops. A batch depends on the seed and its step alone, so runs resume."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.labelled import LabelledFrame, labels_in
from uav_detector.training import augmentation
from uav_detector.training.mix import TrainingSet
from uav_detector.training.settings import TrainingSettings

_ON_OBJECT_SHARE = 0.85
_STRETCH = 1.1  # of each side, either way
_CLOSEST = 4.0  # the zoom of the nearest close-up
_INVERTED_SHARE = 0.25  # of the grey crops, as a thermal camera gives them when set to black-hot
_LEAST_VISIBLE = 0.45
_MOST_PADDING = 0.05  # of a crop's side lies beyond the picture, where that is large enough


@dataclass(frozen=True)
class Crop:
    """One training picture; boxes are in its pixels."""

    image: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray  # indices into `CropSampler.labels`
    identities: np.ndarray  # equal for views of one object, or of one rendered sub-class
    ignored: np.ndarray
    blended: bool = False  # with another, so that its objects' appearance is mixed
    classes: frozenset[str] | None = None  # the only ones that are labelled in it

    def keeping(self, kept: np.ndarray) -> Crop:
        """Turn the objects outside a mask into ignored regions."""
        ignored = np.concatenate([self.ignored, self.boxes[~kept]])
        return replace(
            self,
            boxes=self.boxes[kept],
            labels=self.labels[kept],
            identities=self.identities[kept],
            ignored=ignored[boxes.areas(ignored) > 0],
        )


class CropSampler:
    """Cuts pairs of crops, mostly round objects and with rare sub-classes favoured.

    Pictures are read when they are needed, and only the latest `cache_bytes` of them are kept.
    `labels` get a number even if no picture has them.
    """

    def __init__(
        self,
        sets: Sequence[TrainingSet],
        rendered: Sequence[LabelledFrame],
        settings: TrainingSettings,
        cache_bytes: int,
        labels: Collection[str] = (),
    ) -> None:
        self._real = sum(len(part.frames) for part in sets)
        parts = [*sets, TrainingSet(rendered)]
        self._frames = [frame for part in parts for frame in part.frames]
        self._sets = [part for part in parts for _ in part.frames]
        self._settings = settings
        self.labels = sorted({*labels, *labels_in(self._frames)})
        counts = Counter(label for frame in self._frames for label in frame.labels)
        self._numbers = [np.searchsorted(self.labels, frame.labels) for frame in self._frames]
        self._weights = [
            np.array([counts[label] ** -0.5 for label in frame.labels]) for frame in self._frames
        ]
        # The root keeps a few crowded frames from filling every batch.
        odds = np.sqrt([weights.sum() + 0.01 for weights in self._weights])
        for part, own in zip(sets, np.split(odds, np.cumsum([len(s.frames) for s in sets]))):
            if part.share and own.size:
                own[:] *= part.share / own.sum()
        share = settings.simulated_share if rendered else 0.0
        for own, total in zip(np.split(odds, [self._real]), (1 - share, share)):
            own[:] *= total / (own.sum() or 1)
        self._odds = odds
        self._cache: OrderedDict[int, tuple[np.ndarray, np.ndarray]] = OrderedDict()
        self._room = cache_bytes

    def _picture(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        if index not in self._cache:
            image = self._frames[index].load()
            scale = frames.fit_scale(frames.size_of(image), self._settings.long_side)
            self._cache[index] = frames.rescale(image, scale * self._sets[index].scale)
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
            place = self._place(int(index), rng)
            # A pair shares its colours, so that the embedding learns to keep them. Rendered
            # sub-classes are named by their paint, and keep their hue.
            colours = augmentation.colour_matrix(rng)
            if rng.random() < self._settings.recolour and index < self._real:
                colours = colours @ augmentation.hue_matrix(rng.uniform(0, 2 * np.pi))
            if self._settings.grey and rng.random() < self._settings.grey and index < self._real:
                colours = np.full((3, 3), -1 / 3 if rng.random() < _INVERTED_SHARE else 1 / 3)
            for _ in range(2):
                own = np.random.default_rng(spoiling.spawn(1)[0])
                crop = self._cut(int(index), place, rng)
                crop = replace(crop, image=augmentation.expose(crop.image, colours, rng))
                crops.append(self._spoil(crop, own))
        return crops

    def _place(self, index: int, rng: np.random.Generator) -> np.ndarray:
        image, factors = self._picture(index)
        weights = self._weights[index]
        if weights.size and rng.random() < _ON_OBJECT_SHARE:
            chosen = rng.choice(len(weights), p=weights / weights.sum())
            return boxes.centres(self._frames[index].boxes[chosen] * factors)
        return rng.uniform((0, 0), frames.size_of(image))

    def _cut(self, index: int, place: np.ndarray, rng: np.random.Generator) -> Crop:
        frame, settings, side = self._frames[index], self._settings, self._settings.crop
        image, factors = self._picture(index)
        zoom = settings.zoom ** rng.triangular(-1, 0, 1)
        if settings.close_ups and rng.random() < settings.close_ups:
            zoom = settings.zoom * (_CLOSEST / settings.zoom) ** rng.random()
        gain = zoom * _STRETCH ** rng.uniform(-1, 1, 2)
        gain *= np.where(rng.random(2) < (0.5, settings.upside_down), -1, 1)
        roll = np.radians(settings.roll) * rng.triangular(-1, 0, 1)
        if settings.quarter_turns and rng.random() < settings.quarter_turns:
            roll += np.pi / 2
        linear = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]) * gain
        middle = place + side * rng.uniform(-0.35, 0.35, 2) / gain
        half = np.divide(frames.size_of(image), 2)
        leeway = (half - side * (0.5 - _MOST_PADDING) / abs(gain)).clip(0)
        shift = side / 2 - linear @ middle.clip(half - leeway, half + leeway)
        # OpenCV puts whole coordinates at the centres of pixels, boxes at their edges.
        warp = np.column_stack([linear, shift + (linear.sum(axis=1) - 1) / 2])
        pixels = cv2.warpAffine(image, warp, (side, side), borderValue=(frames.PADDING,) * 3)

        def move(xywh: np.ndarray, power: int) -> np.ndarray:
            """Bound what a box holds: an ellipse with a `power` of 2, the whole of it with 1."""
            scaled = xywh * factors
            size = (scaled[:, 2:] ** power @ abs(linear.T) ** power) ** (1 / power)
            return boxes.from_centres(boxes.centres(scaled) @ linear.T + shift, size)

        whole = move(frame.boxes, 2)
        cut = boxes.clip(whole, (side, side))
        labels = self._numbers[index]
        own = -1 - index - np.arange(len(labels)) * len(self._frames)
        return Crop(
            image=pixels,
            boxes=cut.astype(np.float32),
            labels=labels,
            identities=own if index < self._real else labels,
            ignored=boxes.clip(move(frame.ignored, 1), (side, side)),
            classes=self._sets[index].classes,
        ).keeping(
            (boxes.areas(cut) >= _LEAST_VISIBLE * boxes.areas(whole)) & (cut[:, 2:] >= 2).all(1)
        )

    def _spoil(self, crop: Crop, rng: np.random.Generator) -> Crop:
        settings, image = self._settings, crop.image
        chances = iter(rng.random(8))
        if next(chances) < settings.mixup:
            index = int(rng.choice(len(self._frames), p=self._odds))
            crop = _blend(crop, self._cut(index, self._place(index, rng), rng), rng.beta(32, 32))
            image = crop.image
        if next(chances) < settings.background_replacement:
            index = int(rng.integers(self._real))
            place = rng.uniform((0, 0), frames.size_of(self._picture(index)[0]))
            other = self._cut(index, place, rng)
            occupied = np.concatenate([crop.boxes, crop.ignored, other.boxes, other.ignored])
            image = augmentation.replace_background(image, other.image, occupied, rng)
            crop = replace(crop, classes=_labelled_in_both(crop, other))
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
            (settings.compression, augmentation.compress),
        ):
            if next(chances) < share:
                image = change(image, rng)
        return replace(crop, image=image)


def _blend(a: Crop, b: Crop, share: float) -> Crop:
    image = cv2.addWeighted(a.image, share, b.image, 1 - share, 0)
    parts = zip(*((crop.boxes, crop.labels, crop.identities, crop.ignored) for crop in (a, b)))
    xywh, labels, identities, ignored = map(np.concatenate, parts)
    return Crop(image, xywh, labels, identities, ignored, True, _labelled_in_both(a, b))


def _labelled_in_both(a: Crop, b: Crop) -> frozenset[str] | None:
    if a.classes is None or b.classes is None:
        return b.classes if a.classes is None else a.classes
    return a.classes & b.classes
