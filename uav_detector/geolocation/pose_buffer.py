"""Where the camera was, and which way it looked, when a frame was taken."""

from __future__ import annotations

import bisect
import logging
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uav_detector.core.clock import SECOND
from uav_detector.geolocation.camera_model import CameraModel
from uav_detector.geolocation.camera_pose import CameraPose
from uav_detector.geolocation.globe import Anchor
from uav_detector.geolocation.ground import Ground
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.geolocation.telemetry import Telemetry

# What a gimbal's attitude may be given in, besides the pose's frame and the drone's body: level,
# and turned with the drone.
HEADING_FRAME = "base_footprint"
WORLD_FRAME = "map"
_KEPT = 2000  # readings: ten seconds at 200 Hz
_FIX_LIFETIME = 10 * SECOND
_OTHER_CLOCK = 3600 * SECOND  # longer than any flight goes without a pose
_log = logging.getLogger(__name__)


class Reading(NamedTuple):
    """A pose, or a gimbal's attitude."""

    stamp: int
    frame: str
    position: np.ndarray
    xyzw: np.ndarray


class _History:
    def __init__(self) -> None:
        self._readings: list[Reading] = []
        self._stamps: list[int] = []
        self.heard = False

    def add(self, reading: Reading) -> None:
        self.heard = True
        if not (
            np.isfinite(reading.position).all() and abs(np.linalg.norm(reading.xyzw) - 1) < 0.1
        ):
            return
        # After a clock is set back, or a bag loops, what seems to lie ahead is the past.
        keep = slice(-_KEPT, bisect.bisect_left(self._stamps, reading.stamp))
        self._readings = [*self._readings[keep], reading]
        self._stamps = [*self._stamps[keep], reading.stamp]

    def distance(self, stamp: int) -> int:
        """Return how far a stamp is from the latest reading's, if there is one."""
        return abs(stamp - self._stamps[-1]) if self._stamps else 0

    def at(self, stamp: int, max_age: float) -> Reading | None:
        """Interpolate between the two nearest readings, or go on from the last two."""
        after = min(bisect.bisect_left(self._stamps, stamp), len(self._stamps) - 1)
        pair = self._readings[max(after - 1, 0) : after + 1]
        nearest = min(pair, key=lambda reading: abs(reading.stamp - stamp), default=None)
        if nearest is None or abs(nearest.stamp - stamp) > max_age * SECOND:
            return None
        a, b = pair[0], pair[-1]
        if not 0 < b.stamp - a.stamp <= 2 * max_age * SECOND or a.frame != b.frame:
            return nearest
        share = min((stamp - a.stamp) / (b.stamp - a.stamp), 3.0)  # further would magnify noise
        turned = b.xyzw * np.copysign(1, a.xyzw @ b.xyzw)
        position = a.position + share * (b.position - a.position)
        return Reading(stamp, b.frame, position, a.xyzw + share * (turned - a.xyzw))


class PoseBuffer:
    """Collects the position inputs. `fault` says why the latest frame got no camera pose.

    Attributes:
        telemetry: For the next frame alone, and in place of the other inputs: what its file says
            of the camera, or why it can have no position.
        clock_offset: Nanoseconds by which the poses' clock is ahead of the camera's.
        omission: Why the latest frame got no camera pose or no latitude, where its inputs had
            promised one. Each cause is logged once.

    """

    def __init__(self, settings: GroundSettings) -> None:
        self.settings, self.ground = settings, Ground(settings)
        self.camera_model: CameraModel | None = None
        self.poses, self.gimbals = _History(), _History()
        self.fault = self.omission = ""
        self.telemetry: Telemetry | str | None = None
        self.clock_offset = 0
        self._origin: tuple[float, float] | None = None  # of positions from telemetry
        self._heard_fix = False
        self._said = {""}
        self._fix: tuple[int, float, float] | None = None
        self._anchor: Anchor | None = None
        self._anchored = 0  # the stamp of its fix

    def restart(self) -> None:
        """Take the next telemetry as another flight's, with a take-off point of its own."""
        self._origin, self.ground.start_height = None, 0.0

    def add_fix(self, stamp: int, latitude: float, longitude: float) -> None:
        """Tie the pose's frame to the globe."""
        self._heard_fix = True
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude):
            self._pin_fix()
            self._fix = (stamp, latitude, longitude)
            self._pin_fix()

    def _pin_fix(self) -> None:
        if self._fix and (pose := self.poses.at(self._fix[0], self.settings.max_pose_age)):
            self._anchored, self._anchor = self._fix[0], Anchor(pose.position, *self._fix[1:])

    def camera_pose(self, stamp: int | None, frame_wh: tuple[int, int]) -> CameraPose | None:
        """Return the camera as it was for the frame with this stamp, if that is known."""
        found = self._find(stamp, frame_wh)
        if self.omission not in self._said:
            self._said.add(self.omission)
            _log.warning("No %s: %s", "latitudes" if found else "positions", self.omission)
        return found

    def _find(self, stamp: int | None, frame_wh: tuple[int, int]) -> CameraPose | None:
        telemetry, self.telemetry, self.omission = self.telemetry, None, ""
        if isinstance(telemetry, str):
            self.fault = self.omission = telemetry
            return None
        if telemetry:
            return self._from_telemetry(telemetry, frame_wh)
        if stamp is None:
            return None
        found = self._from_poses(stamp + self.clock_offset, frame_wh)
        if self.poses.heard and not found:
            self.omission = self.fault
        elif found and self._heard_fix and not found.anchor:
            self.omission = "there is no satellite fix near the frame's stamp"
        return found

    def _from_telemetry(self, telemetry: Telemetry, frame_wh: tuple[int, int]) -> CameraPose:
        if self._origin is None:
            self._origin, self.ground.start_height = telemetry[:2], telemetry.height
        self.fault, settings = "", self.settings
        position, model = telemetry.position(self._origin), telemetry.camera_model(frame_wh)
        attitude = (telemetry.attitude() * _mount(self.settings)).as_matrix()
        anchor = Anchor(position, telemetry.latitude, telemetry.longitude)
        terrain = self.ground.terrain(settings, position, anchor)
        return CameraPose(
            WORLD_FRAME, position, attitude, model, frame_wh, settings, anchor, terrain
        )

    def _from_poses(self, stamp: int, frame_wh: tuple[int, int]) -> CameraPose | None:
        settings = self.settings
        stamp -= round(settings.camera_delay * SECOND)
        pose = self.poses.at(stamp, settings.max_pose_age)
        gimbal = self.gimbals.at(stamp, settings.max_pose_age)
        self.fault = (
            self.camera_model.fault(frame_wh) if self.camera_model else "there is no camera_info"
        )
        if pose is None:
            self.fault = "there is no pose for the frame's stamp"
            if self.poses.distance(stamp) > _OTHER_CLOCK:
                self.fault += "; the camera and the pose seem to have different clocks"
        elif gimbal is None and (settings.gimbal or self.gimbals.heard):
            self.fault = "there is no gimbal attitude for the frame's stamp"
        if self.fault or not (pose and self.camera_model):
            return None
        self._pin_fix()
        anchor = self._anchor if abs(self._anchored - stamp) <= _FIX_LIFETIME else None
        terrain = self.ground.terrain(settings, pose.position, self._anchor)  # an old fix will do
        attitude = (_carrier(pose, gimbal) * _mount(settings)).as_matrix()
        return CameraPose(
            pose.frame,
            pose.position,
            attitude,
            self.camera_model,
            frame_wh,
            settings,
            anchor,
            terrain,
        )


def _mount(settings: GroundSettings) -> Rotation:
    angles = [settings.mount_yaw, settings.mount_pitch, settings.mount_roll]
    return Rotation.from_euler("ZYX", angles, degrees=True)


def _carrier(pose: Reading, gimbal: Reading | None) -> Rotation:
    """Return the attitude of what the camera is mounted on."""
    body = Rotation.from_quat(pose.xyzw)
    if gimbal is None:
        return body
    turn = Rotation.from_quat(gimbal.xyzw)
    if gimbal.frame in (pose.frame, WORLD_FRAME):
        return turn
    if gimbal.frame.endswith(HEADING_FRAME):
        east, north, _ = body.apply([1, 0, 0])
        return Rotation.from_euler("z", np.arctan2(north, east)) * turn
    return body * turn
