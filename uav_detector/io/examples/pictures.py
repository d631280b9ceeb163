"""Examples that are no data set: folders of close-ups, and a box in one frame."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.errors import UserError
from uav_detector.core.labelled import LabelledFrame
from uav_detector.io.media.pictures import list_pictures, read_picture
from uav_detector.io.sources import open_frames
from uav_detector.recognition.enrolment import Enroller

_LARGEST = 192  # pixels; larger close-ups shrink to this, as the network knows nothing so large
_LEAST_SHARE = 0.25  # of a close-up's longer side, for a detection to be its subject


def list_close_ups(root: Path, label: str | None) -> list[tuple[Path, str]]:
    """Return each picture with `label`, or with its folders' names: `vehicle/van/a.jpg`."""
    if label:
        found = [(path, label) for path in (list_pictures(root) if root.is_dir() else [root])]
    else:
        found = list(_walk(root, ()))
    if not found:
        raise UserError(f"{root} holds no pictures; lay them out as CLASS/SUBCLASS/*.jpg")
    return found


def _walk(folder: Path, names: tuple[str, ...]) -> Iterator[tuple[Path, str]]:
    for picture in list_pictures(folder):
        if not 0 < len(names) <= 2:
            raise UserError(f"{picture} is not in a CLASS/SUBCLASS folder; move it or give --label")
        yield picture, "/".join(names)
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not child.name.startswith((".", "__MACOSX")):
            yield from _walk(child, (*names, child.name))


def close_up_frames(
    pictures: Iterable[tuple[Path, str]], enroller: Enroller
) -> list[LabelledFrame]:
    """Make a frame of each close-up. Its object is the one found at its centre, or all of it."""
    made = []
    for path, label in pictures:
        canvas, whole = _mounted(path, enroller.long_side)
        found = enroller.find(canvas)
        central = (
            np.abs(boxes.centres(found.boxes) - boxes.centres(whole)) < found.boxes[:, 2:] / 2
        ).all(axis=1)
        fitting = central & (found.boxes[:, 2:].max(axis=1) > _LEAST_SHARE * whole[2:].max())
        merit = found.scores * boxes.iou(found.boxes, whole) * fitting
        box = found.boxes[merit.argmax()] if fitting.any() else whole
        made.append(_single(path.name, partial(_canvas, path, enroller.long_side), box, label))
    return made


def _canvas(path: Path, long_side: int) -> np.ndarray:
    return _mounted(path, long_side)[0]


def _mounted(path: Path, long_side: int) -> tuple[np.ndarray, np.ndarray]:
    """Lay a close-up on a 16:9 frame of its border's colour, and return that and its place."""
    picture = read_picture(path)
    canvas_h = long_side * 9 // 16
    picture = frames.rescale(picture, min(1.0, min(_LARGEST, canvas_h) / max(picture.shape[:2])))[0]
    border = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    canvas = np.full((canvas_h, long_side, 3), np.median(border, axis=0), np.uint8)
    width, height = frames.size_of(picture)
    x, y = (long_side - width) // 2, (canvas_h - height) // 2
    canvas[y : y + height, x : x + width] = picture
    return canvas, np.array([x, y, width, height], np.float32)


def boxed_frame(
    path: Path, topic: str | None, index: int, box: np.ndarray, label: str
) -> LabelledFrame:
    """Return frame `index` of a bag, video or picture, with one object marked."""
    frame = next(islice(open_frames(path, topic).frames, index, None), None)
    if frame is None:
        raise UserError(f"{path} has no frame {index}; frames count from 0, as in detections.jsonl")
    image = frame.load()
    width, height = frames.size_of(image)
    if boxes.areas(boxes.clip(box, (width, height))) < boxes.areas(box) / 2:
        raise UserError(
            f"the box is outside the {width}x{height} frame; give X,Y,WIDTH,HEIGHT in its pixels"
        )
    return _single(path.resolve().name, image.view, box, label)


def _single(
    clip: str, load: Callable[[], np.ndarray], box: np.ndarray, label: str
) -> LabelledFrame:
    return LabelledFrame(clip, load, box[None], np.array([label]), np.empty((0, 4), np.float32))
