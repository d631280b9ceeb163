from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_detector.core.errors import BadFrameError
from uav_detector.messages.images import ENCODINGS, decode_image

Y, U, V = 81, 90, 240  # red in BT.601
RED = {
    "bgr8": [[0, 0, 255] * 4] * 4,
    "8UC3": [[0, 0, 255] * 4] * 4,
    "rgb8": [[255, 0, 0] * 4] * 4,
    "bgra8": [[0, 0, 255, 255] * 4] * 4,
    "rgba8": [[255, 0, 0, 255] * 4] * 4,
    "bayer_rggb8": [[255, 0] * 2, [0] * 4] * 2,
    "bayer_grbg8": [[0, 255] * 2, [0] * 4] * 2,
    "bayer_gbrg8": [[0] * 4, [255, 0] * 2] * 2,
    "bayer_bggr8": [[0] * 4, [0, 255] * 2] * 2,
    "yuv422": [[U, Y, V, Y] * 2] * 4,
    "uyvy": [[U, Y, V, Y] * 2] * 4,
    "yuv422_yuy2": [[Y, U, Y, V] * 2] * 4,
    "yuyv": [[Y, U, Y, V] * 2] * 4,
    "nv12": [[Y] * 4] * 4 + [[U, V] * 2] * 2,
    "nv21": [[Y] * 4] * 4 + [[V, U] * 2] * 2,
}


def raw(encoding, width, height, step, data, big=0):
    return SimpleNamespace(
        encoding=encoding, width=width, height=height, step=step, data=data, is_bigendian=big
    )


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", RED)
def test_red_stays_red(encoding, padding):
    rows = np.pad(np.array(RED[encoding], np.uint8), ((0, 0), (0, padding)), constant_values=99)
    image = decode_image(raw(encoding, 4, 4, rows.shape[1], rows.tobytes()))
    assert image.shape == (4, 4, 3)
    assert np.abs(image - np.array([0, 0, 255])).max() <= 2


def test_a_narrow_big_endian_range_fills_the_picture():
    data = np.array([7000, 7200, 8000], ">u2").tobytes()
    assert decode_image(raw("mono16", 3, 1, 6, data, big=1))[0, :, 1].tolist() == [0, 51, 255]


def thermal():
    """A smooth scene from 7000 to 8000 counts."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((96, 128)), None, 4)
    return cv2.normalize(noise, None, 7000, 8000, cv2.NORM_MINMAX).astype(np.uint16)


def shown(samples, encoding="mono16"):
    height, width = samples.shape
    message = raw(encoding, width, height, samples.strides[0], samples.tobytes())
    return decode_image(message)[..., 0].astype(int)


@pytest.mark.parametrize("value", [0, 3000, 12000, 16383, 65535])
@pytest.mark.parametrize(
    "flaw",
    [np.s_[40, 50], np.s_[0, 0], np.s_[8:10, 8:10], np.s_[:, 30], np.s_[:, 30:32], np.s_[95]],
    ids=["pixel", "corner", "cluster", "column", "two columns", "last row"],
)
def test_stuck_pixels_leave_the_rest_of_a_thermal_frame_as_it_was(flaw, value):
    flawed = thermal()
    flawed[flaw] = value
    difference = np.abs(shown(flawed) - shown(thermal()))
    difference[flaw] = 0
    assert difference.max() <= 3


def test_a_dead_column_is_filled_in_and_a_black_border_sets_no_range():
    flawed = thermal()
    flawed[:, 30] = flawed[:, :12] = 0
    assert np.abs(shown(flawed) - shown(thermal()))[:, 13:].max() <= 25


@pytest.mark.parametrize("warmer", [300, 30000])
def test_a_small_warm_object_stands_out_from_calm_water(warmer):
    water = np.random.default_rng(0).normal(7000, 8, (96, 128)).astype(np.uint16)
    water[40:44, 50:54] += warmer
    image = shown(water)
    assert image[41:43, 51:53].min() > 230
    assert np.median(image) < 110


@pytest.mark.parametrize("missing", [np.nan, np.inf, -9999, -3.4e38])
def test_temperatures_look_as_their_counts_do(missing):
    celsius = (thermal().astype(np.float32) - 7200) / 40
    celsius[40, 50] = celsius[:8, :60] = missing
    assert np.abs(shown(celsius, "32FC1") - shown(thermal(), "16UC1"))[9:].max() <= 8


@pytest.mark.parametrize(
    ("form", "stored"),
    [
        ("rgb8; jpeg compressed bgr8", "bgr8"),
        ("rgb8; jpeg compressed rgb8", "rgb8"),
        ("rgb8; png compressed ", "rgb8"),
        ("jpeg", "bgr8"),
        ("yuv422; jpeg compressed bgr8", "bgr8"),
        ("bayer_rggb8; jpeg compressed ", "bayer_rggb8"),
        ("bayer_gbrg8; png compressed", "bayer_gbrg8"),
        ("bayer_rggb8; jpeg compressed bgr8", "bgr8"),
    ],
)
def test_compressed_red_stays_red(form, stored):
    samples = np.array(RED[stored], np.uint8).reshape(4, 4, -1)
    image = decode_image(SimpleNamespace(format=form, data=cv2.imencode(".png", samples)[1]))
    assert (image == (0, 0, 255)).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_images_are_decoded_by_content(suffix):
    data = cv2.imencode(suffix, np.full((8, 6), 200, np.uint8))[1].tobytes()
    image = decode_image(SimpleNamespace(format="anything", data=data))
    np.testing.assert_array_equal(image, np.full((8, 6, 3), 200))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw("bgr8", 4, 4, 12, bytes(47)), "47 bytes"),
        (raw("bgr8", 4, 4, 0, bytes(48)), "step of 0"),
        (raw("32FC2", 2, 2, 16, bytes(32)), "32FC2"),
        (SimpleNamespace(format="h264", data=b"x"), "is video"),
        (SimpleNamespace(format="jpeg", data=b"\xff\xd8\xff"), "not a whole picture"),
        (SimpleNamespace(format="jpeg", data=b""), "0 bytes"),
        (SimpleNamespace(format="16UC1; compressedDepth", data=b"x"), "depth image"),
    ],
)
def test_a_bad_frame_is_named(message, cause):
    with pytest.raises(BadFrameError, match=cause):
        decode_image(message)


def test_half_a_jpeg_is_refused(view):
    data = cv2.imencode(".jpg", view.image)[1].tobytes()
    with pytest.raises(BadFrameError, match="not a whole picture"):
        decode_image(SimpleNamespace(format="jpeg", data=data[: len(data) // 2]))


@given(*[st.integers(0, 5)] * 2, st.integers(0, 40), st.integers(0, 240))
def test_any_message_decodes_to_its_size_or_is_refused(width, height, step, length):
    for encoding in ENCODINGS:
        try:
            image = decode_image(raw(encoding, width, height, step, bytes(length)))
        except BadFrameError:
            continue
        assert (image.shape, image.dtype) == ((height, width, 3), np.uint8)


def test_parity_with_cv_bridge():
    bridge = pytest.importorskip(
        "cv_bridge", reason="cv_bridge comes only with a full ROS"
    ).CvBridge()
    rng = np.random.default_rng(0)
    for encoding in (
        "bgr8",
        "rgb8",
        "bgra8",
        "rgba8",
        "mono8",
        "yuv422",
        "bayer_rggb8",
        "bayer_grbg8",
    ):
        step = 8 * ENCODINGS[encoding].channels
        message = raw(encoding, 8, 6, step, rng.bytes(6 * step))
        np.testing.assert_array_equal(decode_image(message), bridge.imgmsg_to_cv2(message, "bgr8"))
