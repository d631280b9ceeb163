"""A camera's driver, which knows nothing of us. It shows whatever picture is in a file."""

import sys
import time

import cv2
import numpy as np
import rclpy
from rclpy.qos import qos_profile_sensor_data

from uav_detector.messages.common import header
from uav_detector.messages.images import IMAGE, to_image
from uav_detector.ros.types import TYPES

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("camera")
    camera = node.create_publisher(TYPES[IMAGE], "/camera/image_raw", qos_profile_sensor_data)
    random = np.random.default_rng(0)
    while True:
        picture = cv2.imread(sys.argv[1])
        picture ^= random.integers(0, 2, picture.shape, np.uint8)  # a sensor's noise
        camera.publish(to_image(TYPES, header(TYPES, time.time_ns(), "camera"), picture))
        time.sleep(0.25)
