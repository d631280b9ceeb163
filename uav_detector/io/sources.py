"""Opening whatever a user names: a picture, a folder, a video, a bag or a data set."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from uav_detector.core.errors import UserError
from uav_detector.core.frame import Frame
from uav_detector.core.labelled import LabelledFrame
from uav_detector.io.datasets.coco import read_coco
from uav_detector.io.datasets.visdrone import read_visdrone
from uav_detector.io.datasets.yolo import read_yolo
from uav_detector.io.media.pictures import SUFFIXES, list_pictures, read_picture

if TYPE_CHECKING:
    from uav_detector.io.bags.reader import Bag

_FALLBACK_RATE = 10.0  # for footage that does not tell its own
_YAML = (".yaml", ".yml")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """What `open_source` returns. Iterate over it, once, for its `Frame`s.

    Attributes:
        frames: Those frames.
        length: How many there are, where the file says.
        rate: Frames a second; None for unrelated stills.
        bag: The bag, if it is one.

    Example:
        >>> open_source("flight.mp4").rate
        5.0

    """

    frames: Iterable[Frame]
    length: int | None
    rate: float | None
    bag: Bag | None = None

    def __iter__(self) -> Iterator[Frame]:
        return iter(self.frames)


def is_bag(path: Path) -> bool:
    """Tell a bag by its name, or by the files in its folder."""
    files = path.iterdir() if path.is_dir() else [path]
    return (path / "metadata.yaml").is_file() or any(
        file.name.endswith((".mcap", ".db3", ".mcap.zstd", ".db3.zstd"))
        or (file == path and file.suffix == ".bag")
        for file in files
    )


def is_dataset(path: Path) -> bool:
    """Tell whether a path looks like something for `read_dataset`."""
    return path.suffix.lower() in (".json", *_YAML) or (path / "annotations").is_dir()


def read_dataset(path: Path, split: str) -> list[LabelledFrame]:
    """Read a COCO JSON file, a VisDrone folder, or this split of a YOLO YAML file."""
    if path.suffix.lower() in _YAML:
        return read_yolo(path, split)
    labels = sorted(path.glob("annotations/*.json"))
    if labels and not any(path.glob("annotations/*.txt")):
        raise UserError(f"{path} holds COCO labels; give one of the files, such as {labels[0]}")
    return read_coco(path) if path.is_file() else read_visdrone(path)


def open_source(
    path: str | os.PathLike[str],
    topic: str | None = None,
    *,
    camera_info_topic: str | None = None,
    pose_topic: str | None = None,
    gimbal_topic: str | None = None,
    fix_topic: str | None = None,
) -> Source:
    """Open a picture, a folder of pictures, a video or a bag.

    Args:
        path: The file or folder. A bag needs the `desk` extra.
        topic: A bag's camera, where it has several.
        camera_info_topic: The camera's calibration. This and the next three are by default those
            that the bag was flown with, or else those beside the camera.
        pose_topic: The pose of the camera, or of what carries it.
        gimbal_topic: A gimbal's attitude.
        fix_topic: Latitude and longitude.

    Returns:
        The frames, in order. Those of a video or a bag have stamps, and so are tracked.

    Raises:
        UserError: It is none of those, or the topics are ambiguous.

    Example:
        >>> [frame.stamp for frame in open_source("flight.mp4")][:2]
        [0, 200000000]

    """
    if not (path := Path(path).expanduser()).exists():
        raise UserError(f"{path}: no such file or folder; check the path")
    inputs = {"camera_info": camera_info_topic, "pose": pose_topic, "gimbal": gimbal_topic}
    return open_frames(path, topic, {**inputs, "fix": fix_topic})


def open_frames(
    path: Path, topic: str | None = None, inputs: Mapping[str, str | None] | None = None
) -> Source:
    """Open pictures or footage. A data set's folder stands for its `images`.

    With `inputs`, a bag's frames bring their position inputs, from these topics where given.
    """
    if is_bag(path):
        return _open_bag(path, topic, inputs)
    if topic or any((inputs or {}).values()):
        raise UserError(f"{path} is not a bag; leave out --topic and the like")
    if path.is_file() and path.suffix.lower() not in SUFFIXES:
        return _open_video(path)
    if path.is_file():
        pictures = [path]
    else:
        pictures = list_pictures(path / "images" if is_dataset(path) else path)
    if not pictures:
        raise UserError(f"{path} holds no pictures; give a folder with files such as .jpg or .png")
    return Source(
        (Frame(p.name, None, partial(read_picture, p)) for p in pictures), len(pictures), None
    )


def open_labelled(
    path: Path, topic: str | None, split: str
) -> Callable[[], Iterable[LabelledFrame]]:
    """Open a data set or a bag with truth; each call of the result reads it from the start."""
    if is_bag(path):
        from uav_detector.io.bags.reader import Bag
        from uav_detector.io.bags.truth import labelled_frames

        return partial(labelled_frames, Bag(path), topic)
    return read_dataset(path, split).copy


def _open_bag(path: Path, wanted: str | None, inputs: Mapping[str, str | None] | None) -> Source:
    from uav_detector.io.bags.frames import bag_frames, chosen_inputs, recorded_configuration
    from uav_detector.io.bags.reader import Bag

    bag = Bag(path)
    topic = bag.camera_topic(wanted)
    count = bag.topics[topic].msgcount
    flown = recorded_configuration(bag)
    chosen = chosen_inputs(bag, topic, inputs, flown["inputs"]) if inputs else {}
    rate = _playable((count - 1) / (bag.seconds or 1))
    frames = (frame._replace(flown=flown["parameters"]) for frame in bag_frames(bag, topic, chosen))
    return Source(frames, count, rate, bag)


def _open_video(path: Path) -> Source:
    # An absolute path, so that FFmpeg takes no part of the name for a protocol.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    # FFmpeg would play a text file as a picture of its text.
    if path.suffix.lower() == ".txt" or not capture.grab():
        raise UserError(f"{path} is not a readable picture, video or bag; check the file")
    count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))

    def frames() -> Iterator[Frame]:
        index, (ok, image) = 0, capture.retrieve()
        while ok:
            yield Frame(index, 1000 * round(1000 * capture.get(cv2.CAP_PROP_POS_MSEC)), image.view)
            index, (ok, image) = index + 1, capture.read()
        if index < count - 1:
            _log.warning("%s ended after %d of %d frames; it may be cut short", path, index, count)

    return Source(frames(), count if count > 0 else None, _playable(capture.get(cv2.CAP_PROP_FPS)))


def _playable(rate: float) -> float:
    return round(rate, 2) if 0.1 <= rate <= 240 else _FALLBACK_RATE
