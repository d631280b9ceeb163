"""One object's views, by its track in a bag or video."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.clock import Clock
from uav_detector.core.errors import UserError
from uav_detector.core.labelled import LabelledFrame
from uav_detector.io.playing import Player
from uav_detector.io.sources import Source, open_frames
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY, from_detection_array
from uav_detector.recognition.enrolment import Enroller
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.prototypes import condense
from uav_detector.tracking.settings import TrackingSettings
from uav_detector.tracking.table import TrackTable
from uav_detector.tracking.tracker import Tracker

_CONSIDERED, _KEPT = 48, 12  # views of a track
_log = logging.getLogger(__name__)


class TrackViews:
    """Tracks are numbered as they were recorded or, failing that or with `rerun`, by `detect`."""

    def __init__(
        self, path: Path, topic: str | None, tracks: list[str], enroller: Enroller, rerun: bool
    ) -> None:
        self._path, self._topic = path, topic
        footage = open_frames(path, topic)
        if not footage.rate:
            raise UserError(f"{path} has no tracks; give a bag or a video")
        recorded = (
            footage.bag and not rerun and footage.bag.named(topics.DETECTIONS, DETECTION_ARRAY)
        )
        self._by_stamp = bool(recorded)
        seen: dict[str, list[tuple[str | int, np.ndarray]]] = {track: [] for track in tracks}
        for key, ids, xywh in (
            _recorded(footage, recorded) if recorded else _found(footage, enroller)
        ):
            for row in np.flatnonzero(np.isin(ids, tracks)):
                seen[ids[row]].append((key, xywh[row].copy()))

        numbering = "as recorded" if recorded else "as `detect` numbers them"
        self._boxes: dict[str | int, dict[str, np.ndarray]] = {}
        for track, sightings in seen.items():
            if not sightings:
                raise UserError(f"{path} has no track {track}, {numbering}; check the number")
            if len({key for key, _ in sightings}) < len(sightings):
                raise UserError(f"the stamps in {path} repeat; use --rerun, and `detect`'s numbers")
            _log.info("Track %s, %s, has %d sightings", track, numbering, len(sightings))
            for index in np.linspace(0, len(sightings) - 1, _CONSIDERED).astype(int):
                key, box = sightings[index]
                self._boxes.setdefault(key, {})[track] = box

    def frames(self, label: str) -> Iterator[LabelledFrame]:
        """Yield an even spread of each track's frames, without those whose edge cuts the object."""
        every = open_frames(self._path, self._topic).frames
        keyed = ((frame.stamp or 0 if self._by_stamp else frame.name, frame) for frame in every)
        for key, frame in keyed:
            for _, image in Player()([frame] if key in self._boxes else []):
                tracks, xywh = map(np.array, zip(*self._boxes[key].items()))
                whole = ~boxes.at_edge(xywh, frames.size_of(image))
                yield LabelledFrame(
                    self._path.resolve().name,
                    image.view,
                    xywh[whole],
                    np.full(whole.sum(), label),
                    np.empty((0, 4), np.float32),
                    tracks[whole],
                )


def _recorded(footage: Source, topic: str) -> Iterator[tuple[str | int, np.ndarray, np.ndarray]]:
    for message in footage.bag.messages(topic) if footage.bag else ():
        found = from_detection_array(message)
        yield stamp_of(message), np.asarray(found.ids), found.boxes


def _found(
    footage: Source, enroller: Enroller
) -> Iterator[tuple[str | int, np.ndarray, np.ndarray]]:
    tracker, tracks, clock = Tracker(), TrackTable(), Clock()
    for frame, image in Player()(footage.frames):
        found = enroller.find(image, moving=True)
        slots = tracker(
            tracks, found, clock.advance(frame.stamp or 0), TrackingSettings().track_lifetime
        )
        shown = found.strong & (slots >= 0)
        yield frame.name, tracks.ids[slots[shown]].astype(str), found.boxes[shown]


def most_varied(examples: Examples) -> Examples:
    """Keep a few views of each track: the most typical of each group of like ones."""
    kept = []
    for track in np.unique(examples.tracks):
        rows = np.flatnonzero(examples.tracks == track)
        views = examples.embeddings[rows]
        centres, _ = condense(views, np.ones(len(rows)), min(_KEPT, len(rows)))
        kept.append(rows[np.unique((centres @ views.T).argmax(axis=1))])
    return examples.take(np.concatenate(kept))
