"""A sample of the embeddings that a network has learnt, which matching compares a gallery with."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

from uav_detector.networks.embedder import APPEARANCE_DIMENSIONS, CATEGORY_DIMENSIONS
from uav_detector.networks.network import Network
from uav_detector.training.batch import Batch
from uav_detector.training.embedding_loss import sample_objects

_SMALLEST = 16  # input pixels
_MOST_A_LABEL = 400


def sample_background(network: Network, batches: Iterable[Batch]) -> dict[str, Tensor]:
    """Return the `embeddings` and `labels` of the batches' objects, a bounded number a label."""
    device = next(network.parameters()).device
    embeddings = [torch.empty(0, CATEGORY_DIMENSIONS + APPEARANCE_DIMENSIONS, device=device)]
    labels = [torch.empty(0, dtype=torch.long, device=device)]
    with torch.no_grad():
        for batch in batches:
            _, maps = network.eval().trunk(batch.images)
            objects = sample_objects(network.embedder, maps, batch)
            legible = objects.sizes >= _SMALLEST
            embeddings.append(network.embedder(objects.features)[legible])
            labels.append(objects.labels[legible])
    label = torch.cat(labels)
    order = torch.randperm(len(label), device=device)
    kept = torch.cat(
        [order[:0], *(order[label[order] == one][:_MOST_A_LABEL] for one in set(label.tolist()))]
    )
    return {"embeddings": torch.cat(embeddings)[kept], "labels": label[kept]}
