"""What lets one piece of code fill messages for rclpy and for rosbags."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np


class Types(Protocol):
    """A source of message classes. Constructors are given every field, by keyword."""

    def __getitem__(self, name: str) -> Any:
        """Return the class of a type such as `std_msgs/msg/Header`."""

    def octets(self, data: bytes) -> Any:
        """Return bytes in the form that a `uint8[]` field takes."""


def header(types: Types, nanoseconds: int, frame_id: str) -> Any:
    """Return a `std_msgs/Header`."""
    sec, nanosec = divmod(nanoseconds, 10**9)
    stamp = types["builtin_interfaces/msg/Time"](sec=sec, nanosec=nanosec)
    return types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame_id)


def stamp_of(message: Any) -> int:
    """Return a message's stamp in nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def pose(
    types: Types, xyz: Iterable[float] = (0, 0, 0), xyzw: Iterable[float] = (0, 0, 0, 1)
) -> Any:
    """Return a `geometry_msgs/Pose`."""
    # rclpy silently turns anything but a Python float into garbage.
    return types["geometry_msgs/msg/Pose"](
        position=types["geometry_msgs/msg/Point"](**dict(zip("xyz", map(float, xyz)))),
        orientation=types["geometry_msgs/msg/Quaternion"](**dict(zip("xyzw", map(float, xyzw)))),
    )


def fix(
    types: Types,
    stamped: Any,
    place: Iterable[float],
    status: tuple[int, int] = (0, 1),
    covariance: np.ndarray | None = None,
) -> Any:
    """Return a `NavSatFix` at a latitude, longitude and altitude.

    `status` is `NavSatStatus`'s status and service, by default a fix by GPS.
    """
    return types["sensor_msgs/msg/NavSatFix"](
        header=stamped,
        status=types["sensor_msgs/msg/NavSatStatus"](status=status[0], service=status[1]),
        **dict(zip(("latitude", "longitude", "altitude"), map(float, place))),
        position_covariance=np.zeros(9) if covariance is None else covariance.ravel(),
        position_covariance_type=int(covariance is not None),  # unknown, or approximated
    )
