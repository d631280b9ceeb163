"""What several benchmarks share."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uav_detector.core import frames
from uav_detector.core.detections import Detections, FrameFacts
from uav_detector.core.labelled import LabelledFrame
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.io.sources import read_dataset
from uav_detector.pipeline import Pipeline
from uav_detector.settings import PipelineSettings

PROGRAM = str(Path(sys.executable).with_name("uav-detector"))
_PROLOGUE = """
import json, os, sys, time, numpy
replies = os.fdopen(os.dup(1), "w", 1)
os.dup2(2, 1)
"""
_SERVING = """
for _ in sys.stdin:
    image = numpy.load("image.npy")
    wall, cpu = time.perf_counter(), time.process_time()
    result = answer(image)
    taken = [1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)]
    print(json.dumps([*taken, result]), file=replies)
"""


def command(*arguments: object) -> str:
    """Run `uav-detector`, and return what it printed."""
    return subprocess.check_output([PROGRAM, *map(str, arguments)], text=True)


def crowded_1080p(dataset: str, fewest: int = 100) -> list[LabelledFrame]:
    """Return the 1920x1080 pictures that have so many objects."""
    crowded = (frame for frame in read_dataset(Path(dataset), "val") if len(frame.boxes) >= fewest)
    return [frame for frame in crowded if frames.size_of(frame.load()) == (1920, 1080)]


def peer_environment(folder: Path | str) -> dict[str, str]:
    """Return the variables that keep Ultralytics offline, with its settings in a folder."""
    return {**os.environ, "YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(folder)}


def peer_detections(
    size_wh: tuple[int, int], found: list[list[float]], classes: list[str]
) -> Detections:
    """Convert a peer's rows of two corners, a score and a class."""
    rows = np.reshape(found, (-1, 6))
    xywh, kinds = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]), rows[:, 5].astype(int)
    facts, embeddings = FrameFacts(0, size_wh, 1, 1, ""), np.empty((len(rows), 0))
    bare = Detections.unlabelled(facts, xywh, rows[:, 4], kinds, embeddings)
    return replace(bare, labels=np.array(classes)[kinds])


def default_pipeline(model: ModelSettings, detector: DetectorSettings) -> Pipeline:
    """Return a model's stages, with its shipped gallery."""
    return Pipeline.open(PipelineSettings(model, detector=detector))


@contextmanager
def running_peer(
    python: str, script: str, *arguments: str
) -> Iterator[Callable[[np.ndarray], Any]]:
    """Yield a function that hands a picture to the `answer` that a script defines.

    It returns the wall and CPU milliseconds that the answer took, and the answer.
    """
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
        [python, "-c", _PROLOGUE + script + _SERVING, *arguments],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1,
        cwd=folder, env=peer_environment(folder),
    ) as peer:  # fmt: skip

        def ask(image: np.ndarray) -> Any:
            np.save(Path(folder, "image.npy"), image)
            print(file=peer.stdin)
            result = json.loads(next(peer.stdout or iter(())))
            time.sleep(0.05)  # until its idle threads have stopped spinning
            return result

        yield ask


def zoomed(
    still: LabelledFrame, target: np.ndarray, zooms: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each frame's true boxes and picture, as the view closes in on a point, in shares."""
    size = frames.size_of(image := still.load())
    for zoom in zooms:
        shift = target * size * (1 - zoom)
        warp = np.column_stack([zoom * np.eye(2), shift + (zoom - 1) / 2])
        picture = cv2.warpAffine(image, warp, size, flags=cv2.INTER_CUBIC)
        yield still.boxes * zoom + (*shift, 0, 0), picture
