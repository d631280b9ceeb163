"""A camera topic's messages as frames, whether each holds a picture or a packet of video."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from uav_detector.core.clock import SECOND
from uav_detector.core.errors import BadFrameError
from uav_detector.core.frame import Frame, failing
from uav_detector.io.bags.records import Record
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE, decode_image, video_codec

if TYPE_CHECKING:
    from uav_detector.io.media.decoding import Decoder

# The start of a NAL unit that holds part of a picture, and not parameters alone.
_SLICE = {
    "h264": re.compile(rb"\0\0\x01[\x01-\x05\x21-\x25\x41-\x45\x61-\x65]"),
    "hevc": re.compile(rb"\0\0\x01[\x00-\x3f]"),
}
_START_CODES = (b"\0\0\1", b"\0\0\0\1")
_MOST_PARAMETERS = 2**16  # bytes


def _processed(record: Record) -> Frame:
    time = record.decode(stamp_only=True)
    load = failing(f"{record.topic} holds no pictures")
    return Frame(0, time.sec * SECOND + time.nanosec, load, pose_stamp=record.time)


class CameraTopic:
    """Yields frames in the order shown. Each has the time of its recording as its `pose_stamp`.

    A topic of detections gives the frames that were processed, without their pictures.
    """

    def __init__(self, topic: str, msgtype: str) -> None:
        self._topic, self._msgtype = topic, msgtype
        self._decoder: Decoder | None = None
        self._codec: str | None = None
        self._parameters = b""  # that came in messages of their own

    def __call__(self, record: Record) -> Iterator[Frame]:
        """Take the next message."""
        try:
            if self._msgtype == DETECTION_ARRAY:
                yield _processed(record)
                return
            message = record.decode()
        except BadFrameError:
            yield Frame(0, record.time, record.decode, pose_stamp=record.time)
            return
        # Foxglove's messages have no header.
        header = getattr(message, "header", message)
        time = header.timestamp if header is message else header.stamp
        stamp, load = time.sec * SECOND + time.nanosec, partial(decode_image, message)
        frame = Frame(0, stamp, load, frame_id=header.frame_id, pose_stamp=record.time)
        form = message.format if hasattr(message, "format") else message.encoding
        if codec := self._msgtype != IMAGE and video_codec(form):
            yield from self._decode(codec, bytes(message.data), frame)
        elif self._msgtype in (IMAGE, COMPRESSED_IMAGE):
            yield frame
        else:
            cause = f"{self._topic} holds {form!r}; record H.264, H.265, VP9 or AV1"
            yield frame._replace(load=failing(cause))

    def finish(self) -> Iterator[Frame]:
        """Yield the frames that the decoder still holds."""
        if self._decoder:
            yield from self._decoder.finish()

    def _decode(self, codec: str, data: bytes, frame: Frame) -> Iterator[Frame]:
        import av

        from uav_detector.io.media.decoding import Decoder

        if self._decoder is None or codec != self._codec:
            yield from self.finish()
            context: Any = av.CodecContext.create("libdav1d" if codec == "av1" else codec, "r")
            fault = f"the video on {self._topic} is damaged there, or has had no key frame yet"
            self._decoder, self._codec = Decoder(context, fault), codec
        if codec in _SLICE and data.startswith(_START_CODES) and not _SLICE[codec].search(data):
            self._parameters = (self._parameters + data)[-_MOST_PARAMETERS:]
            return
        data, self._parameters = self._parameters + data, b""
        packet = av.Packet(len(data))  # FFmpeg's own buffer, as its decoders read past the end
        packet.update(data)
        yield from self._decoder(packet, frame)
