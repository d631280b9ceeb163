"""The truth about footage: from a bag's own topic, or from corrected labels of some frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from uav_detector.core.errors import UserError
from uav_detector.core.frame import Frame
from uav_detector.core.labelled import IGNORED, LabelledFrame, from_visibility
from uav_detector.io.bags.frames import bag_frames
from uav_detector.io.bags.reader import Bag
from uav_detector.io.media.frame_names import flight_name, origin
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY, Labelled, from_detection_array

TRUTH_TOPIC = "/truth"


class Truths:
    """Truth by stamp, read along with the frames, in whichever order it was written."""

    def __init__(self, clip: str, stamped: Iterable[tuple[int, Labelled]]) -> None:
        self._clip, self._unread = clip, iter(stamped)
        self._read: dict[int, Labelled] = {}
        self.taken = 0

    @classmethod
    def of(cls, bag: Bag | None) -> Truths | None:
        """Return a bag's truth, if it has any."""
        if not (bag and TRUTH_TOPIC in bag.of_type(DETECTION_ARRAY)):
            return None
        stamped = ((stamp_of(m), from_detection_array(m)) for m in bag.messages(TRUTH_TOPIC))
        return cls(bag.path.resolve().name, stamped)

    def take(self, frame: Frame) -> Labelled | None:
        """Return a frame's truth, once. Its scores say how much of each box is in view."""
        stamp = frame.stamp or 0
        while stamp not in self._read and (pair := next(self._unread, None)):
            self._read[pair[0]] = pair[1]
        self.taken += stamp in self._read
        return self._read.pop(stamp, None)

    def labelled(self, frame: Frame, truth: Labelled) -> LabelledFrame:
        """Return a frame with its truth, in which what is mostly out of view is ignored."""
        return from_visibility(self._clip, frame.load, *truth[:4])


def by_stamp(dataset: Iterable[LabelledFrame], source: Path, path: Path) -> dict[int, Labelled]:
    """Return the labels, read from `path`, of the pictures that were taken from `source`."""
    own, others = flight_name(source), set()
    stamped: dict[int, Labelled] = {}
    for frame in dataset:
        flight, stamp = origin(frame.name) or ("", 0)
        if flight not in (own, None):
            others.add(flight or "names without a stamp")
        elif stamp in stamped:
            raise UserError(
                f"{frame.name} in {path} shares its stamp with another picture, so its frame "
                f"cannot be told; score the pictures themselves, with `evaluate {path}`"
            )
        else:
            labels = np.append(frame.labels, [IGNORED] * len(frame.ignored)).astype(str)
            xywh = np.concatenate([frame.boxes, frame.ignored])
            stamped[stamp] = Labelled(xywh, labels, (labels != IGNORED).astype(np.float32))
    if not stamped:
        raise UserError(
            f"{path} has no picture of the flight {own}, only of {', '.join(sorted(others)[:9])}; "
            "keep the names that the flight and its pictures had in `extract`"
        )
    return stamped


def labelled_frames(bag: Bag, topic: str | None) -> Iterator[LabelledFrame]:
    """Yield the camera's frames that have truth under their stamp."""
    truths = Truths.of(bag)
    if truths is None:
        raise UserError(
            f"{bag.path} has no Detection2DArray on {TRUTH_TOPIC}; "
            "give a labelled data set or a bag from `uav-detector simulate`"
        )
    for frame in bag_frames(bag, bag.camera_topic(topic), {}):
        if (truth := truths.take(frame)) is not None:
            yield truths.labelled(frame, truth)
