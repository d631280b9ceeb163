"""The second stage: greedy non-maximum suppression by MMPW or IoU, within each class."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from uav_detector.perception import boxes
from uav_detector.perception.detections import SURE, Detections
from uav_detector.perception.settings import NmsSettings

_VOTING_IOU = 0.5


def suppress(candidates: Detections, settings: NmsSettings) -> Detections:
    """Return the surviving candidates, best first, each at the mean of the boxes like it."""
    order = np.argsort(-candidates.scores, kind="stable")
    xywh = candidates.boxes[order].astype(np.float64) * candidates.frame.scale
    threshold, weight, c = settings.mmpw_threshold, settings.mmpw_weight, candidates.frame.mmpw_c
    # Boxes that do not touch can pass only on the Wasserstein term, which has this reach.
    reach = math.sqrt(c) * max(0.0, math.log(weight / threshold)) * (settings.nms == "mmpw")
    strong, weak = _near_pairs(xywh, candidates.classes[order], reach)
    overlap = boxes.iou(xywh[strong], xywh[weak])
    # MMPW is in pixels, so on its own it would leave duplicates on large objects.
    clash = overlap > settings.iou_threshold
    if settings.nms == "mmpw":
        clash[~clash] = boxes.mmpw(xywh[strong[~clash]], xywh[weak[~clash]], c, weight) > threshold
    kept, scores = _survivors(len(order), strong[clash], weak[clash]), candidates.scores[order]

    votes = clash & kept[strong] & (overlap > _VOTING_IOU)
    votes &= (scores[weak] >= SURE) | (scores[strong] < SURE)
    sums = np.column_stack([candidates.boxes[order], np.ones(len(order))]) * scores[:, None]
    np.add.at(sums, strong[votes], sums[weak[votes]])
    voted = (sums[kept, :4] / sums[kept, 4:]).astype(np.float32)
    return replace(candidates.take(order[kept]), boxes=voted)


def _near_pairs(xywh: np.ndarray, classes: np.ndarray, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Return (lower, higher) indices of boxes of one class that are within `gap` of each other.

    A sweep along x, so the cost follows the neighbours and not the square of the count.
    """
    low, high = xywh[:, :2], xywh[:, :2] + xywh[:, 2:] + gap
    lane = classes * (high.max(initial=0) - low.min(initial=0) + 1)
    order = np.argsort(low[:, 0] + lane)
    ends = np.searchsorted((low[:, 0] + lane)[order], (high[:, 0] + lane)[order], side="right")
    counts = ends - np.arange(1, len(order) + 1)
    second = np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)
    top, bottom = low[order, 1], high[order, 1]
    near = (np.repeat(top, counts) <= bottom[second]) & (top[second] <= np.repeat(bottom, counts))
    a, b = np.repeat(order, counts)[near], order[second[near]]
    return np.minimum(a, b), np.maximum(a, b)


def _survivors(count: int, strong: np.ndarray, weak: np.ndarray) -> np.ndarray:
    """Return the mask that greedy NMS keeps, where each `strong` box would drop its `weak` one."""
    dropped = np.zeros(count, bool)
    while strong.size:
        # A box that nothing left can drop is kept, and drops its own.
        threatened = np.zeros(count, bool)
        threatened[weak] = True
        dropped[weak[~threatened[strong]]] = True
        undecided = ~(dropped[strong] | dropped[weak])
        strong, weak = strong[undecided], weak[undecided]
    return ~dropped
