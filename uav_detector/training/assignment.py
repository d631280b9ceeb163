"""Which predictions answer for which object: the four cells round its centre."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uav_detector.perception import boxes
from uav_detector.perception.engine import ModelInfo

_SHAPE_RATIO = 2.3  # an anchor takes objects whose sides are within this factor of its own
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


def assign(xywh: np.ndarray, side: int, info: ModelInfo) -> Positives:
    """Assign the objects of a square crop. Each gets its best anchor, and all others that fit."""
    anchors, strides = np.array(info.anchors), np.array(info.strides)
    misfit = np.abs(np.log(xywh[:, None, 2:] / anchors)).max(axis=2)
    fits = (misfit < np.log(_SHAPE_RATIO)) | (misfit == misfit.min(axis=1, keepdims=True))
    objects, anchor = (index.repeat(len(_NEIGHBOURS)) for index in np.nonzero(fits))

    stride, columns = strides[anchor, None], side // strides
    centre = boxes.centres(xywh)[objects] / stride - 0.5
    cell = np.floor(centre).astype(int) + np.tile(_NEIGHBOURS, (fits.sum(), 1))
    objectness = soft_objectness(centre - cell)
    rows = (np.cumsum(columns**2) - columns**2)[anchor] + cell[:, 1] * columns[anchor] + cell[:, 0]

    # In a crowd, a prediction goes to the object that is nearest and most like its anchor.
    inside = np.flatnonzero(((cell >= 0) & (cell < columns[anchor, None])).all(axis=1))
    claims = inside[np.argsort((0.25 * misfit[objects, anchor] - objectness)[inside])]
    won = claims[np.unique(rows[claims], return_index=True)[1]]
    priors = np.column_stack([(cell + 0.5) * stride, anchors[anchor], stride])
    return Positives(rows[won], objects[won], objectness[won], priors[won])


def background_mask(ignored: np.ndarray, side: int, info: ModelInfo) -> np.ndarray:
    """Return, for each row of `Network.table`, whether its cell is clear of ignored regions."""
    masks = []
    for stride in info.strides:
        mask = np.ones((side // stride,) * 2, bool)
        for x, y, w, h in ignored / stride:
            mask[int(y) : int(np.ceil(y + h)), int(x) : int(np.ceil(x + w))] = False
        masks.append(mask.ravel())
    return np.concatenate(masks)
