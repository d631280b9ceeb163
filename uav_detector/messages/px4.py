"""PX4's own messages as standard ones, by REP 103.

They are read from their bytes, since their later fields change with each release of PX4 and a bag
may hold no definitions. The layouts are those of px4_msgs 1.14 to 1.18.
"""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

import numpy as np

from uav_detector.core.errors import BadFrameError
from uav_detector.geolocation.pose_buffer import WORLD_FRAME
from uav_detector.messages import common
from uav_detector.messages.navigation import INPUTS, from_mavlink_gimbal, from_north_east_down

TOPICS = {
    "pose": "fmu/out/vehicle_odometry",
    "fix": "fmu/out/vehicle_global_position",
    "gimbal": "fmu/out/gimbal_device_attitude_status",
}
TYPES = {
    "pose": "px4_msgs/msg/VehicleOdometry",
    "fix": "px4_msgs/msg/VehicleGlobalPosition",
    "gimbal": "px4_msgs/msg/GimbalDeviceAttitudeStatus",
}
CONVERTED = {name: f"px4/{name}" for name in TOPICS}  # where `px4_node` publishes them
STANDARD = {TYPES[name]: INPUTS[name] for name in TYPES}  # what each becomes

_LITTLE_ENDIAN_CDR, _HEADER = b"\x00\x01", 4
# Times are microseconds. x skips a byte, and a message may end in padding.
_ODOMETRY = struct.Struct("<8xQB3x3f4f66x")  # timestamp_sample, pose_frame, position, q
# timestamp_sample, lat, lon, alt_ellipsoid, lat_lon_valid
_POSITION = struct.Struct("<8xQ2d4xf?29x")
_POSITION_BEFORE_1_16 = struct.Struct("<8xQ2d4xf22x")  # which was sent only while it was valid
_GIMBAL = struct.Struct("<Q2xH4f")  # timestamp, device_flags, q
_POSE_FRAME_NED, _PADDING = 1, 8


class _Quaternion(NamedTuple):
    w: float
    x: float
    y: float
    z: float


def from_px4(types: common.Types, msgtype: str, data: bytes) -> Any:
    """Return the `STANDARD` message for a serialised one of PX4's.

    Raises:
        BadFrameError: It is of another release, or its pose is not aligned with north.

    """
    body = data[_HEADER:] if data.startswith(_LITTLE_ENDIAN_CDR) else b""
    if msgtype == TYPES["pose"] and _fits(_ODOMETRY, body):
        return _pose(types, *_ODOMETRY.unpack_from(body))
    if msgtype == TYPES["gimbal"] and len(body) >= _GIMBAL.size:
        return _gimbal(types, *_GIMBAL.unpack_from(body))
    for layout in (_POSITION, _POSITION_BEFORE_1_16):
        if msgtype == TYPES["fix"] and _fits(layout, body):
            return _fix(types, *layout.unpack_from(body))
    raise BadFrameError(f"this {msgtype} is not that of PX4 1.14 to 1.18; use MAVROS")


def _fits(layout: struct.Struct, body: bytes) -> bool:
    return 0 <= len(body) - layout.size < _PADDING


def _header(types: common.Types, microseconds: int, frame: str) -> Any:
    if microseconds >= 2**31 * 10**6:
        raise BadFrameError("PX4's timestamp is beyond those that ROS can hold")
    return common.header(types, 1000 * microseconds, frame)


def _pose(types: common.Types, time: int, frame: int, *values: float) -> Any:
    if frame != _POSE_FRAME_NED:
        raise BadFrameError("PX4's odometry is not north-east-down; check its estimator's heading")
    north, east, down, w, *xyz = values
    pose = common.pose(types, (east, north, -down), from_north_east_down(np.array([*xyz, w])))
    return types[INPUTS["pose"]](header=_header(types, time, WORLD_FRAME), pose=pose)


def _fix(
    types: common.Types,
    time: int,
    latitude: float,
    longitude: float,
    height: float,
    valid: bool = True,
) -> Any:
    stamped, status = _header(types, time, "base_link"), (0 if valid else -1, 1)
    return common.fix(types, stamped, (latitude, longitude, height), status)


def _gimbal(types: common.Types, time: int, flags: int, *wxyz: float) -> Any:
    frame, xyzw = from_mavlink_gimbal(_Quaternion(*wxyz), flags) or (WORLD_FRAME, np.zeros(4))
    attitude = common.pose(types, xyzw=xyzw).orientation
    return types[INPUTS["gimbal"]](header=_header(types, time, frame), quaternion=attitude)
