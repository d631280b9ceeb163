"""The losses that shape the embedding."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_detector.networks.embedder import CATEGORY_DIMENSIONS, Embedder, join
from uav_detector.training.batch import Batch

# The paper's 10 and 2 are for raw features; unit vectors are at most 2 apart.
ROUGH_MARGIN, FINE_MARGIN = 0.4, 0.2
_TRIPLETS = 8  # drawn for each object
_BOX_NOISE = 0.06  # of the box's size: about the detector's own error
_LEGIBLE_SIZE = 26.0  # input pixels
_BALANCE = 0.5  # 0 weighs each object equally, 1 each sub-class
_RAREST = 0.005  # a floor on a sub-class's share, or the many rendered ones would take over
_PROXY_SCALE = 10.0
_VIEW_TEMPERATURE = 0.15
_WEIGHTS = {"light": (1.0, 0.4, 0.15), "full": (0.5, 1.5, 0.3)}  # triplets, category, appearance


def triplet_loss(distances: Tensor, same: Tensor, other: Tensor, margin: float) -> Tensor:
    """Eq. 4 of the ADCSP paper over random triplets. All three tensors are (N, N)."""
    usable = same.any(1) & other.any(1)
    near, far = (
        distances.gather(1, torch.multinomial((pairs | ~usable[:, None]).float(), _TRIPLETS, True))
        for pairs in (same, other)
    )
    each = (near[:, :, None] - far[:, None] + margin).clamp(min=0).mean((1, 2))
    return (each * usable).sum() / usable.sum().clamp(min=1)


class EmbeddingLoss(nn.Module):
    """The paper's rough and fine triplet losses and, in most recipes, two terms of our own.

    A softmax over sub-classes trains the category, and a contrast of two views the appearance.
    """

    counts: Tensor
    classes: Tensor

    def __init__(self, class_of_label: np.ndarray, recipe: str) -> None:
        super().__init__()
        self._recipe = recipe
        self.register_buffer("classes", torch.tensor(class_of_label), persistent=False)
        self.proxies = nn.Parameter(0.1 * torch.randn(len(class_of_label), CATEGORY_DIMENSIONS))
        self.register_buffer("counts", torch.ones(len(class_of_label)))

    def prime(self, embeddings: Tensor, labels: Tensor) -> None:
        """Put each sub-class's proxy where a trained network already has its objects."""
        with torch.no_grad():
            for label in set(labels.tolist()):
                mean = embeddings[labels == label, :CATEGORY_DIMENSIONS].mean(0)
                self.proxies[label] = functional.normalize(mean, dim=0)

    def forward(self, embedder: Embedder, maps: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        objects = sample_objects(embedder, maps, batch)
        if len(objects.labels) < 2:
            return {}
        category, appearance = embedder.parts(objects.features)
        if self._recipe == "triplet":
            return self._triplets(join(category, appearance), objects.labels)
        # Rare sub-classes count for more, and objects too small to tell apart for less.
        legible = (objects.sizes / _LEGIBLE_SIZE).clamp(max=1).square()
        self.counts.index_add_(0, objects.labels, legible)
        shares = (self.counts / self.counts.sum()).clamp(min=_RAREST)
        weights = legible * shares[objects.labels] ** -_BALANCE
        logits = _PROXY_SCALE * category @ functional.normalize(self.proxies).T
        named = functional.cross_entropy(logits, objects.labels, reduction="none")
        triplets = self._triplets(
            category if self._recipe == "full" else join(category, appearance), objects.labels
        )
        by_triplets, by_category, by_appearance = _WEIGHTS[self._recipe]
        return {
            **{name: by_triplets * term for name, term in triplets.items()},
            "kind": by_category * (named * weights).sum() / weights.sum(),
            "look": by_appearance * view_loss(appearance, objects.identities, legible),
        }

    def _triplets(self, embeddings: Tensor, labels: Tensor) -> dict[str, Tensor]:
        distances = (2 - 2 * embeddings @ embeddings.T).clamp(min=1e-6).sqrt()
        classes = self.classes[labels]
        same_class, same_label = _same(classes), _same(labels)
        return {
            "rough": triplet_loss(distances, same_class, classes[:, None] != classes, ROUGH_MARGIN),
            "fine": triplet_loss(distances, same_label, same_class & ~same_label, FINE_MARGIN),
        }


def view_loss(embeddings: Tensor, identities: Tensor, weights: Tensor) -> Tensor:
    """Return the cross-entropy of picking an object's other views from among all the rest."""
    same = _same(identities)
    logits = (embeddings @ embeddings.T / _VIEW_TEMPERATURE).masked_fill(
        _diagonal(identities), -1e4
    )
    weights = weights * same.any(1)
    each = -(logits.log_softmax(1) * same).sum(1) / same.sum(1).clamp(min=1)
    return (each * weights).sum() / weights.sum().clamp(min=1)


def _same(ids: Tensor) -> Tensor:
    return (ids[:, None] == ids) & ~_diagonal(ids)


def _diagonal(ids: Tensor) -> Tensor:
    """Compiled, `fill_diagonal_` would be compiled again for each count of objects."""
    places = torch.arange(len(ids), device=ids.device)
    return places[:, None] == places


class Objects(NamedTuple):
    """A batch's objects, ready for the embedder."""

    features: Tensor
    labels: Tensor
    identities: Tensor  # equal for objects that should look alike
    sizes: Tensor


def sample_objects(embedder: Embedder, maps: list[Tensor], batch: Batch) -> Objects:
    """Sample the batch's objects, through boxes about as loose as the detector's."""
    xywh = batch.boxes
    xywh = xywh + _BOX_NOISE * torch.randn_like(xywh) * xywh[..., 2:].repeat(1, 1, 2)
    features = embedder.sample(maps, xywh, xywh.new_full((), batch.pixels.shape[1]))
    sizes = xywh.flatten(0, 1)[batch.slots, 2:].prod(1).sqrt()
    return Objects(
        features.flatten(0, 1).index_select(0, batch.slots), batch.labels, batch.identities, sizes
    )
