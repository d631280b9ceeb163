"""What a user can set in geolocation."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from uav_detector.core.errors import UserError
from uav_detector.core.settings import Settings, setting


@dataclass(frozen=True)
class GroundSettings(Settings):
    """From pixels to places. Metres, seconds and degrees."""

    terrain: str = setting("", "An elevation GeoTIFF; empty for flat ground.")
    take_off: str = setting(
        "", "The take-off point as LATITUDE,LONGITUDE; empty for the pose's origin.", live=True
    )
    ground_height: float = setting(
        0.0, "The ground's z in the pose's frame, at the take-off point.", -1e4, 1e4, live=True
    )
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
    terrain_error: float = setting(2.0, "That of the elevation file's heights.", 0, 1e3, live=True)
    ground_slope: float = setting(
        0.2, "How steep ground that is taken as flat may be; 0.2 is 20%.", 0, 2, live=True
    )

    def __post_init__(self) -> None:
        given: object = self.take_off
        if isinstance(given, (list, tuple)):  # as YAML and Python write a pair
            object.__setattr__(self, "take_off", ",".join(map(str, given)))
        super().__post_init__()
        _degrees(self.take_off)

    @property
    def take_off_degrees(self) -> tuple[float, float] | None:
        """The take-off point's latitude and longitude, if they are given."""
        return _degrees(self.take_off)


def _degrees(text: str) -> tuple[float, float] | None:
    if not text:
        return None
    with suppress(ValueError):
        latitude, longitude = map(float, text.replace(",", " ").split())
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    raise UserError(
        f"take_off is {text!r}; give a latitude and a longitude, such as 46.5582,7.8351"
    )
