"""PX4's own messages, in a bag."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.px4 import Px4

from uav_detector import BadFrameError, open_source
from uav_detector.cli.play import play
from uav_detector.geolocation.pose_buffer import PoseBuffer
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.io.bags.reader import Bag
from uav_detector.io.bags.types import BagTypes
from uav_detector.io.bags.writer import BagWriter
from uav_detector.messages import px4
from uav_detector.messages.navigation import INPUTS, feed_frame

TYPES, PX4 = BagTypes(), Px4()


def converted(name, autopilot=PX4, **values):
    return px4.from_px4(TYPES, px4.TYPES[name], autopilot.serialised(name, **values))


def wxyz(heading, pitch, roll=0):
    return np.float32(
        np.roll(Rotation.from_euler("ZYX", [heading, pitch, roll], True).as_quat(), 1)
    )


def turned(quaternion, axis):
    return Rotation.from_quat([getattr(quaternion, name) for name in "xyzw"]).apply(axis)


@given(st.floats(-180, 180), st.floats(-80, 80), st.floats(-80, 80))
def test_the_nose_points_where_px4s_heading_and_pitch_say(heading, pitch, roll):
    at = {"position": np.float32([10, 20, -60]), "timestamp_sample": 1_500_000, "timestamp": 9}
    message = converted("pose", pose_frame=1, q=wxyz(heading, pitch, roll), **at)
    position, stamp = message.pose.position, message.header.stamp
    assert (position.x, position.y, position.z, stamp.sec, stamp.nanosec) == (20, 10, 60, 1, 5e8)
    h, p, r = np.radians([heading, pitch, roll])
    nose, left = turned(message.pose.orientation, np.eye(3)[:2])
    np.testing.assert_allclose(
        nose, [np.sin(h) * np.cos(p), np.cos(h) * np.cos(p), np.sin(p)], atol=1e-6
    )
    assert left[2] == pytest.approx(np.sin(r) * np.cos(p), abs=1e-6)  # a roll to the right lifts it


@pytest.mark.parametrize("release", [14, 16])
def test_the_fix_and_the_gimbal_of_each_release(release):
    autopilot, place = Px4(release), {"lat": 47.25, "lon": -8.5, "alt": 400, "alt_ellipsoid": 448}
    fix = converted("fix", autopilot, lat_lon_valid=True, **place)
    assert (fix.latitude, fix.longitude, fix.altitude, fix.status.status) == (47.25, -8.5, 448, 0)
    assert converted("fix", autopilot, **place).status.status == (-1 if release == 16 else 0)
    for flags, frame, sight in (
        (16, "map", (0.8, 0, -0.6)),
        (0, "base_footprint", (0, -0.8, -0.6)),
    ):
        gimbal = converted("gimbal", autopilot, device_flags=flags, q=wxyz(90, -36.87))
        assert gimbal.header.frame_id == frame
        np.testing.assert_allclose(turned(gimbal.quaternion, [1, 0, 0]), sight, atol=1e-4)


def test_another_frame_or_layout_is_refused_and_not_misread():
    with pytest.raises(BadFrameError, match="not north-east-down"):
        converted("pose", pose_frame=2)
    whole = PX4.serialised("pose", pose_frame=1)
    for data in (whole[:-1], whole + bytes(130), b"\0\0" + whole[2:], b""):
        with pytest.raises(BadFrameError, match=r"not that of PX4 1\.14"):
            px4.from_px4(TYPES, px4.TYPES["pose"], data)


def places(path, mount_pitch=0.0, **topics):
    settings = GroundSettings(mount_pitch=mount_pitch)
    pose_buffer, found = PoseBuffer(settings), []
    for frame in open_source(path, **topics):
        feed_frame(pose_buffer, frame, settings, ())
        if camera_pose := pose_buffer.camera_pose(frame.stamp, (1280, 720)):
            found.append(camera_pose.anchor.degrees(camera_pose.footprint()[:, :2]))
    return found or pose_buffer.fault


@pytest.mark.parametrize("release", [14, 16])
def test_a_bag_of_px4s_topics_gives_the_same_places(flight, tmp_path, release):
    autopilot, source = Px4(release), Bag(flight)
    with BagWriter(tmp_path / "bag") as bag:
        bag.types.store.register({kind: autopilot.store.fielddefs[kind] for kind in px4.STANDARD})
        for topic, time, decode in source.records(source.topics):
            if (name := topic.rpartition("/")[2]) in px4.TYPES:
                data = autopilot.of(name, decode(), mount_pitch=60)
                bag.write_serialised(f"/{px4.TOPICS[name]}", px4.TYPES[name], time, data)
            else:
                bag.write(topic, time, decode())
    assert "give --pose-topic, one of /fmu/out/vehicle_odometry" in places(tmp_path / "bag")
    found = places(tmp_path / "bag", 60.0, pose_topic="/fmu/out/vehicle_odometry")
    assert len(found) == 20
    np.testing.assert_allclose(found, places(flight), atol=1e-8, rtol=0)

    with mock.patch("uav_detector.ros.player.publish") as publish:  # what a replay would send
        play([str(tmp_path / "bag"), "/fmu/out/vehicle_odometry"], standalone_mode=False)
    kinds, records, _ = publish.call_args.args
    assert kinds == {"/fmu/out/vehicle_odometry": INPUTS["pose"]}
    played = TYPES.store.deserialize_cdr(next(records)[2], INPUTS["pose"]).pose.position
    assert played.y == pytest.approx(next(source.messages("/camera/pose")).pose.position.y)
