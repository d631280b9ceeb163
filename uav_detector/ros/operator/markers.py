"""The map: the drone, what its camera covers, tracks and alerts."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from uav_detector.core.labels import is_unknown
from uav_detector.messages.common import pose
from uav_detector.messages.operator import Entry, Sketch
from uav_detector.ros.types import TYPES
from uav_detector.visualization.annotate import colour_of
from uav_detector.visualization.operator_view import STATE_COLOURS

MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"
WHITE = (255, 255, 255)
_MOST_TRACKS = 200  # for the link's sake
_LIFETIME = 3  # seconds: what is no longer reported must not stay on the map


def marker(
    frame: str,
    name: str,
    kind: str,
    size: Sequence[float],
    bgr: Sequence[int],
    at: Sequence[float] = (0, 0, 0),
    **fields: Any,
) -> Any:
    """Return a `Marker` of a `kind` such as `SPHERE`. `at` is a position, and maybe an attitude."""
    made = TYPES["visualization_msgs/msg/Marker"]
    result = made(ns=name, type=getattr(made, kind), color=_colour(bgr), **fields)
    result.header.frame_id, result.lifetime.sec = frame, _LIFETIME
    result.pose = pose(TYPES, at[:3], at[3:] or (0, 0, 0, 1))
    result.scale.x, result.scale.y, result.scale.z = map(float, size)
    return result


def text(
    frame: str, name: str, words: str, bgr: Sequence[int], at: Sequence[float], **fields: Any
) -> Any:
    """Return words over a place. rviz2 takes the scale's x for the width of a space."""
    return marker(frame, name, "TEXT_VIEW_FACING", (1, 0, 4), bgr, at, text=words, **fields)


def replacing_all(frame: str, markers: Iterable[Any]) -> Any:
    """Return a `MarkerArray` that takes the place of the one before."""
    # With a namespace, rviz2 would delete only the markers in it.
    clear = marker(frame, "", "SPHERE", (1, 1, 1), WHITE)
    clear.action = clear.DELETEALL
    return TYPES[MARKER_ARRAY](markers=[clear, *markers])


def scene_markers(frame: str, scene: Sketch) -> list[Any]:
    """Return the drone, the footprint and the tracks."""
    if not scene.camera:
        return []
    outline = _points([*scene.footprint, scene.footprint[0]])
    markers = [
        marker(frame, "drone", "ARROW", (12, 2, 2), WHITE, scene.camera),
        marker(frame, "footprint", "LINE_STRIP", (0.4, 0, 0), WHITE, points=outline),
    ]
    placed = [
        (label, at) for label, at in zip(scene.labels, scene.positions) if not math.isnan(at[0])
    ]
    placed = sorted(placed, key=lambda pair: not is_unknown(pair[0]))[:_MOST_TRACKS]
    if placed:
        dots = {
            "points": _points(at for _, at in placed),
            "colors": [_colour(colour_of(label)) for label, _ in placed],
        }
        markers.append(marker(frame, "tracks", "SPHERE_LIST", (2, 2, 2), WHITE, **dots))
    return markers


def alert_markers(frame: str, entries: Iterable[Entry]) -> list[Any]:
    """Return a post for each alert that has a place."""
    return [
        marker(
            frame,
            "alerts",
            "CYLINDER",
            (3, 3, 6),
            STATE_COLOURS[entry.state],
            entry.position,
            id=index,
        )
        for index, entry in enumerate(entries)
        if entry.position
    ]


def _points(places: Iterable[Sequence[float]]) -> list[Any]:
    point = TYPES["geometry_msgs/msg/Point"]
    return [point(x=float(x), y=float(y), z=float(z)) for x, y, z in places]


def _colour(bgr: Sequence[int]) -> Any:
    blue, green, red = (value / 255 for value in bgr)
    return TYPES["std_msgs/msg/ColorRGBA"](r=red, g=green, b=blue, a=1.0)
