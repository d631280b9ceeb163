"""Which predictions answer for which object: the cells round its centre, on anchors that fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.detection.engine import ModelInfo
from uav_detector.networks.architectures import ARCHITECTURES
from uav_detector.training.augmentation import covered
from uav_detector.training.settings import TrainingSettings

_SHAPE_RATIO = 2.3  # by shape, an anchor takes objects whose sides are within this factor
_BEST_ANCHORS = {"four": 2, "one": 2, "aligned": 3}  # that an object takes by MMPW or IoU
_NEIGHBOURS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


class Positives(NamedTuple):
    """One row for each prediction that has an object."""

    rows: np.ndarray  # into `Network.table`
    objects: np.ndarray
    objectness: np.ndarray
    priors: np.ndarray  # (N, 5): the cell's centre, the anchor's size, the stride


def soft_objectness(offset_xy: np.ndarray) -> np.ndarray:
    """Eq. 3 of the ADCSP paper, for the offset in cells between a cell and an object's centre."""
    return 1 - (offset_xy**2).sum(axis=-1) / 4


def assign(xywh: np.ndarray, side: int, info: ModelInfo, settings: TrainingSettings) -> Positives:
    """Assign the objects of a square crop. The arrays run over (object, anchor, cell)."""
    anchors, strides = np.array(info.anchors)[:, None], np.array(info.strides)[:, None, None]
    centre = boxes.centres(xywh)[:, None, None] / strides - 0.5
    if settings.positives != "one":
        cells = np.floor(centre).astype(int) + _NEIGHBOURS
        objectness = soft_objectness(centre - cells)
    else:
        cells = np.rint(centre).astype(int)
        objectness = np.ones(cells.shape[:3])
    places, sizes, steps = np.broadcast_arrays((cells + 0.5) * strides, anchors, strides)

    truth, way = xywh[:, None, None], settings.assignment
    way = ARCHITECTURES[info.architecture].assignment if way == "auto" else way
    if way == "shape":
        misfit = np.abs(np.log(truth[..., 2:] / anchors)).max(axis=3)
        taken = (misfit < np.log(_SHAPE_RATIO)) | (misfit == misfit.min(axis=1, keepdims=True))
        fit = objectness - 0.25 * misfit
    else:
        placed = boxes.from_centres(places, sizes)
        if way == "mmpw":
            fit = boxes.mmpw(truth, placed, info.mmpw_c, settings.mmpw_weight)
        else:
            fit = boxes.iou(truth, placed)
        ranks = np.argsort(-fit.max(axis=2, keepdims=True), axis=1).argsort(axis=1)
        taken = ranks < _BEST_ANCHORS[settings.positives]

    columns = side // strides
    starts = (np.cumsum(columns**2) - columns.ravel() ** 2)[:, None]
    rows = starts + cells[..., 1] * columns[..., 0] + cells[..., 0]
    claims = np.nonzero(taken & ((cells >= 0) & (cells < columns)).all(axis=3))
    # In a crowd, a prediction goes to the object that fits it best.
    order = np.argsort(-fit[claims])
    first = order[np.unique(rows[claims][order], return_index=True)[1]]
    won = tuple(index[first] for index in claims)
    priors = np.column_stack([places[won], sizes[won], steps[won][:, 0]])
    return Positives(rows[won], won[0], objectness[won], priors)


def background_mask(ignored: np.ndarray, side: int, info: ModelInfo) -> np.ndarray:
    """Return, for each row of `Network.table`, whether its cell is clear of ignored regions."""
    masks = [~covered(ignored / stride, side // stride) for stride in info.strides]
    return np.concatenate(masks, axis=None)
