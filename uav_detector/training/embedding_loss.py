"""The losses that shape the embedding."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_detector.networks.embedder import DIMENSIONS, Embedder
from uav_detector.perception import boxes
from uav_detector.training.crops import Crop

# The paper's 10 and 2 are for raw features; unit vectors are at most 2 apart.
ROUGH_MARGIN, FINE_MARGIN = 0.4, 0.2
_TRIPLETS = 8  # drawn for each object
_OBJECTS_A_CROP = 32
_BOX_NOISE = 0.06  # of the box's size: about the detector's own error
_PROXY_SCALE = 12.0
_VIEW_TEMPERATURE = 0.15


def triplet_loss(distances: Tensor, same: Tensor, other: Tensor, margin: float) -> Tensor:
    """Eq. 4 of the ADCSP paper over random triplets. All three tensors are (N, N)."""
    usable = same.any(1) & other.any(1)
    if not usable.any():
        return distances.sum() * 0
    near, far = (
        distances[usable].gather(1, torch.multinomial(pairs[usable].float(), _TRIPLETS, True))
        for pairs in (same, other)
    )
    return (near[:, :, None] - far[:, None] + margin).clamp(min=0).mean()


class EmbeddingLoss(nn.Module):
    """The paper's two triplet losses, a softmax over sub-classes, and a two-view term."""

    def __init__(self, class_of_label: np.ndarray) -> None:
        super().__init__()
        self._class_of_label = class_of_label
        self.proxies = nn.Parameter(0.1 * torch.randn(len(class_of_label), DIMENSIONS))

    def forward(
        self, embedder: Embedder, maps: list[Tensor], crops: Sequence[Crop]
    ) -> dict[str, Tensor]:
        device = maps[0].device
        xywh = torch.ones(len(crops), _OBJECTS_A_CROP, 4)
        used = torch.zeros(xywh.shape[:2], dtype=torch.bool)
        labels, objects = [], []
        for index, crop in enumerate(crops):
            largest = np.argsort(-boxes.areas(crop.boxes))[:_OBJECTS_A_CROP]
            xywh[index, : len(largest)] = torch.from_numpy(crop.boxes[largest])
            used[index, : len(largest)] = True
            labels.append(crop.labels[largest])
            objects.append(crop.objects[largest] * len(crops) + index // 2)
        if used.sum() < 2:
            return {}
        xywh += (_BOX_NOISE * torch.randn_like(xywh)) * xywh[..., 2:].repeat(1, 1, 2)
        side = torch.tensor(float(len(crops[0].image)), device=device)
        embeddings = embedder(embedder.sample(maps, xywh.to(device), side)[used])
        label = np.concatenate(labels)
        identities = (self._class_of_label[label], label, np.concatenate(objects))
        return self._terms(embeddings, *(torch.as_tensor(a, device=device) for a in identities))

    def _terms(
        self, embeddings: Tensor, classes: Tensor, labels: Tensor, objects: Tensor
    ) -> dict[str, Tensor]:
        cosines = embeddings @ embeddings.T
        distances = (2 - 2 * cosines).clamp(min=1e-6).sqrt()
        others = ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        same_class, same_label, same_object = (
            (ids[:, None] == ids) & others for ids in (classes, labels, objects)
        )
        logits = _PROXY_SCALE * embeddings @ functional.normalize(self.proxies).T
        # Without this term ten labels would throw colour and shape away.
        views = (cosines / _VIEW_TEMPERATURE).masked_fill(~others, -1e4).log_softmax(1)
        return {
            "rough": triplet_loss(distances, same_class, ~same_class & others, ROUGH_MARGIN),
            "fine": triplet_loss(distances, same_label, same_class & ~same_label, FINE_MARGIN),
            "sub-class": 0.7 * functional.cross_entropy(logits, labels),
            "views": -0.2 * views[same_object].sum() / same_object.sum().clamp(min=1),
        }
