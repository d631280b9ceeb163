import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from uav_detector import UserError, open_source
from uav_detector.geolocation.pose_buffer import PoseBuffer
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.io.dji.tags import parse_xmp
from uav_detector.io.dji.values import RANGES
from uav_detector.messages.navigation import feed_frame

TAGS = {
    "RelativeAltitude": 40,
    "AbsoluteAltitude": 652,
    "GimbalYawDegree": 90,
    "GimbalPitchDegree": -45,
    "GimbalRollDegree": 0,
    "FlightYawDegree": 110,
    "FlightPitchDegree": -4.5,
}
ATTRIBUTE, ELEMENT = ' {0}:{1}="{2}"', "<{0}:{1}>{2}</{0}:{1}>"
PATH = Path("a.jpg")


def xmp(tags, form=ATTRIBUTE, prefix="drone-dji"):
    written = "\n".join(form.format(prefix, name, value) for name, value in tags.items())
    start = f"<rdf:Description xmlns:{prefix}='http://www.dji.com/drone-dji/1.0/'"
    return (f"{start}{written}/>" if form == ATTRIBUTE else f"{start}>{written}").encode()


def photograph(path, tags=TAGS, seconds=0.0, orientation=1):
    exif = Image.Exif()
    exif[0x0112], exif[0x8769] = orientation, {0xA405: 24}
    exif[0x8825] = {1: "S", 2: (31.0, 15.0, seconds), 3: "W", 4: (64.0, 45.0, 0.0)}
    Image.new("RGB", (90, 60)).save(path, exif=exif, xmp=xmp(tags))


def seen(folder, *points, **given):
    """Return, for each picture, its camera pose and where these pixels lie, or else the cause."""
    settings = GroundSettings(object_height=0)
    poses, found = PoseBuffer(settings), []
    for frame in open_source(folder, **given):
        feed_frame(poses, frame, settings, ())
        pose = poses.camera_pose(None, frame.load().shape[1::-1])
        found.append(pose.locate(np.array(points, float))[0][:, :2] if pose else poses.omission)
        assert poses.camera_pose(None, (90, 60)) is None  # it served that picture alone
    return found


def test_photographs_share_one_map_and_each_has_its_own_pose(tmp_path):
    photograph(tmp_path / "1.jpg")
    photograph(tmp_path / "2.jpg", {**TAGS, "GimbalYawDegree": 180}, seconds=1.0)
    Image.new("RGB", (90, 60)).save(tmp_path / "3.jpg")
    photograph(tmp_path / "4.jpg", {k: v for k, v in TAGS.items() if k != "GimbalYawDegree"})
    first, second, plain, lacking = seen(tmp_path, (45, 30), (75, 30))
    aside = 40 * 2**0.5 * 30 / 60  # the range, and 30 px at a focal length of 60 px
    np.testing.assert_allclose(first, [[40, 0], [40, -aside]], atol=0.01)
    np.testing.assert_allclose(second, [[0, -70.8], [-aside, -70.8]], atol=0.01)
    assert plain == ""
    assert "--gimbal-yaw" in lacking  # the body's does not pass for it
    *_, supplied = seen(tmp_path, (45, 30), gimbal_pitch=-45, gimbal_yaw=0)
    np.testing.assert_allclose(supplied, [[0, 40]], atol=0.01)


@pytest.mark.parametrize(("orientation", "pixel"), [(3, (15, 40)), (6, (40, 75)), (8, (20, 15))])
def test_a_picture_that_was_turned_gives_the_same_place(tmp_path, orientation, pixel):
    photograph(tmp_path / "a.jpg")
    expected = seen(tmp_path, (75, 20))
    photograph(tmp_path / "a.jpg", orientation=orientation)
    np.testing.assert_allclose(seen(tmp_path, pixel), expected, atol=0.01)


def test_a_calibration_holds_for_a_picture_that_was_scaled_down(tmp_path):
    lens = {"FocalLength": 4500, "OpticalCenterX": 2250, "OpticalCenterY": 1500}
    tags = {**TAGS, "GimbalPitchDegree": -90, **{f"Calibrated{k}": v for k, v in lens.items()}}
    photograph(tmp_path / "a.jpg", tags)
    np.testing.assert_allclose(seen(tmp_path, (90, 30)), [[[0, -20]]], atol=0.01)
    barrel = {"DewarpData": "2026-01-01;4500,4500,0,0,-0.1,0,0,0,0", "DewarpFlag": 0}
    photograph(tmp_path / "a.jpg", {**tags, **barrel})
    np.testing.assert_allclose(seen(tmp_path, (45 + 45 * 0.975, 30)), [[[0, -20]]], atol=0.01)


@given(
    st.floats(-100, 500),
    st.floats(-180, 180),
    st.sampled_from([ATTRIBUTE, ELEMENT]),
    st.sampled_from(["drone-dji", "ns1"]),
)
def test_written_tags_read_back(height, yaw, form, prefix):
    tags = {**TAGS, "RelativeAltitude": f"{height:+.3f}", "GimbalYawDegree": f"{yaw:+.3f}"}
    expected = {"height": height, "altitude": 652, "yaw": yaw, "pitch": -45, "roll": 0}
    expected["heading"] = 110
    assert parse_xmp(xmp(tags, form, prefix), PATH).values == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 400), st.binary(max_size=9) | st.sampled_from([b"nan", b"e99", b'"', b"<"]))
def test_any_bytes_give_values_in_range(at, noise):
    whole = xmp(TAGS)
    values = parse_xmp(whole[:at] + noise + whole[at + 2 :], PATH).values
    assert all(RANGES[name][0] <= value <= RANGES[name][1] for name, value in values.items())
    assert parse_xmp(whole[:at], PATH).values.items() <= parse_xmp(whole, PATH).values.items()


def test_the_worst_packet_is_quick_and_a_larger_one_is_refused():
    start, unit = time.process_time(), b'drone-dji:a="' + b"9" * 87
    assert parse_xmp(unit * 40_000, PATH).values == {}
    assert time.process_time() - start < 2
    with pytest.raises(UserError, match=r"a\.jpg has over 4 MB of XMP"):
        parse_xmp(unit * 40_001, PATH)
