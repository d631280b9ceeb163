"""Camera messages to and from 8-bit BGR pictures."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from uav_detector.core import limits
from uav_detector.core.errors import BadFrameError
from uav_detector.messages.common import Types
from uav_detector.messages.stretch import to_8_bits

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
VIDEOS = (FOXGLOVE_VIDEO, FFMPEG_PACKET)  # read only from bags
# Each of FFmpeg's decoders, by what publishers call its format or its encoders.
_VIDEO_CODECS = {"h264": r"[hx]\.?264|avc", "hevc": r"[hx]\.?265|hevc", "av1": "av1", "vp9": "vp9"}


class _Encoding(NamedTuple):
    channels: int
    to_bgr: int | None
    sample: str = "u1"  # as NumPy names it
    rows: float = 1  # rows of data for each row of pixels
    block_wh: tuple[int, int] = (1, 1)  # the picture's sides are multiples of these


_COLOUR = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    # OpenCV names a Bayer pattern from its second row and column, ROS from its first.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_UYVY = _Encoding(2, cv2.COLOR_YUV2BGR_UYVY, block_wh=(2, 1))
_YUYV = _Encoding(2, cv2.COLOR_YUV2BGR_YUY2, block_wh=(2, 1))
ENCODINGS = {
    **{
        f"{name}{8 * depth}": _Encoding(channels, to_bgr, f"u{depth}")
        for name, (channels, to_bgr) in _COLOUR.items()
        for depth in (1, 2)
    },
    **{
        name: _Encoding(1, cv2.COLOR_GRAY2BGR, sample)
        for name, sample in {
            "8UC1": "u1",
            "16UC1": "u2",
            "16SC1": "i2",
            "32FC1": "f4",
            "64FC1": "f8",
        }.items()
    },
    "8UC3": _Encoding(*_COLOUR["bgr"]),
    "8UC4": _Encoding(*_COLOUR["bgra"]),
    "yuv422": _UYVY,
    "uyvy": _UYVY,
    "yuv422_yuy2": _YUYV,
    "yuyv": _YUYV,
    "nv12": _Encoding(1, cv2.COLOR_YUV2BGR_NV12, rows=1.5, block_wh=(2, 2)),
    "nv21": _Encoding(1, cv2.COLOR_YUV2BGR_NV21, rows=1.5, block_wh=(2, 2)),
}


def decode_image(message: Any) -> np.ndarray:
    """Return the picture in a `sensor_msgs/Image` or `CompressedImage`."""
    data = np.frombuffer(message.data, np.uint8)
    if not hasattr(message, "format"):
        return _decode_raw(message, data)
    if "compressedDepth" in message.format:
        raise BadFrameError(f"{message.format!r} is a depth image; use a colour or grey camera")
    if video_codec(message.format):
        raise BadFrameError(
            f"{message.format!r} is video, which only bags may hold; publish JPEG or raw frames"
        )
    # compressed_image_transport writes `ENCODING; CODEC compressed ORDER`.
    encoding, stated, rest = message.format.partition(";")
    image = _decode_file(data)
    if stated and encoding.startswith("bayer") and encoding in ENCODINGS and image.ndim == 2:
        return to_bgr(image, ENCODINGS[encoding].to_bgr)
    is_rgb = stated and encoding.startswith(("rgb", "bgr")) and "compressed bgr" not in rest
    return to_bgr(image, cv2.COLOR_RGB2BGR if is_rgb and image.ndim == 3 else None)


def video_codec(name: str) -> str | None:
    """Return the decoder for a message's `format` or `encoding`, if that names a video codec."""
    return next((c for c, names in _VIDEO_CODECS.items() if re.search(names, name.lower())), None)


def decode_compressed(data: np.ndarray) -> np.ndarray:
    """Return the picture in JPEG, PNG or like bytes, turned as its EXIF data says."""
    return to_bgr(_decode_file(data))


def to_bgr(samples: np.ndarray, conversion: int | None = None) -> np.ndarray:
    """Return grey or BGR samples of any depth as 8-bit BGR, after one of OpenCV's conversions."""
    if conversion is not None and conversion != cv2.COLOR_GRAY2BGR:
        samples = cv2.cvtColor(samples, conversion)
    image = to_8_bits(samples)
    return image if image.shape[2:] == (3,) else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def _decode_file(data: np.ndarray) -> np.ndarray:
    try:
        image = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        if "MAX_IMAGE" in str(error):
            raise too_large() from error
        image = None
    if image is None or _is_cut_jpeg(data.tobytes()):
        raise BadFrameError(f"its {data.size} bytes are not a whole picture; check their source")
    return image


def too_large() -> BadFrameError:
    """Return the error for a frame past the limit."""
    return BadFrameError(f"it has over {limits.PIXELS // 10**6} megapixels; scale it down")


def _is_cut_jpeg(data: bytes) -> bool:
    """Tell whether a JPEG lacks its end marker. OpenCV 4.5 would fill the rest with grey."""
    at = 2
    # Step over the headers, as a thumbnail among them has an end marker of its own.
    while data[at : at + 1] == b"\xff" and data[at + 1 : at + 2] not in (b"\xda", b"\xff"):
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return data.startswith(b"\xff\xd8") and data.find(b"\xff\xd9", at) < 0


def _decode_raw(message: Any, data: np.ndarray) -> np.ndarray:
    encoding = ENCODINGS.get(message.encoding)
    if encoding is None:
        raise BadFrameError(
            f"the encoding {message.encoding!r} is not a colour or grey picture that can be read; "
            "use one such as bgr8, rgb8, mono8 or yuyv"
        )
    width, height, step = message.width, message.height, message.step
    if width * height > limits.PIXELS:
        raise too_large()
    sample = np.dtype(encoding.sample)
    rows, row_bytes = int(height * encoding.rows), width * encoding.channels * sample.itemsize
    uneven = width % encoding.block_wh[0] or height % encoding.block_wh[1]
    if uneven or not 0 < row_bytes <= step or not 0 < rows * step <= data.size:
        raise BadFrameError(
            f"{data.size} bytes with a step of {step} are no {width}x{height} "
            f"{message.encoding} image; check the camera driver"
        )
    samples = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row_bytes])
    if sample.itemsize > 1:
        samples = samples.view(sample.newbyteorder(">" if message.is_bigendian else "<")).astype(
            sample
        )
    return to_bgr(samples.reshape(rows, width, encoding.channels), encoding.to_bgr)


def to_image(types: Types, header: Any, image: np.ndarray) -> Any:
    """Return a BGR picture as a `sensor_msgs/Image`."""
    height, width = image.shape[:2]
    return types[IMAGE](
        header=header,
        height=height,
        width=width,
        encoding="bgr8",
        is_bigendian=0,
        step=3 * width,
        data=types.octets(image.tobytes()),
    )


def to_compressed_image(types: Types, header: Any, image: np.ndarray) -> Any:
    """Return a BGR picture as a JPEG `sensor_msgs/CompressedImage`."""
    return jpeg_message(types, header, encode_jpeg(image, 90))


def encode_jpeg(image: np.ndarray, quality: int) -> bytes:
    """Return a BGR picture as JPEG."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def jpeg_message(types: Types, header: Any, jpeg: bytes) -> Any:
    """Return a JPEG as a `sensor_msgs/CompressedImage`."""
    return types[COMPRESSED_IMAGE](
        header=header, format="bgr8; jpeg compressed bgr8", data=types.octets(jpeg)
    )
