"""Time the classifier against the network: the median of 60 rounds.

`OPENBLAS_NUM_THREADS=1 python benchmarks/matching.py PICTURE`; the nodes set that themselves.

The 300 objects are examples of the shipped gallery, and the 10,000 are noisy copies of them.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from uav_detector.core import frames
from uav_detector.core.detections import Detections, FrameFacts
from uav_detector.core.shipped import gallery_path
from uav_detector.detection.engine import GIVEN_BOXES
from uav_detector.engines.choice import open_engine
from uav_detector.engines.settings import ModelSettings
from uav_detector.io.media.pictures import read_picture
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.gallery import Gallery
from uav_detector.recognition.loading import embedder_info
from uav_detector.recognition.prototypes import unit

OBJECTS, EXAMPLES, ROUNDS = 300, 10_000, 60


def main(picture: Path) -> None:
    """Print the median time of each job, taken in turn."""
    engine, shipped = open_engine(ModelSettings()), Gallery.load(gallery_path(""))
    info, rng = engine.info, np.random.default_rng(0)
    embedder = embedder_info(ModelSettings())
    image = frames.as_input(read_picture(picture), info.long_side)
    size = engine.prepare(frames.size_of(image))
    image = frames.pad(image, size)

    examples = shipped.examples
    seen = examples.take(
        rng.choice(len(examples), OBJECTS, p=examples.weights / examples.weights.sum())
    )
    objects = Detections.unlabelled(
        FrameFacts(0, size, 1.0, info.mmpw_c, embedder.fingerprint),
        np.tile(seen.sizes[:, None], 4).astype(np.float32),
        np.ones(OBJECTS, np.float32),
        np.array([info.classes.index(label.split("/")[0]) for label in seen.labels], np.int32),
        seen.embeddings,
    )
    many = examples.take(rng.choice(len(examples), EXAMPLES))
    noise = rng.normal(0, 0.02, many.embeddings.shape).astype(np.float32)
    many = replace(many, embeddings=unit(many.embeddings + noise))
    split = replace(many, labels=np.char.add(many.labels, (np.arange(EXAMPLES) % 10).astype(str)))

    jobs: dict[str, Callable[[], object]] = {
        "network": partial(engine.run, image, np.ones((GIVEN_BOXES, 4), np.float32), 0.3)
    }
    for held in (examples, many, split):
        name = f"{len(held)} examples of {len(set(held.labels))} sub-classes"
        jobs[name] = partial(
            Classifier(replace(shipped, examples=held), embedder, info.classes), objects
        )
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(1000 * (time.perf_counter() - start))
    print(f"{engine.name}, input {image.shape[1]}x{image.shape[0]}, {OBJECTS} objects")
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name}: {median:.2f} ms, {median / statistics.median(times['network']):.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
