"""Batches for the crop embedder: objects in two views each, and then what is no object."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from uav_detector.core.errors import UserError
from uav_detector.training import augmentation
from uav_detector.training.embedder.samples import NO_OBJECT, Sample
from uav_detector.training.embedder.views import view_of, with_shadow

LEGIBLE = 20.0  # pixels, below which an object teaches less and less of its sub-class
_BARE = 3 / 8  # crops of no object, for each pair
_SHADOWS, _RECOLOURED, _GREY, _INVERTED = 0.25, 0.15, 0.08, 0.25  # the last is of the grey ones
_NEIGHBOURS = 0.3  # of the objects come with another from their picture, and so in their light


class Pool(NamedTuple):
    """One data set's samples, by picture, and its share of the objects in a batch."""

    pictures: Sequence[Sequence[Sample]]
    share: float
    rendered: bool = False  # so that all objects of a label are twins


class CropBatch(NamedTuple):
    """A row for each crop."""

    crops: Tensor
    labels: Tensor  # indices into `CropBatches.labels`; -1 for no object
    identities: Tensor  # equal for views of one object
    sizes: Tensor
    whole: Tensor  # as in `View`


class CropBatches(Dataset[CropBatch]):
    """A batch depends on the seed and its step alone. Rare sub-classes are favoured."""

    def __init__(self, pools: Sequence[Pool], pairs: int, seed: int) -> None:
        self._pairs, self._seed = pairs, seed
        self._samples: list[Sample] = []
        self._fellows: list[list[int]] = []  # each sample's picture's, of its label
        self._rendered: list[bool] = []
        odds, bare = [], []
        for pool in pools:
            start = len(self._samples)
            for picture in pool.pictures:
                by_label = defaultdict(list)
                for sample in picture:
                    by_label[sample.label].append(len(self._samples))
                    self._fellows.append(by_label[sample.label])
                    self._samples.append(sample)
            own = self._samples[start:]
            self._rendered += [pool.rendered] * len(own)
            counts = Counter(sample.label for sample in own)
            weights = np.array(
                [counts[s.label] ** -0.5 * min(s.size / LEGIBLE, 1) * bool(s.label) for s in own]
            )
            odds.append(pool.share * weights / (weights.sum() or 1))
            bare += [start + n for n, sample in enumerate(own) if sample.label == NO_OBJECT]
        self.labels = sorted({sample.label for sample in self._samples} - {NO_OBJECT})
        if not (self.labels and bare):
            raise UserError("the data sets lack objects or bare ground; add labelled pictures")
        self._bare, self._odds = bare, np.cumsum(np.concatenate(odds))

    def __getitem__(self, step: int) -> CropBatch:
        rng = np.random.default_rng([self._seed, step])
        chosen = np.searchsorted(self._odds, rng.random(self._pairs) * self._odds[-1]).tolist()
        for place in np.flatnonzero(rng.random(self._pairs - 1) < _NEIGHBOURS).tolist():
            chosen[place + 1] = int(rng.choice(self._fellows[chosen[place]]))
        rows = []
        for index in chosen:
            sample, rendered = self._samples[index], self._rendered[index]
            label, colours = self.labels.index(sample.label), _colours(rng, rendered)
            for _ in range(2):
                view = view_of(sample, colours, self._any_bare(rng).pixels, rng)
                rows.append((view.crop, label, -1 - label if rendered else index, *view[1:]))
        for _ in range(int(_BARE * self._pairs) + 1):
            sample = self._any_bare(rng)
            sample = with_shadow(sample, rng) if rng.random() < _SHADOWS else sample
            view = view_of(sample, _colours(rng, False), self._any_bare(rng).pixels, rng)
            rows.append((view.crop, -1, 0, view.size, np.nan))
        crops, labels, identities, sizes, whole = (torch.tensor(np.array(c)) for c in zip(*rows))
        return CropBatch(crops, labels, identities, sizes.float(), whole.float())

    def _any_bare(self, rng: np.random.Generator) -> Sample:
        return self._samples[self._bare[rng.integers(len(self._bare))]]


def _colours(rng: np.random.Generator, rendered: bool) -> np.ndarray:
    """Return a pair's light. Rendered sub-classes are named by their paint, and keep their hue."""
    if rendered:
        return augmentation.colour_matrix(rng)
    if rng.random() < _GREY:
        return np.full((3, 3), -1 / 3 if rng.random() < _INVERTED else 1 / 3)
    hue = rng.uniform(0, 2 * np.pi) * (rng.random() < _RECOLOURED)
    return augmentation.colour_matrix(rng) @ augmentation.hue_matrix(hue)
