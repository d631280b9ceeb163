"""The loss of positioning and of the rough class head."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from uav_detector.perception.detector import LOG_SIZE_LIMIT
from uav_detector.perception.engine import ModelInfo
from uav_detector.training.assignment import assign, background_mask
from uav_detector.training.crops import Crop
from uav_detector.training.settings import TrainingSettings

_BOX_WEIGHT = 4.0


def mmpw_loss(truth: Tensor, predicted: Tensor, c: float, weight: float) -> tuple[Tensor, Tensor]:
    """Eq. 10 of MMPW-Net for (N, 4) boxes, and their IoU.

    The corner term t is bounded as t / (1 + t), or one far box would swamp its batch.
    """
    low = predicted[:, :2] - truth[:, :2]
    high = low + predicted[:, 2:] - truth[:, 2:]
    corners = (low.square() + high.square()).sum(1)  # twice Eq. 8
    shared = (truth[:, 2:] + high.clamp(max=0) - low.clamp(min=0)).clamp(min=0).prod(1)
    iou = shared / (truth[:, 2:].prod(1) + predicted[:, 2:].prod(1) - shared)
    closeness = torch.exp(-torch.sqrt(corners / (2 * c) + 1e-9))  # the root of 0 has no gradient
    t = corners / truth[:, 2:].square().sum(1)
    measure = weight * closeness + (1 - weight) * (iou - t / (1 + t))
    return 1 - measure, iou


def detection_loss(
    table: Tensor,
    crops: Sequence[Crop],
    class_of_label: np.ndarray,
    info: ModelInfo,
    settings: TrainingSettings,
) -> dict[str, Tensor]:
    """Return the loss terms for the `Network.table` of a batch."""
    side = len(crops[0].image)
    found = [assign(crop.boxes, side, info, settings) for crop in crops]

    def joined(parts: list[np.ndarray], dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(np.concatenate(parts), dtype=dtype, device=table.device)

    rows = joined([i * table.shape[1] + p.rows for i, p in enumerate(found)], torch.long)
    priors = joined([p.priors for p in found])
    truth = joined([crop.boxes[p.objects] for crop, p in zip(crops, found)])
    classes = joined(
        [class_of_label[c.labels[p.objects]] for c, p in zip(crops, found)], torch.long
    )
    table = table.flatten(0, 1)
    positive = table[rows]

    size = priors[:, 2:4] * positive[:, 2:4].clamp(-LOG_SIZE_LIMIT, LOG_SIZE_LIMIT).exp()
    centre = priors[:, :2] + positive[:, :2] * priors[:, 4:]
    predicted = torch.cat([centre - size / 2, size], 1)
    box, iou = mmpw_loss(truth, predicted, info.mmpw_c, settings.mmpw_weight)
    if settings.box_loss == "iou":
        box = 1 - iou

    objectness = torch.zeros_like(table[:, 4])
    objectness[rows] = joined([p.objectness for p in found])
    weights = joined([background_mask(crop.ignored, side, info) for crop in crops])
    weights[rows] = 1
    # The class head also learns how well its box fits, so that NMS keeps the best one.
    quality = torch.zeros_like(positive[:, 5:])
    quality.scatter_(1, classes[:, None], (iou.detach()[:, None] * 1.2).clamp(0.2, 1))

    count = max(len(rows), 8 * len(crops))
    return {
        "box": _BOX_WEIGHT * box.sum() / count,
        "objectness": cross_entropy(table[:, 4], objectness, weights, reduction="sum") / count,
        "class": cross_entropy(positive[:, 5:], quality, reduction="sum") / count,
    }
