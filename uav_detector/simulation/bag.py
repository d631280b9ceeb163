"""A simulated flight as a bag."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from uav_detector.geolocation.globe import displaced
from uav_detector.io.bags.truth import TRUTH_TOPIC
from uav_detector.io.bags.writer import BagWriter
from uav_detector.messages import common
from uav_detector.messages.detection_array import Labelled, to_detection_array
from uav_detector.messages.images import to_compressed_image
from uav_detector.messages.navigation import INPUTS
from uav_detector.simulation.camera import Camera
from uav_detector.simulation.flight import PoseNoise
from uav_detector.simulation.render import View

IMAGE_TOPIC = "/camera/image/compressed"
ORIGIN = (47.0, 8.0)  # the latitude and longitude of the map's
_START = 1_700_000_000 * 10**9  # any time but zero, which ROS reads as "no stamp"


def write_flight(
    path: Path, flight: Iterable[tuple[float, Camera, View]], noise: PoseNoise
) -> None:
    """Write each frame with its position inputs and the truth, under one stamp."""
    with BagWriter(path) as bag:
        types = bag.types
        for time, camera, view in flight:
            stamp = _START + round(time * 1e9)
            header = common.header(types, stamp, "camera_optical")
            for name, message in readings(types, header, noise(camera, time)).items():
                bag.write(f"/camera/{name}", stamp, message)
            truth = Labelled(view.boxes, view.labels, view.visible, view.ids, view.positions)
            bag.write(TRUTH_TOPIC, stamp, to_detection_array(types, header, truth))
            bag.write(IMAGE_TOPIC, stamp, to_compressed_image(types, header, view.image))


def readings(types: common.Types, header: Any, camera: Camera) -> dict[str, Any]:
    """Return the camera's intrinsics, pose and fix as messages, by the name of their input."""
    latitude, longitude = displaced(*ORIGIN, *camera.position[:2].tolist())
    whole = types["sensor_msgs/msg/RegionOfInterest"](
        x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
    )
    fields = {
        "camera_info": {
            "header": header,
            "width": camera.size_wh[0],
            "height": camera.size_wh[1],
            "distortion_model": "plumb_bob",
            "d": np.zeros(5),
            "k": camera.intrinsics.ravel(),
            "r": np.eye(3).ravel(),
            "p": (camera.intrinsics @ np.eye(3, 4)).ravel(),
            "binning_x": 0,
            "binning_y": 0,
            "roi": whole,
        },
        "pose": {
            "header": types["std_msgs/msg/Header"](stamp=header.stamp, frame_id="map"),
            "pose": common.pose(types, camera.position, camera.attitude.as_quat()),
        },
    }
    fix = common.fix(types, header, (latitude, longitude, camera.position[2]))
    return {**{name: types[INPUTS[name]](**values) for name, values in fields.items()}, "fix": fix}
