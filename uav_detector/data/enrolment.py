"""Choosing a gallery's examples from labelled frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from uav_detector.data.labelled import LabelledFrame
from uav_detector.errors import UserError
from uav_detector.perception import boxes, frames
from uav_detector.perception.calibration import SMALLEST_JUDGED
from uav_detector.perception.engine import Engine
from uav_detector.perception.examples import Examples
from uav_detector.perception.patches import Patch, cut_patches, embed_patches


def enrol(
    engine: Engine, source: Iterable[LabelledFrame], counts: Mapping[str, int], most: int
) -> Examples:
    """Embed up to `most` objects of each label in `counts`, evenly spread over the source."""
    seen: Counter[str] = Counter()
    patches: list[Patch] = []
    rows = []
    for frame in source:
        chosen = []
        for index in np.flatnonzero(_usable(frame) & np.isin(frame.labels, list(counts))):
            label = frame.labels[index]
            seen[label] += 1
            if seen[label] * most // counts[label] > (seen[label] - 1) * most // counts[label]:
                chosen.append(index)
                track = "" if frame.tracks is None else frame.tracks[index]
                size, weight = boxes.sizes(frame.boxes[index]), max(1, counts[label] / most)
                rows.append((label, size, weight, frame.clip, track))
        if chosen:
            image = frame.load()
            scale = frames.fit_scale(frames.size_of(image), engine.info.long_side)
            scaled, factors = frames.rescale(image, scale)
            patches += cut_patches(
                scaled, boxes.clip(frame.boxes[chosen] * factors, frames.size_of(scaled))
            )
    if not rows:
        raise UserError(f"no labelled object of {SMALLEST_JUDGED:.0f} px or more is left to enrol")
    labels, sizes, weights, clips, tracks = map(np.array, zip(*rows))
    jpegs = np.array([patch.jpeg for patch in patches], object)
    embeddings = embed_patches(engine, patches)
    return Examples(
        labels, embeddings, sizes, weights, clips, tracks, jpegs, np.array([p.box for p in patches])
    )


def count_usable(source: Iterable[LabelledFrame]) -> Counter[str]:
    """Count each label's objects that are large enough to enrol."""
    return Counter(label for frame in source for label in frame.labels[_usable(frame)].tolist())


def _usable(frame: LabelledFrame) -> np.ndarray:
    return boxes.sizes(frame.boxes) >= SMALLEST_JUDGED
