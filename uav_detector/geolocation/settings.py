"""What a user can set in geolocation."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.settings import Settings, setting


@dataclass(frozen=True)
class GroundSettings(Settings):
    """From pixels to places. Metres, seconds and degrees."""

    ground_height: float = setting(0.0, "The ground's z in the pose's frame.", -1e4, 1e4, live=True)
    object_height: float = setting(1.5, "How tall objects are taken to be.", 0, 50, live=True)
    camera_delay: float = setting(
        0.0, "How long before its stamp a frame was taken.", -5, 5, live=True
    )
    mount_roll: float = setting(
        0.0, "The camera's turn about its line of sight.", -180, 180, live=True
    )
    mount_pitch: float = setting(
        0.0, "The camera's tilt on what carries it; 90 is down.", -180, 180, live=True
    )
    mount_yaw: float = setting(
        0.0, "The camera's turn to the left on what carries it.", -360, 360, live=True
    )
    gimbal: bool = setting(False, "Give no position until a gimbal's attitude is heard.")
    rectified: bool = setting(False, "The frames are rectified, so camera_info's P applies.")
    max_pose_age: float = setting(
        0.3, "A pose further than this from a frame is stale.", 0.001, 10, live=True
    )
    min_depression: float = setting(10.0, "No position this near to the horizon.", 1, 90, live=True)
    position_error: float = setting(
        0.5, "The pose's standard error east and north.", 0, 1e3, live=True
    )
    height_error: float = setting(1.0, "That of the height above the ground.", 0, 1e3, live=True)
    attitude_error: float = setting(0.5, "That of the camera's attitude.", 0, 90, live=True)
