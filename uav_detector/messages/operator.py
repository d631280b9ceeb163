"""What the operator's views are drawn from: `scene` for a frame, and `alert_board`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uav_detector.alerting.alert import Alert
from uav_detector.core.errors import BadFrameError
from uav_detector.frame_result import FrameResult
from uav_detector.messages.topics import NAMESPACE

SHOWN, _LISTED = 20, 400  # alerts on the board, in full and by number


def map_frame(namespace: str) -> str:
    """Return the frame of our markers. Two drones' maps have different origins."""
    name = namespace.strip("/")
    return "map" if name in ("", NAMESPACE) else f"{name}/map"


def frame_key(run: int, sequence: int) -> str:
    """Return what pairs a scene with its preview; stamps may be zero or repeated."""
    return f"{run} {sequence}"


class Sketch(NamedTuple):
    """A `FrameResult` as JSON holds it."""

    key: str
    size_wh: list[int]
    boxes: list[list[float]]
    labels: list[str]
    tracks: list[int]
    alerted: list[int]
    positions: list[list[float]]  # NaN for none
    camera: list[float]  # position and attitude (xyzw); empty if not known
    footprint: list[list[float]]

    @classmethod
    def of(cls, result: FrameResult) -> Sketch:
        """Sum a frame's result up."""
        found, camera, footprint = result.detections, [], []
        if result.camera_pose:
            attitude = Rotation.from_matrix(result.camera_pose.attitude).as_quat()
            camera = np.append(result.camera_pose.position, attitude).tolist()
            footprint = result.camera_pose.footprint().round(2).tolist()
        return cls(
            frame_key(found.frame.run, found.frame.sequence),
            list(found.frame.size_wh),
            found.boxes.astype(float).round(1).tolist(),
            found.labels.tolist(),
            found.tracks.tolist(),
            result.alerted.tolist(),
            found.positions.round(2).tolist(),
            camera,
            footprint,
        )

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Sketch:
        """Read what `_asdict` gave."""
        try:
            return cls(**record)
        except TypeError as error:
            raise BadFrameError("it is no scene; check the topic's publisher") from error


class Entry(NamedTuple):
    """An alert on the board."""

    track: int
    label: str  # or the name that it was given
    state: str  # as `Alert.state`
    age: float  # seconds
    position: list[float] | None
    latitude_longitude: list[float] | None
    place_age: float | None = None  # seconds since it was seen there


class Board(NamedTuple):
    """The latest alerts, unanswered ones first."""

    entries: list[Entry]
    unanswered: int = 0  # including those that do not fit
    names: tuple[str, ...] = ()  # the gallery's labels, if naming is on
    others: tuple[int, ...] = ()  # the numbers of the next alerts, which do not fit
    raised: int = 0  # a count for `ack all` to stop at

    @classmethod
    def of(cls, alerts: Iterable[Alert], now: float, names: Iterable[str]) -> Board:
        """Make the board as it is at a time on the monotonic clock."""
        ordered = sorted(alerts, key=lambda alert: (alert.state != "new", -alert.raised))
        entries = [
            Entry(
                alert.track,
                alert.name or alert.label,
                alert.state,
                round(now - alert.raised, 1),
                alert.last_position and [round(value, 1) for value in alert.last_position],
                alert.latitude_longitude
                and [round(value, 6) for value in alert.latitude_longitude],
                round(now - (alert.placed or alert.raised), 1) if alert.covariance else None,
            )
            for alert in ordered[:SHOWN]
        ]
        others = tuple(alert.track for alert in ordered[SHOWN : SHOWN + _LISTED])
        return cls(entries, sum(alert.state == "new" for alert in ordered), tuple(names), others)

    def record(self) -> dict[str, Any]:
        """Return it as JSON holds it."""
        return {**self._asdict(), "entries": [entry._asdict() for entry in self.entries]}

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Board:
        """Read what `record` gave."""
        try:
            entries = [Entry(**entry) for entry in record["entries"]]
            lists = tuple(record["names"]), tuple(record["others"])
            return cls(entries, int(record["unanswered"]), *lists, int(record["raised"]))
        except (KeyError, TypeError, ValueError) as error:
            raise BadFrameError("it is no alert board; check the topic's publisher") from error

    def later(self, seconds: float) -> Board:
        """Return the board with its alerts that much older."""
        entries = [
            e._replace(
                age=e.age + seconds,
                place_age=None if e.place_age is None else e.place_age + seconds,
            )
            for e in self.entries
        ]
        return self._replace(entries=entries)


def age_text(seconds: float) -> str:
    """Return an age such as `42 s` or `3 min`."""
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds // 60:.0f} min"
