"""What PX4 would publish of a flight, serialised by rosbags from `docker/px4_msgs`."""

import re

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from support.running import ROOT
from uav_detector.messages import px4
from uav_detector.messages.common import stamp_of

_SINCE_1_16 = (
    "lat_lon_valid|alt_valid|delta_terrain|terrain_reset_counter|delta_yaw|gimbal_device_id"
)
_NED_FROM_ENU, _FLU_FROM_FRD = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]), np.diag([1, -1, -1])


class Px4:
    def __init__(self, release=16):
        self.store, self._blanks = get_typestore(Stores.EMPTY), {}
        for name, msgtype in px4.TYPES.items():
            text = (ROOT / "docker" / f"{msgtype}.msg").read_text()
            if release < 16:
                text = re.sub(rf"(?m)^\S+ ({_SINCE_1_16}).*\n", "", text)
            self.store.register(get_types_from_msg(text, msgtype))
            self._blanks[name] = {
                field: np.zeros(int(size), "f4") if size else 0
                for size, field in re.findall(r"(?m)^\w+(?:\[(\d)\])? (\w+)$", text)
            }

    def serialised(self, name, **values):
        fields = {field: values.get(field, blank) for field, blank in self._blanks[name].items()}
        message = self.store.types[px4.TYPES[name]](**fields)
        return bytes(self.store.serialize_cdr(message, px4.TYPES[name]))

    def of(self, name, message, mount_pitch):
        """Return a fix, or the pose of the body that a camera with this pose is tilted on."""
        times = {
            "timestamp_sample": stamp_of(message) // 1000,
            "timestamp": stamp_of(message) // 1000 + 9000,
        }
        if name == "fix":
            place = {"lat": message.latitude, "lon": message.longitude}
            return self.serialised(name, lat_lon_valid=True, **place, **times)
        p, q = message.pose.position, message.pose.orientation
        body = Rotation.from_quat([q.x, q.y, q.z, q.w]) * Rotation.from_euler(
            "y", -mount_pitch, True
        )
        xyzw = Rotation.from_matrix(_NED_FROM_ENU @ body.as_matrix() @ _FLU_FROM_FRD).as_quat()
        position = np.float32(_NED_FROM_ENU @ [p.x, p.y, p.z])
        return self.serialised(
            name, pose_frame=1, position=position, q=np.float32(np.roll(xyzw, 1)), **times
        )
