"""Camera messages to and from 8-bit BGR pictures."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np

from uav_detector.core import limits
from uav_detector.core.errors import BadFrameError
from uav_detector.messages.common import Types

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


class _Encoding(NamedTuple):
    channels: int
    to_bgr: int | None
    depth: int = 1  # bytes a sample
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
        f"{name}{8 * depth}": _Encoding(channels, to_bgr, depth)
        for name, (channels, to_bgr) in _COLOUR.items()
        for depth in (1, 2)
    },
    "8UC1": _Encoding(*_COLOUR["mono"]),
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
    if "compressedDepth" in message.format or message.format.startswith(("16UC1", "32FC1")):
        raise BadFrameError(f"{message.format!r} is a depth image; use a colour or grey camera")
    return decode_compressed(data)


def decode_compressed(data: np.ndarray) -> np.ndarray:
    """Return the picture in JPEG, PNG or like bytes, turned as its EXIF data says."""
    try:
        image = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        if "MAX_IMAGE" in str(error):
            raise too_large() from error
        image = None
    if image is None or _is_cut_jpeg(data.tobytes()):
        raise BadFrameError(f"its {data.size} bytes are not a whole picture; check their source")
    return _to_8_bits(image)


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
    rows, row_bytes = int(height * encoding.rows), width * encoding.channels * encoding.depth
    uneven = width % encoding.block_wh[0] or height % encoding.block_wh[1]
    if uneven or not 0 < row_bytes <= step or not 0 < rows * step <= data.size:
        raise BadFrameError(
            f"{data.size} bytes with a step of {step} are no {width}x{height} "
            f"{message.encoding} image; check the camera driver"
        )
    samples = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row_bytes])
    if encoding.depth == 2:
        samples = samples.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
    image = samples.reshape(rows, width, encoding.channels)
    return _to_8_bits(image if encoding.to_bgr is None else cv2.cvtColor(image, encoding.to_bgr))


def _to_8_bits(image: np.ndarray) -> np.ndarray:
    """Stretch deeper samples over their own range: thermal cameras use a sliver of theirs."""
    if image.dtype == np.uint8:
        return image
    low, high = float(image.min()), float(image.max())
    gain = 255 / (high - low) if high > low else 0.0
    return cv2.convertScaleAbs(image, alpha=gain, beta=-low * gain)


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
