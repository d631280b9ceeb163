"""Opening whatever a user names: a picture, a folder, a video, a bag or a data set."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from uav_detector.core.errors import UserError
from uav_detector.core.frame import Frame
from uav_detector.core.labelled import LabelledFrame
from uav_detector.io.bags.splits import ROS1, ROS2
from uav_detector.io.datasets.coco import read_coco
from uav_detector.io.datasets.visdrone import read_visdrone
from uav_detector.io.datasets.yolo import names_file, read_yolo, read_yolo_folder
from uav_detector.io.dji.readings import with_subtitles, with_tags
from uav_detector.io.dji.values import Values, checked
from uav_detector.io.media.libraries import installed
from uav_detector.io.media.pictures import is_still, list_pictures, pages, read_picture
from uav_detector.io.media.video import Capture, playable
from uav_detector.io.media.walking import Contents, contents, named

if TYPE_CHECKING:
    from uav_detector.io.bags.reader import Bag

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
        losses: What is in no frame at all, in words, such as the end of a bag that was cut short.
            It is complete after the last frame.
        unsearched: How many of a folder's files are footage, or pictures that cannot be read.

    Example:
        >>> open_source("flight.mp4").rate
        5.0

    """

    frames: Iterable[Frame]
    length: int | None
    rate: float | None
    bag: Bag | None = None
    losses: Sequence[str] = ()
    unsearched: int = 0

    def __iter__(self) -> Iterator[Frame]:
        return iter(self.frames)


def is_bag(path: Path) -> bool:
    """Tell a bag by its name, or by the files in its folder."""
    if not path.is_dir():
        return path.name.endswith((*ROS1, *ROS2))
    names = [file.name for file in path.iterdir() if not file.is_dir()]
    if "metadata.yaml" in names or any(name.endswith(ROS2) for name in names):
        return True
    # ROS 1 gives a recording no folder of its own.
    return any(n.endswith(ROS1) for n in names) and not (is_dataset(path) or list_pictures(path))


def is_dataset(path: Path) -> bool:
    """Tell whether a path looks like something for `read_dataset`."""
    is_folder = (path / "annotations").is_dir() or bool(names_file(path))
    return is_folder or path.suffix.lower() in (".json", *_YAML)


def read_dataset(path: Path, split: str) -> list[LabelledFrame]:
    """Read a COCO JSON file, a VisDrone or YOLO folder, or this split of a YOLO YAML file.

    The split `all` is truth for footage, so its boxes stay in the pixels that were labelled.
    """
    if path.suffix.lower() in _YAML:
        return read_yolo(path, split)
    if names := names_file(path):
        return read_yolo_folder(names)
    labels = sorted(path.glob("annotations/*.json"))
    if labels and not any(path.glob("annotations/*.txt")):
        raise UserError(f"{path} holds COCO labels; give one of the files, such as {labels[0]}")
    return read_coco(path, fit=split != "all") if path.is_file() else read_visdrone(path)


def open_source(
    path: str | os.PathLike[str],
    topic: str | None = None,
    *,
    camera_info_topic: str | None = None,
    pose_topic: str | None = None,
    gimbal_topic: str | None = None,
    fix_topic: str | None = None,
    gimbal_pitch: float | None = None,
    gimbal_yaw: float | None = None,
    gimbal_follows: bool = False,
    focal_length: float | None = None,
    take_off_altitude: float | None = None,
) -> Source:
    """Open a picture, a folder of pictures with its subfolders, a video or a bag.

    Args:
        path: The file or folder. A bag needs the `desk` extra.
        topic: A bag's camera, where it has several.
        camera_info_topic: The camera's calibration. This and the next three are by default those
            that the bag was flown with, or else those beside the camera.
        pose_topic: The pose of the camera, or of what carries it.
        gimbal_topic: A gimbal's attitude.
        fix_topic: Latitude and longitude.
        gimbal_pitch: Degrees, -90 being straight down. This and the next three take the place of
            what a DJI video's subtitles or a photograph's tags say, or lack.
        gimbal_yaw: Degrees clockwise from north.
        gimbal_follows: Take the drone's heading for the gimbal's yaw.
        focal_length: Millimetres, as on 35 mm film.
        take_off_altitude: Metres, for files that give an altitude but no height above take-off.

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
    given = {"gimbal_pitch": gimbal_pitch, "gimbal_yaw": gimbal_yaw, "focal_length": focal_length}
    given.update(gimbal_follows=gimbal_follows, take_off_altitude=take_off_altitude)
    return open_frames(path, topic, {**inputs, "fix": fix_topic}, checked(given))


def open_frames(
    path: Path,
    topic: str | None = None,
    inputs: Mapping[str, str | None] | None = None,
    given: Values | None = None,
) -> Source:
    """Open pictures or footage. A data set's folder stands for its `images`.

    With `inputs`, a bag's frames bring their position inputs, from these topics where given.
    With `given`, other frames bring their telemetry, with these values in place of the file's.
    """
    if is_bag(path):
        if given:
            raise UserError(f"{path} is a bag; leave out --{next(iter(given)).replace('_', '-')}")
        return _open_bag(path, topic, inputs)
    if topic or any((inputs or {}).values()):
        raise UserError(f"{path} is not a bag; leave out --topic and the like")
    is_footage = path.is_file() and not is_still(path)
    return _open_video(path, given) if is_footage else _open_pictures(path, given)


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
    from uav_detector.io.bags.frames import bag_frames, located_frames
    from uav_detector.io.bags.reader import Bag

    bag = Bag(path)
    topic = bag.camera_topic(wanted)
    count = bag.topics[topic].msgcount
    frames = located_frames(bag, topic, inputs) if inputs else bag_frames(bag, topic, {})
    return Source(frames, count, playable((count - 1) / (bag.seconds or 1)), bag, bag.losses)


def _open_video(path: Path, given: Values | None) -> Source:
    video: Capture | Container
    if installed("av"):
        from uav_detector.io.media.container import Container

        video = Container(path)
    else:
        video = Capture(path)
    frames = video if given is None else with_subtitles(video, path, given)
    return Source(frames, video.length, video.rate)


def _open_pictures(path: Path, given: Values | None) -> Source:
    folder = path.parent if path.is_file() else _pictures_folder(path)
    pictures, unsearched, others = Contents([path], [], []) if path.is_file() else contents(folder)
    if not pictures:
        instead = f", or a file such as {unsearched[0]}" if unsearched else ""
        raise UserError(f"{path} holds no pictures; give a folder with .jpg or .png files{instead}")
    if others:
        _log.info("Not read, as they are no new pictures: %s", named(others, folder))
    losses = [
        f"{file} was not searched: give footage on its own, and convert HEIC or raw pictures"
        for file in unsearched
    ]
    for loss in losses:
        _log.warning("%s", loss)
    listed = [(picture, pages(picture)) for picture in pictures]

    def frames() -> Iterator[Frame]:
        for picture, numbers in listed:
            name = picture.relative_to(folder).as_posix()
            for count, page in enumerate(numbers, 1):
                load = partial(read_picture, picture, page)
                frame = Frame(f"{name}#{count}" if numbers[1:] else name, None, load)
                yield frame if given is None else with_tags(frame, picture, given)

    length = sum(len(numbers) for _, numbers in listed)
    return Source(frames(), length, None, losses=losses, unsearched=len(losses))


def _pictures_folder(path: Path) -> Path:
    return path / "images" if is_dataset(path) and (path / "images").is_dir() else path
