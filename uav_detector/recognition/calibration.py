"""How novel known objects look to a gallery, which is what turns a match into a label."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from uav_detector.core.labels import class_of
from uav_detector.engines.embedder_file import EmbedderInfo
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.individuals import are_individuals
from uav_detector.recognition.matching import Match, Matcher

# Sizes are `boxes.seen_sizes`.
SMALLEST_CLASSIFIED = 15.0  # smaller objects get their class alone
SIZE_BANDS = (24.0, 40.0)  # altitude looks like novelty, so each band has its own threshold
QUANTILE, NORMAL, FIXED = "held-out quantile", "normal fit to few examples", "fixed default"
LIKENESS = "likeness to single objects"

_FOLDS = 12
_TAIL = 4  # a class or band has its own threshold once this many examples should exceed it
_HEAVIEST = 10  # times the median weight
_FEWEST_TO_FIT = 5
_FIXED_THRESHOLD, _FIXED_DISTANCE = 0.0, 0.8
_RARER = 5  # the tail is measured from the stated rate to this share of it
_LEAST_TAIL, _FIXED_TAIL = 0.01, 1.0
_CLASS_LEVEL = 0.99  # this share of known objects lies within `Calibration.distance`


@dataclass(frozen=True)
class Calibration:
    """A gallery's thresholds."""

    false_unknown_rate: float
    method: str
    held_out: int  # independent examples behind the thresholds
    distance: float  # beyond it, the gallery does not vouch even for the class
    thresholds: dict[str, list[float]]  # beyond it the sub-class is unknown; by class and band
    # So much further beyond, known objects are e times rarer. 0 in a file that must be calibrated.
    tail: float


def calibrate(examples: Examples, info: EmbedderInfo, rate: float) -> Calibration:
    """Match each example against those of other clips or tracks, and take quantiles."""
    broad = examples.take(~are_individuals(examples, info))
    rows, distances, novelty_logits = _held_out_matches(broad, info)
    held = broad.take(rows)
    # A few added examples may stand for thousands in matching, but must not decide a quantile.
    weights = np.minimum(held.weights, _HEAVIEST * np.median(examples.weights))
    classes = np.array([class_of(label) for label in held.labels], str)
    bands = np.digitize(held.sizes, SIZE_BANDS)
    identities = held.objects  # views of one track count once between them
    count = len(set(identities))

    if count >= 1 / rate - 1:
        method, pooled = QUANTILE, _quantile(novelty_logits, weights, 1 - rate, count)
    elif count >= _FEWEST_TO_FIT:
        method, pooled = NORMAL, _prediction_bound(novelty_logits, 1 - rate, count)
    else:
        method, pooled = FIXED if len(broad) else LIKENESS, _FIXED_THRESHOLD

    def threshold(*pools: np.ndarray) -> float:
        for pool in pools:
            if (independent := len(set(identities[pool]))) >= _TAIL / rate:
                return _quantile(novelty_logits[pool], weights[pool], 1 - rate, independent)
        return pooled

    thresholds = {
        name: [
            threshold((classes == name) & (bands == band), classes == name)
            for band in range(len(SIZE_BANDS) + 1)
        ]
        for name in sorted({class_of(label) for label in examples.labels.tolist()})
    }
    distance, tail = _FIXED_DISTANCE, _FIXED_TAIL
    if method == QUANTILE:
        distance = _quantile(distances, weights, _CLASS_LEVEL, count)
    if count >= _FEWEST_TO_FIT:
        excess = novelty_logits - [thresholds[name][band] for name, band in zip(classes, bands)]
        tail = max(_tail(excess, weights, rate, count), _LEAST_TAIL)
    return Calibration(rate, method, count, distance, thresholds, tail)


def _tail(values: np.ndarray, weights: np.ndarray, rate: float, count: int) -> float:
    """Return the scale of an exponential tail through two quantiles."""
    levels = (1 - rate, 1 - rate / _RARER)
    if count >= _TAIL * _RARER / rate:
        low, high = (_quantile(values, weights, level, count) for level in levels)
    else:
        low, high = (_prediction_bound(values, level, count) for level in levels)
    return (high - low) / math.log(_RARER)


def _held_out_matches(
    examples: Examples, info: EmbedderInfo
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows that can be held out, with their distances and novelty logits.

    Objects that the network has learnt lie too close together to tell anything, and those that the
    detector misses never get classified.
    """
    folds = examples.groups % _FOLDS
    usable = examples.detected & (examples.sizes >= SMALLEST_CLASSIFIED)
    usable &= ~np.isin(examples.clips, info.trained_clips)
    distances, novelty_logits = np.full((2, len(examples)), np.nan)
    for fold in np.unique(folds[usable]):
        rest = examples.take(folds != fold)
        rows = usable & (folds == fold) & np.isin(examples.labels, rest.labels)
        if rows.any():
            match = _match(examples.take(rows), Matcher(rest, info))
            distances[rows], novelty_logits[rows] = match.distances, match.novelty_logits
    rows = np.flatnonzero(~np.isnan(distances))
    return rows, distances[rows], novelty_logits[rows]


def _match(held: Examples, matcher: Matcher) -> Match:
    return matcher(held.embeddings, lambda _: held.relative_sizes)


def _quantile(values: np.ndarray, weights: np.ndarray, level: float, count: int) -> float:
    """Return the value that one more sample stays below with a chance of `level`."""
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    return float(np.interp(level * (count + 1) / count, shares, values[order]))


def _prediction_bound(values: np.ndarray, level: float, count: int) -> float:
    """Return the same for normal values, where there are too few to count off."""
    from scipy.special import stdtrit  # slow to import, and seldom needed

    spread = values.std(ddof=1) * math.sqrt(1 + 1 / count)
    return float(values.mean() + stdtrit(count - 1, level) * spread)
