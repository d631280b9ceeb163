"""The loss of positioning and of the rough class head."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from uav_detector.detection.decoding import LOG_SIZE_LIMIT
from uav_detector.detection.engine import ModelInfo
from uav_detector.training.batch import Batch
from uav_detector.training.settings import TrainingSettings

_BOX_WEIGHT = 4.0
_SCORE_POWER, _FIT_POWER = 0.5, 4.0  # in how well a positive answers for its object
_LEAST_WEIGHT = 0.1  # of a positive that answers badly, so that it may still learn to


def mmpw_loss(truth: Tensor, predicted: Tensor, c: float, weight: float) -> tuple[Tensor, Tensor]:
    """Eq. 10 of MMPW-Net for (N, 4) boxes, and their IoU.

    The corner term t is bounded as t / (1 + t), or one far box would swamp its batch.
    """
    low = predicted[:, :2] - truth[:, :2]
    high = low + predicted[:, 2:] - truth[:, 2:]
    corners = (low.square() + high.square()).sum(1)  # twice Eq. 8
    shared = _area((truth[:, 2:] + high.clamp(max=0) - low.clamp(min=0)).clamp(min=0))
    iou = shared / (_area(truth[:, 2:]) + _area(predicted[:, 2:]) - shared)
    closeness = torch.exp(-torch.sqrt(corners / (2 * c) + 1e-9))  # the root of 0 has no gradient
    t = corners / truth[:, 2:].square().sum(1)
    measure = weight * closeness + (1 - weight) * (iou - t / (1 + t))
    return 1 - measure, iou


def _area(size_wh: Tensor) -> Tensor:
    return size_wh[:, 0] * size_wh[:, 1]  # the gradient of `prod` makes a GPU wait


def alignment(scores: Tensor, iou: Tensor, owners: Tensor) -> Tensor:
    """Return how well each positive answers for its object, as a share of that object's best."""
    merit = scores.clamp(min=1e-6) ** _SCORE_POWER * (iou + 0.1) ** _FIT_POWER
    return merit / torch.zeros_like(merit).scatter_reduce(0, owners, merit, "amax")[owners]


def detection_loss(
    table: Tensor, batch: Batch, info: ModelInfo, settings: TrainingSettings
) -> dict[str, Tensor]:
    """Return the loss terms for the `Network.table` of a batch."""
    # Where a data set does not label a class, a prediction of that class may well be right.
    claims = table.detach()[..., 5:].transpose(1, 2)
    surest_labelled = claims.where(batch.labelled[..., None], -torch.inf).amax(1)
    refutable = (surest_labelled == claims.amax(1)).flatten()
    table, priors, classes = table.flatten(0, 1), batch.priors, batch.classes[:, None]
    positive = table.index_select(0, batch.rows)

    size = priors[:, 2:4] * positive[:, 2:4].clamp(-LOG_SIZE_LIMIT, LOG_SIZE_LIMIT).exp()
    centre = priors[:, :2] + positive[:, :2] * priors[:, 4:]
    predicted = torch.cat([centre - size / 2, size], 1)
    box, iou = mmpw_loss(batch.truth, predicted, info.mmpw_c, settings.mmpw_weight)
    if settings.box_loss == "iou":
        box = 1 - iou

    iou, wanted, weights = iou.detach(), batch.objectness, torch.ones_like(box)
    if settings.positives == "aligned":
        chances = positive.detach()[:, 4:].sigmoid()
        scores = chances[:, 0] * chances.gather(1, classes + 1)[:, 0]
        wanted = alignment(scores * wanted.square(), iou, batch.owners)
        weights = wanted.clamp(min=_LEAST_WEIGHT)
    objectness = torch.zeros_like(table[:, 4]).index_copy(0, batch.rows, wanted)
    counted = (batch.background & refutable).float().index_fill(0, batch.rows, 1)
    # The class head also learns how well its box fits, so that NMS keeps the best one.
    quality = torch.zeros_like(positive[:, 5:])
    quality.scatter_(1, classes, (iou[:, None] * 1.2).clamp(0.2, 1))

    count = weights.sum().clamp(min=8 * len(batch.pixels))
    named = cross_entropy(positive[:, 5:], quality, weights[:, None], reduction="sum")
    return {
        "box": _BOX_WEIGHT * (box * weights).sum() / count,
        "objectness": cross_entropy(table[:, 4], objectness, counted, reduction="sum") / count,
        "class": named / count,
    }
