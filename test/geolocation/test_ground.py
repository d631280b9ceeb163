from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from uav_detector.core.clock import SECOND
from uav_detector.geolocation.camera_model import CameraModel
from uav_detector.geolocation.globe import displaced
from uav_detector.geolocation.pose_buffer import PoseBuffer, Reading
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.messages.navigation import feed, from_mavlink_gimbal
from uav_detector.simulation.camera import Camera, attitude

SIZE = (1280, 720)
K = np.array([[1000, 0, 639.5], [0, 1000, 359.5], [0, 0, 1]])
CENTRE = np.array([[640.0, 360]])
FLAT = GroundSettings(object_height=0, ground_slope=0)


def turn(yaw=0, pitch=0, roll=0):
    return Rotation.from_euler("ZYX", [yaw, pitch, roll], degrees=True).as_quat()


def flying(xyzw, position=(0, 0, 60), **settings):
    pose_buffer = PoseBuffer(replace(FLAT, **settings))
    pose_buffer.camera_model = CameraModel(SIZE, K, np.zeros(5))
    pose_buffer.poses.add(Reading(SECOND, "map", np.array(position, float), xyzw))
    return pose_buffer


def spot(pose_buffer, xy=CENTRE, stamp=SECOND, size=SIZE):
    return pose_buffer.camera_pose(stamp, size).locate(xy)[0][0]


@given(
    st.floats(0, 360), st.floats(0, 50), st.floats(-20, 20), st.floats(0, 1280), st.floats(0, 720)
)
def test_a_located_pixel_projects_back_onto_itself(yaw, tilt, roll, x, y):
    camera = Camera(SIZE, np.array([5.0, -3, 70]), attitude(yaw, tilt, roll))
    pose_buffer = flying(
        camera.attitude.as_quat(), camera.position, ground_height=10, min_depression=1
    )
    pose_buffer.camera_model = CameraModel(SIZE, camera.intrinsics, np.empty(0))
    position = spot(pose_buffer, np.array([[x, y]]))
    assert position[2] == 10
    np.testing.assert_allclose(camera.project(position), (x, y), atol=1e-4)


def test_distortion_and_another_resolution():
    pose_buffer, distortion = flying(turn(pitch=90)), np.array([-0.2, 0.05, 0, 0, 0])
    pose_buffer.camera_model = CameraModel(SIZE, K, distortion)
    pixel = cv2.projectPoints(np.array([[24.0, -12, 60]]), np.zeros(3), np.zeros(3), K, distortion)[
        0
    ]
    half = spot(pose_buffer, (pixel[0] + 0.5) / 2, size=(640, 360))
    np.testing.assert_allclose(half, (12, -24, 0), atol=0.02)


def test_the_pose_is_that_of_the_moment_of_exposure():
    pose_buffer = flying(turn(pitch=90), camera_delay=0.1)
    pose_buffer.poses.add(
        Reading(SECOND * 12 // 10, "map", np.array([2.0, 0, 60]), -turn(pitch=90))
    )
    np.testing.assert_allclose(spot(pose_buffer, stamp=SECOND * 125 // 100), (1.5, 0, 0), atol=1e-6)


def test_no_guess_from_a_stale_pose_a_bad_camera_model_a_silent_gimbal_or_the_horizon():
    assert flying(turn(pitch=90)).camera_pose(2 * SECOND, SIZE) is None
    assert flying(turn(pitch=90)).camera_pose(SECOND, (640, 480)) is None
    assert flying(turn(pitch=90), gimbal=True).camera_pose(SECOND, SIZE) is None
    assert flying(np.zeros(4)).camera_pose(SECOND, SIZE) is None
    uncalibrated = flying(turn(pitch=90))
    uncalibrated.camera_model = CameraModel(SIZE, np.zeros((3, 3)), np.empty(0))
    assert uncalibrated.camera_pose(SECOND, SIZE) is None
    assert "no calibration" in uncalibrated.fault
    assert np.isnan(spot(flying(turn(pitch=9)))).all()
    assert np.isnan(spot(flying(turn(pitch=90), ground_height=70))).all()


def test_the_covariance_is_that_of_noisy_poses():
    rng, true = np.random.default_rng(0), Rotation.from_quat(turn(yaw=30, pitch=35))
    scattered = [
        spot(
            flying(
                (Rotation.from_rotvec(rng.normal(0, np.radians(0.5), 3)) * true).as_quat(),
                rng.normal((0, 0, 60), (0.5, 0.5, 1)),
            )
        )[:2]
        for _ in range(600)
    ]
    stated = flying(true.as_quat()).camera_pose(SECOND, SIZE).locate(CENTRE)[1][0]
    np.testing.assert_allclose(np.cov(np.transpose(scattered)), stated, rtol=0.2)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [(16, (60, 0)), (64, (60, 0)), (0, (0, 60)), (16 | 32, (0, 60))],
    ids=["lock", "earth", "follow", "vehicle"],
)
def test_a_mavlink_gimbal_that_looks_right_and_down(flags, expected):
    pose_buffer = flying(turn(yaw=180, pitch=10, roll=15))  # heading west, and banked
    quaternion = SimpleNamespace(**dict(zip("xyzw", turn(yaw=90, pitch=-45))))
    frame, xyzw = from_mavlink_gimbal(quaternion, flags)
    pose_buffer.gimbals.add(Reading(SECOND, frame, np.zeros(3), xyzw))
    np.testing.assert_allclose(spot(pose_buffer)[:2], expected, atol=1e-6)


def test_a_fixed_mount_turns_with_the_drone():
    np.testing.assert_allclose(spot(flying(turn(yaw=90), mount_pitch=45)), (0, 60, 0), atol=1e-6)


def test_latitude_and_longitude_need_a_fix():
    pose_buffer = flying(turn(pitch=90), (100, 0, 60))
    header = SimpleNamespace(stamp=SimpleNamespace(sec=1, nanosec=0), frame_id="")
    for status, expected in ((-1, None), (0, pytest.approx([45, 7], abs=1e-9))):
        state = SimpleNamespace(status=status)
        feed(
            pose_buffer,
            "fix",
            SimpleNamespace(header=header, status=state, latitude=45, longitude=7),
        )
        assert pose_buffer.camera_pose(SECOND, SIZE).latitude_longitude([100, 0, 0]) == expected
    # At 45 degrees, one degree is 111,132 m north and 78,847 m east.
    assert displaced(45, 179.9995, 78.847, 111.132) == pytest.approx([45.001, -179.9995], abs=1e-7)
