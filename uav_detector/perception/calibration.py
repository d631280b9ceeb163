"""How far known objects lie from a gallery, which is what makes a distance a verdict."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from uav_detector.errors import UserError
from uav_detector.perception.examples import Examples
from uav_detector.perception.matching import Matcher

SMALLEST_JUDGED = 16.0  # camera pixels; smaller objects get their class alone
_FOLDS = 12
_ROUGH_SHARE = 0.1  # of the false unknowns, those that lose their class as well


@dataclass(frozen=True)
class Calibration:
    """The distances beyond which an object is unknown."""

    rough: float
    fine: float


def calibrate(examples: Examples, rate: float, trained_clips: Collection[str]) -> Calibration:
    """Match each example against those of other clips or tracks, and take quantiles.

    Objects that the network has learnt lie too close together to tell anything.
    """
    folds = examples.groups % _FOLDS
    usable = ~np.isin(examples.clips, list(trained_clips)) & (examples.sizes >= SMALLEST_JUDGED)
    if len(set(folds)) < 2 or not usable.any():
        raise UserError("too few clips or tracks to set thresholds on; add more footage")
    distances, weights = [], []
    for fold in np.unique(folds[usable]):
        rows = usable & (folds == fold)
        match = Matcher(examples.take(folds != fold))(examples.embeddings[rows])
        distances.append(np.column_stack([match.rough, match.fine]))
        weights.append(examples.weights[rows])
    (rough, fine), weight = np.concatenate(distances).T, np.concatenate(weights)
    return Calibration(
        _quantile(rough, weight, 1 - rate * _ROUGH_SHARE), _quantile(fine, weight, 1 - rate)
    )


def _quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    order = np.argsort(values)
    return float(np.interp(level, np.cumsum(weights[order]) / weights.sum(), values[order]))
