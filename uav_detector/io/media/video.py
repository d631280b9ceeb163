"""Reading and writing video with OpenCV, which every install has."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from uav_detector.core import frames, limits
from uav_detector.core.clock import SECOND
from uav_detector.core.errors import UserError
from uav_detector.core.frame import Frame, failing
from uav_detector.core.storage import replacing
from uav_detector.io.media.libraries import REMEDY

_FALLBACK_RATE = 10.0  # for footage that does not tell its own
_log = logging.getLogger(__name__)


def playable(rate: float) -> float:
    """Return a file's frames a second, or a usual rate in place of an absurd one."""
    return round(rate, 2) if 0.1 <= rate <= 240 else _FALLBACK_RATE


def unreadable(path: Path) -> UserError:
    """Return the error for a file that is no video."""
    return UserError(f"{path} is not a readable picture, video or bag; check the file")


def damaged(path: Path) -> str:
    """Return why a frame of a video is skipped."""
    return f"{path} is cut short or damaged there; copy it again"


def cut_off(path: Path, index: int, stamp: int, interval: float, count: int) -> Iterator[Frame]:
    """Yield the frames that a file lacks after the one at `stamp`, numbered from `index`."""
    load = failing(damaged(path))
    for number in range(min(count, limits.VIDEO_FRAMES)):
        yield Frame(index + number, stamp + round((number + 1) * interval), load)


def frame_at(path: Path, index: int) -> np.ndarray | None:
    """Return one frame of a video that we wrote, if it is there."""
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_POS_FRAMES, index)
    return capture.read()[1]


class Capture:
    """A video's frames without PyAV. OpenCV passes a damaged frame for a whole one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # An absolute path, so that FFmpeg takes no part of the name for a protocol.
        self._capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        # FFmpeg would play a text file as a picture of its text.
        if path.suffix.lower() == ".txt" or not self._capture.grab():
            raise unreadable(path)
        self.rate = playable(self._capture.get(cv2.CAP_PROP_FPS))
        self.length = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def __iter__(self) -> Iterator[Frame]:
        capture, interval = self._capture, SECOND / self.rate
        index, stamp, assumed, (ok, image) = 0, 0, False, capture.retrieve()
        while ok:
            stated = 1000 * round(1000 * capture.get(cv2.CAP_PROP_POS_MSEC))
            if index == 1 and stated <= stamp:
                assumed = True
                _log.warning("%s has no times; taking %g frames a second", self._path, self.rate)
            is_untimed = assumed or (index and stated <= stamp)  # as B-frames in an AVI may be
            stamp = stamp + round(interval) if is_untimed else stated
            yield Frame(index, stamp, image.view)
            index, (ok, image) = index + 1, capture.read()
        if index < (self.length or 0) - 1 and _is_cut_mp4(self._path):
            yield from cut_off(self._path, index, stamp, interval, (self.length or 0) - index)
        elif index < (self.length or 0) - 1:
            _log.warning("%s may have lost frames; to find out, %s", self._path, REMEDY)


def _is_cut_mp4(path: Path) -> bool:
    """Tell whether the boxes that an MP4 or MOV consists of reach past its end."""
    at, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while len(head := file.read(16)) == 16 and (at or head[4:8] == b"ftyp"):
            length = int.from_bytes(head[:4], "big")
            length = int.from_bytes(head[8:], "big") if length == 1 else length
            if length < 8:
                break
            at = file.seek(min(at + length, size + 1))
    return at > size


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
