"""From data sets to the samples that the crop embedder's batches are drawn from."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from uav_detector.core.labelled import LabelledFrame
from uav_detector.simulation.flight import training_stills
from uav_detector.training.embedder.batches import Pool
from uav_detector.training.embedder.samples import samples_of
from uav_detector.training.mix import TrainingSet
from uav_detector.training.settings import EmbedderSettings

_MOST_PICTURES = 600  # of a set, evenly spread: their samples are all held in memory
_MOST_STILLS = 240


def pools_of(
    sets: Sequence[TrainingSet],
    settings: EmbedderSettings,
    find: Callable[[np.ndarray], np.ndarray],
) -> list[Pool]:
    """Return a pool for each set, and one of rendered objects. `find` gives a detector's boxes."""
    rng = np.random.default_rng(settings.seed)

    def pool(frames: Sequence[LabelledFrame], share: float, complete: bool) -> Pool:
        chosen = frames[:: math.ceil(len(frames) / _MOST_PICTURES) or 1]
        # Where some classes are left unlabelled, an unlabelled box may well be an object.
        return Pool([list(samples_of(f, find if complete else None, rng)) for f in chosen], share)

    shares = np.array([part.share or len(part.frames) for part in sets], float)
    shares *= (1 - settings.simulated_share) / (shares.sum() or 1)
    real = [pool(part.frames, share, part.classes is None) for part, share in zip(sets, shares)]
    count = min(_MOST_STILLS, math.ceil(settings.simulated_share * settings.steps))
    rendered = pool(list(training_stills(count, settings.seed)), settings.simulated_share, True)
    return [*real, rendered._replace(rendered=True)]
