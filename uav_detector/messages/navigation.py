"""The position inputs, from their messages."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from uav_detector.core.frame import Frame
from uav_detector.geolocation.camera_model import OPTICAL_IN_LINK, CameraModel
from uav_detector.geolocation.pose_buffer import HEADING_FRAME, WORLD_FRAME, PoseBuffer, Reading
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of

INPUTS = {
    "camera_info": "sensor_msgs/msg/CameraInfo",
    "pose": "geometry_msgs/msg/PoseStamped",
    "gimbal": "geometry_msgs/msg/QuaternionStamped",
    "fix": "sensor_msgs/msg/NavSatFix",
}
ODOMETRY = "nav_msgs/msg/Odometry"
POSES = (INPUTS["pose"], ODOMETRY)  # either serves as the pose
TELEMETRY = "telemetry"  # a reading of files: a frame's `Telemetry`, or why it has none
_MOUNT_LOST = (
    f"the camera's mount is unknown, as the `{topics.CONFIGURATION}` message of the flight's first "
    "split is missing; put that split beside this one, or give --mount-pitch"
)
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64  # GIMBAL_DEVICE_FLAGS


def feed_frame(
    pose_buffer: PoseBuffer, frame: Frame, settings: GroundSettings, given: Collection[str]
) -> None:
    """Give the pose buffer a frame's readings, and the settings in flight but for those `given`."""
    flown = {k: v for k, v in (frame.flown or {}).items() if k in vars(settings) and k not in given}
    if (used := flown.pop("terrain", "")) and not settings.terrain:  # a path on the drone
        pose_buffer.ground.say(f"The flight used the elevation file {used}; give it as --terrain")
    pose_buffer.settings = replace(settings, **flown) if flown else settings
    pose_buffer.telemetry = None
    pose_buffer.clock_offset = (
        0 if frame.pose_stamp is None else frame.pose_stamp - (frame.stamp or 0)
    )
    for name, reading in frame.readings:
        if name == TELEMETRY:
            pose_buffer.telemetry = reading
        else:
            feed(pose_buffer, name, reading)
    if frame.flown is None and "mount_pitch" not in given and pose_buffer.poses.heard:
        pose_buffer.telemetry = _MOUNT_LOST


def feed(pose_buffer: PoseBuffer, name: str, message: Any) -> None:
    """Give the pose buffer a message of one of the `INPUTS`."""
    stamp, frame = stamp_of(message), message.header.frame_id
    if name == "camera_info":
        pose_buffer.camera_model = _camera_model(message, pose_buffer.settings.rectified)
    elif name == "pose":
        pose_buffer.poses.add(Reading(stamp, frame, *_pose(message)))
    elif name == "gimbal":
        pose_buffer.gimbals.add(Reading(stamp, frame, np.zeros(3), _xyzw(message.quaternion)))
    elif message.status.status >= 0:
        pose_buffer.add_fix(stamp, message.latitude, message.longitude)
    else:
        pose_buffer.add_fix(stamp, np.nan, np.nan)


def _pose(message: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the position and attitude in a `PoseStamped` or an `Odometry`."""
    pose = getattr(message.pose, "pose", message.pose)
    xyzw = _xyzw(pose.orientation)
    # Visual odometry may give the optical frame, whose z axis is the line of sight (REP 103).
    if "optical" in getattr(message, "child_frame_id", "") and abs(np.linalg.norm(xyzw) - 1) < 0.1:
        xyzw = (Rotation.from_quat(xyzw) * Rotation.from_matrix(OPTICAL_IN_LINK.T)).as_quat()
    return np.array([getattr(pose.position, axis) for axis in "xyz"]), xyzw


def _xyzw(quaternion: Any) -> np.ndarray:
    return np.array([getattr(quaternion, axis) for axis in "xyzw"])


def _camera_model(info: Any, rectified: bool) -> CameraModel:
    # ROS 1 spells these in capitals.
    k, p, d = (np.array(getattr(info, n if hasattr(info, n) else n.upper()), float) for n in "kpd")
    intrinsics = p.reshape(3, 4)[:, :3].copy() if rectified else k.reshape(3, 3)
    size_wh, roi = (info.width, info.height), info.roi
    if roi.width and roi.height:
        intrinsics[:2, 2] -= (roi.x_offset, roi.y_offset)
        size_wh = (roi.width, roi.height)
    if rectified:
        return CameraModel(size_wh, intrinsics, d[:0])
    return CameraModel(size_wh, intrinsics, d, info.distortion_model in ("equidistant", "fisheye"))


def from_mavlink_gimbal(quaternion: Any, flags: int) -> tuple[str, np.ndarray] | None:
    """Return the frame and the attitude, by REP 103, of a GIMBAL_DEVICE_ATTITUDE_STATUS.

    MAVLink's axes are forward, right, down, from north in yaw lock and from the drone's heading in
    follow. MAVROS passes them on as they are.
    """
    xyzw = _xyzw(quaternion)
    if not np.linalg.norm(xyzw) > 0.5:
        return None
    stated = flags & (_YAW_IN_VEHICLE_FRAME | _YAW_IN_EARTH_FRAME)
    if not flags & (_YAW_IN_EARTH_FRAME if stated else _YAW_LOCK):
        return HEADING_FRAME, xyzw * (1, -1, -1, 1)
    return WORLD_FRAME, from_north_east_down(xyzw)


def from_north_east_down(xyzw: np.ndarray) -> np.ndarray:
    """Turn a forward-right-down body's attitude into a forward-left-up one's in east-north-up."""
    x, y, z, w = xyzw
    return np.array([x + y, x - y, w - z, w + z]) / np.sqrt(2)
