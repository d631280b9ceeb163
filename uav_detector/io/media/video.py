"""Writing a video."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from uav_detector.core import frames
from uav_detector.core.errors import UserError
from uav_detector.core.storage import replacing


@contextmanager
def video_writer(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a frame to an MP4. All take the size of the first."""
    writer = cv2.VideoWriter()
    size = (0, 0)

    def add(image: np.ndarray) -> None:
        nonlocal size
        if not writer.isOpened():
            size = (frames.round_up(image.shape[1], 2), frames.round_up(image.shape[0], 2))
            if not writer.open(str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), rate, size):
                raise UserError(f"OpenCV cannot write {path}; install a build with FFmpeg")
        writer.write(image if frames.size_of(image) == size else cv2.resize(image, size))

    with replacing(path) as scratch:
        scratch.touch()
        try:
            yield add
        finally:
            writer.release()
