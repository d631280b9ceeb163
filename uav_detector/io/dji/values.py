"""What a file says of one moment, what the user adds, and whether that is enough."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Dict

from uav_detector.core.errors import UserError
from uav_detector.geolocation.telemetry import Telemetry

# By the names of `Telemetry`'s fields; also `zoom`, the drone's `heading`, and an `altitude` above
# the sea or another level.
Values = Dict[str, float]

RANGES = {
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "height": (-1e4, 1e4),
    "altitude": (-1e4, 2e4),
    "yaw": (-360, 360),
    "heading": (-360, 360),
    "pitch": (-180, 180),
    "roll": (-360, 360),
    "focal_length": (1, 1e4),
    "zoom": (1, 1e3),
    "calibrated": (0.05, 300),
}
# The value that each of `open_source`'s arguments supplies.
_SUPPLIES = {
    "gimbal_pitch": "pitch",
    "gimbal_yaw": "yaw",
    "focal_length": "focal_length",
    "take_off_altitude": "altitude",
}
_REMEDIES = {
    "pitch": ("the gimbal's pitch", "--gimbal-pitch (-90 is straight down)"),
    "yaw": ("the gimbal's yaw", "--gimbal-yaw (clockwise from north)"),
    "focal_length": ("the focal length", "--focal-length (35 mm equivalent)"),
    "height": ("the height above take-off", "--take-off-altitude (0 if `altitude` is that height)"),
}
_FOLLOWS = ". For the yaw, --gimbal-follows takes the drone's heading instead"


def usable(values: Mapping[str, float]) -> Values:
    """Leave out what no camera could have measured, and the zeros that stand for no fix."""
    kept = {name: v for name, v in values.items() if RANGES[name][0] <= v <= RANGES[name][1]}
    place = [kept.get(name, math.nan) for name in ("latitude", "longitude")]
    if math.isnan(sum(place)) or not any(place):
        return {name: v for name, v in kept.items() if name not in ("latitude", "longitude")}
    return kept


def checked(given: Mapping[str, float | None]) -> Values:
    """Return the user's values, by the names of `open_source`'s arguments, or refuse them."""
    values = {name: v for name, v in given.items() if v is not None and v is not False}
    for name in values.keys() & _SUPPLIES:
        low, high = RANGES[_SUPPLIES[name]]
        if not low <= values[name] <= high:
            raise UserError(f"{name} is {values[name]}; give a value from {low:g} to {high:g}")
    return values


def telemetry(
    stated: Values, given: Values, origin: str, distortion: tuple[float, ...] = ()
) -> Telemetry | str:
    """Return a frame's telemetry, or else say what `origin` lacks and what would supply it."""
    if "latitude" not in stated:
        return f"there is no satellite fix in {origin}"
    values = {"roll": 0.0, **stated}
    zoom, altitude = values.pop("zoom", 1.0), values.pop("altitude", None)
    for name in {"focal_length", "calibrated"} & set(values):
        values[name] *= zoom
    if "focal_length" in given:
        values.pop("calibrated", None)
    elif "calibrated" in values:
        values.setdefault("focal_length", math.nan)
    heading = values.pop("heading", None)
    if heading is not None and "gimbal_follows" in given:
        values["yaw"] = heading
    values.update({_SUPPLIES[name]: given[name] for name in given.keys() & _SUPPLIES})
    take_off = values.pop("altitude", None)
    if "height" not in values and altitude is None:
        return f"there is no height in {origin}"
    if altitude is not None and take_off is not None:
        values.setdefault("height", altitude - take_off)
    if lacking := [remedy for name, remedy in _REMEDIES.items() if name not in values]:
        names, options = (", ".join(words) for words in zip(*lacking))
        follows = "" if heading is None or "yaw" in values else _FOLLOWS
        return f"missing from {origin}: {names}; give {options}{follows}"
    return Telemetry(distortion=distortion, **values)
