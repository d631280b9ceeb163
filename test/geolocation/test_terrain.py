from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.maps import HOME, write_geotiff

from uav_detector.core.clock import SECOND
from uav_detector.core.errors import UserError
from uav_detector.core.frame import Frame
from uav_detector.geolocation.camera_model import CameraModel
from uav_detector.geolocation.pose_buffer import PoseBuffer, Reading
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.geolocation.telemetry import Telemetry
from uav_detector.messages.navigation import feed_frame
from uav_detector.simulation.camera import Camera, attitude
from uav_detector.simulation.hills import Hills

SIZE, CENTRE = (1280, 720), np.array([[640.0, 360]])
HILLS = Hills(np.random.default_rng(0), 0.3)


def buffer(terrain="", **settings):
    return PoseBuffer(GroundSettings(terrain=terrain, object_height=0, **settings))


def looking(pose_buffer, position=(0, 0, 60), yaw=0, tilt=45, fix=True, stamp=SECOND):
    camera = Camera(SIZE, np.array(position, float), attitude(yaw, tilt, 0))
    pose_buffer.camera_model = CameraModel(SIZE, camera.intrinsics, np.empty(0))
    pose_buffer.poses.add(Reading(stamp, "map", camera.position, camera.attitude.as_quat()))
    if fix:
        pose_buffer.add_fix(stamp, *HOME.degrees(camera.position[None, :2])[0])
    return pose_buffer.camera_pose(stamp, SIZE)


def sighting(camera_pose):
    """Return where the picture's centre lies, and the stated error."""
    [position], [covariance] = camera_pose.locate(CENTRE)
    return position, np.sqrt(np.trace(covariance))


@pytest.fixture(scope="module")
def slope(tmp_path_factory):
    """It rises eastwards by 20%, and its datum is 812 m below the drone's."""
    return write_geotiff(tmp_path_factory.mktemp("slope") / "slope.tif", lambda x, y: 812 + x / 5)


@pytest.fixture(scope="module")
def hilly(tmp_path_factory):
    path = tmp_path_factory.mktemp("hills") / "hills.tif"
    return buffer(write_geotiff(path, lambda x, y: 300 + HILLS.heights(np.stack([x, y], -1))))


# From 60 m at 45°, the line z = 60 - |x| meets z = x / 5 at x = 50 and at x = -75.
@pytest.mark.parametrize(("yaw", "truth"), [(0, (50, 0, 10)), (180, (-75, 0, -15))])
def test_on_a_slope_the_stated_error_covers_the_true_one(slope, yaw, truth):
    position, error = sighting(looking(buffer(slope), yaw=yaw))
    np.testing.assert_allclose(position, truth, atol=0.02)
    assert error < 4
    position, error = sighting(looking(buffer(), yaw=yaw))
    assert 10 - 1e-6 < np.linalg.norm((position - truth)[:2]) < error < 16


def test_without_a_file_the_error_is_bounded_and_a_level_site_has_none_of_it():
    far = (5000, 0, 60)
    assert sighting(looking(buffer(), far))[1] == pytest.approx(60, abs=0.1)
    assert sighting(looking(buffer(), far, tilt=0))[1] < 1.1
    assert sighting(looking(buffer(ground_slope=0), far))[1] < 1.8


@given(*[st.floats(*span) for span in ((-300, 300), (-300, 300), (30, 120), (0, 360), (0, 35))])
def test_pixels_are_cast_to_the_hills_that_they_show(hilly, x, y, height, yaw, tilt):
    position = np.array([x, y, height + HILLS.heights(np.array([x, y]))])
    camera_pose = looking(hilly, position, yaw, tilt)
    pixels = np.random.default_rng(0).uniform((0, 200), SIZE, (20, 2))
    points = camera_pose.cast(pixels)
    np.testing.assert_allclose(
        points[:, :2], HILLS.meet(position, camera_pose.rays(pixels)), atol=0.3
    )
    np.testing.assert_allclose(points[:, 2], HILLS.heights(points[:, :2]), atol=0.15)
    assert np.isfinite(camera_pose.footprint()).all()


def test_a_ridge_hides_what_is_behind_it_and_a_near_miss_widens_the_error(tmp_path):
    def ridge(top):
        shape = lambda x, y: np.maximum(top - 2 * np.maximum(np.abs(x - 30) - 1, 0), 0)  # noqa: E731
        return sighting(looking(buffer(write_geotiff(tmp_path / "r.tif", shape, cell=1.2))))

    assert ridge(40)[0][0] == pytest.approx(26, abs=0.1)  # 60 - x = 2x - 18
    (position, error), (_, clear) = ridge(28), ridge(20)
    assert position[0] == pytest.approx(60, abs=0.01)
    assert clear < 3 < 25 < error


def test_the_file_is_tied_where_the_user_says_that_the_drone_took_off(slope):
    take_off = "{}, {}".format(*HOME.degrees(np.array([[-100.0, 0]]))[0])
    camera_pose = looking(buffer(slope, take_off=take_off, ground_height=-3), tilt=0)
    np.testing.assert_allclose(sighting(camera_pose)[0], (0, 0, 17), atol=0.01)
    assert GroundSettings(take_off=[47.5, -8]).take_off_degrees == (47.5, -8)
    for text in ("47", "8.0,147.0,3", "147,8", "47°N 8°E", "nan,0"):
        with pytest.raises(UserError, match="give a latitude and a longitude"):
            GroundSettings(take_off=text)


def test_footage_that_starts_in_the_air_says_so_and_covers_a_take_off_nearby(slope, caplog):
    def sighted(height, **settings):
        pose_buffer = buffer(slope, **settings)
        pose_buffer.telemetry = Telemetry(47, 8.004, 0, 0, -90, 0, 24)  # an earlier flight
        pose_buffer.camera_pose(0, SIZE)
        pose_buffer.restart()
        for metres in (height, 60):
            pose_buffer.telemetry = Telemetry(47, 8, metres, 90, -45, 0, 24)
            camera_pose = pose_buffer.camera_pose(0, SIZE)
        return sighting(camera_pose)

    assert sighted(0)[1] < 3
    truth, error = sighted(60, take_off="47,7.998")  # 152 m to the west, and 30.4 m lower
    assert (truth[0], error < 3, caplog.text) == (pytest.approx(29.6 / 1.2, abs=0.1), True, "")
    position, error = sighted(60)
    assert 20 < position[0] - truth[0] < error
    assert caplog.text.count("give --take-off") == 1


def test_where_the_file_does_not_serve_the_ground_is_flat_and_that_is_said(slope, caplog):
    pose_buffer = buffer(slope)
    assert sighting(looking(pose_buffer, fix=False))[0][0] == pytest.approx(60)
    assert "no satellite fix" in pose_buffer.ground.fault
    looking(pose_buffer, stamp=2 * SECOND)
    without_fix = looking(pose_buffer, fix=False, stamp=60 * SECOND)
    assert (without_fix.anchor, pose_buffer.ground.fault) == (None, "")
    assert sighting(without_fix)[0][0] == pytest.approx(50, abs=0.02)

    position, error = sighting(looking(pose_buffer, (580, 0, 176), stamp=61 * SECOND))
    assert position[2] == pytest.approx(116, abs=0.1)  # as under the drone
    assert error > position[0] - 630 > 9
    assert np.isfinite(sighting(looking(pose_buffer, (900, 0, 240), stamp=62 * SECOND))[0]).all()
    assert "no height under the drone" in pose_buffer.ground.fault
    pose_buffer.settings = replace(pose_buffer.settings, take_off="48,8")
    assert sighting(looking(pose_buffer, stamp=63 * SECOND))[0][2] == 0
    assert caplog.text.count("taken as flat") == 3
    assert "slope.tif has no height at the take-off point" in caplog.text


def test_no_position_from_under_the_ground_or_above_the_horizon(slope):
    for camera_pose in (looking(buffer(slope), (200, 0, 30)), looking(buffer(slope), tilt=100)):
        assert all(np.isnan(part).all() for part in camera_pose.locate(CENTRE))
        assert np.isfinite(camera_pose.footprint()).all()
        assert camera_pose.locate(CENTRE[:0])[1].shape == (0, 2, 2)


def test_a_bag_never_chooses_the_file_that_is_opened(caplog):
    pose_buffer = buffer()
    flown = {"terrain": "/root/files/dem.tif", "ground_slope": 0.1}
    feed_frame(pose_buffer, Frame(0, 0, None, flown=flown), pose_buffer.settings, ())
    assert (pose_buffer.settings.terrain, pose_buffer.settings.ground_slope) == ("", 0.1)
    assert "/root/files/dem.tif; give it as --terrain" in caplog.text
