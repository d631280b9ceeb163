"""Footage or pictures as a data set that has no labels yet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.core.frame import Frame
from uav_detector.core.labelled import LabelledFrame, from_categories
from uav_detector.io.media.frame_names import flight_name, picture_name
from uav_detector.io.playing import Player
from uav_detector.io.sources import open_frames
from uav_detector.messages.images import decode_compressed

_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95]


def unlabelled_frames(path: Path) -> list[LabelledFrame]:
    """Return every still or, of footage, a frame a second, which is kept in memory as JPEG."""
    source, flight = open_frames(path), flight_name(path)
    if not source.rate:
        return [_bare(str(frame.name), frame) for frame in source.frames]
    step = max(round(source.rate), -(-(source.length or 0) // limits.FRAMES_A_FLIGHT), 1)
    frames = []
    for frame, image in Player()(_every(step, source.frames)):
        load = partial(decode_compressed, cv2.imencode(".jpg", image, _JPEG)[1])
        frames.append(_bare(picture_name(flight, frame), frame._replace(load=load)))
    if not frames:
        raise UserError(f"{path} has no readable frame; check the file")
    return frames


def _every(step: int, frames: Iterable[Frame]) -> Iterator[Frame]:
    return (frame for index, frame in enumerate(frames) if index % step == 0)


def _bare(name: str, frame: Frame) -> LabelledFrame:
    return from_categories(Path(name).stem, frame.load, np.empty((0, 4)), [], name)
