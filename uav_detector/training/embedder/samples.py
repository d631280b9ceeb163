"""The pixels that the crop embedder learns from: labelled objects, and what is none."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.crops import cut_out
from uav_detector.core.labelled import LabelledFrame

NO_OBJECT = ""
_SMALLEST = 7  # pixels
_LARGEST_SIDE = 72  # larger objects are shrunk to this
_REACH = 2.0  # a sample's side, in its box's longer one: room to turn and shift it
_MISTAKES, _GROUNDS = 12, 2  # of a picture, at most
_CLEAR = 0.15  # the most that a box of no object shares with a labelled one


class Sample(NamedTuple):
    """A square of a picture, with a box in it."""

    pixels: np.ndarray
    box: np.ndarray
    label: str
    size: float  # in the picture's pixels
    cut: bool  # by the picture's edge


def samples_of(
    frame: LabelledFrame, find: Callable[[np.ndarray], np.ndarray] | None, rng: np.random.Generator
) -> Iterator[Sample]:
    """Yield a picture's objects. With `find`, a detector's boxes, also its mistakes and ground."""
    image = frame.load()
    for box, label in zip(frame.boxes, frame.labels.tolist()):
        if boxes.sizes(box) >= _SMALLEST:
            yield _sample(image, box, label)
    if find:
        size = np.exp(rng.uniform(np.log(12), np.log(90), (_GROUNDS, 1)) + rng.normal(0, 0.3, 2))
        ground = np.hstack([rng.random((_GROUNDS, 2)) * (frames.size_of(image) - size), size])
        for candidates, most in ((find(image), _MISTAKES), (ground, _GROUNDS)):
            for box in _bare(candidates, frame)[:most]:
                yield _sample(image, box, NO_OBJECT)


def _bare(xywh: np.ndarray, frame: LabelledFrame) -> np.ndarray:
    taken = np.concatenate([frame.boxes, frame.ignored])
    smaller = np.minimum(boxes.areas(xywh)[:, None], boxes.areas(taken))
    clear = (boxes.intersection(xywh[:, None], taken) <= _CLEAR * smaller).all(axis=1)
    return xywh[clear & (boxes.sizes(xywh) >= _SMALLEST)]


def _sample(image: np.ndarray, box: np.ndarray, label: str) -> Sample:
    side = np.full(2, _REACH * box[2:].max() + 8)
    window = np.rint(boxes.from_centres(boxes.centres(box), side)).astype(int)
    pixels, factors = frames.rescale(cut_out(image, window), min(_LARGEST_SIDE / box[2:].max(), 1))
    return Sample(
        pixels,
        (box - (*window[:2], 0, 0)) * factors,
        label,
        float(boxes.sizes(box)),
        bool(boxes.at_edge(box, frames.size_of(image))),
    )
