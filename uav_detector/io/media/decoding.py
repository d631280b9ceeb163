"""From a video's packets to its frames, in files and in bags. No packet goes unaccounted for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import av
import numpy as np

from uav_detector.core import limits
from uav_detector.core.frame import Frame, failing
from uav_detector.messages.images import to_bgr

_MOST_HELD = 32  # packets; H.264 and H.265 reorder at most 16 frames
# These drop a frame without an error if what it builds on is missing. In the other codecs, a
# packet without a picture is a hidden reference or a repeat.
_QUIETLY_DROPPING = ("h264", "hevc")


class Decoder:
    """Takes packets as they are stored, and yields their frames in the order shown.

    Each packet comes with a `Frame`, which is yielded with the picture as its `load`, or with one
    that fails and says `fault`.
    """

    def __init__(self, codec: Any, fault: str) -> None:
        self._codec, self._lost = codec, failing(fault)
        codec.options = {"max_pixels": str(limits.PIXELS)}
        self._held: dict[int, Frame] = {}
        self._failed: set[int] = set()
        self._count = self._stamp = 0
        self._drops_quietly = codec.name in _QUIETLY_DROPPING
        self._stamped_as_shown = False  # or else as stored, which differs where there are B-frames

    def __call__(self, packet: av.Packet, frame: Frame) -> Iterator[Frame]:
        """Take the next packet."""
        stamp, self._count = frame.stamp or 0, self._count + 1
        self._stamped_as_shown |= self._count > 1 and stamp < self._stamp
        packet.pts, self._stamp = self._count, stamp
        if not packet.is_discard:  # what an edit has trimmed off is decoded, but not shown
            self._held[self._count] = frame
        if packet.is_corrupt or not packet.size:
            self._failed.add(self._count)
        else:
            yield from self._decode(packet)
        yield from self._give_up([n for n in self._held if n < self._count - _MOST_HELD])

    def finish(self) -> Iterator[Frame]:
        """Yield the frames that are still held."""
        yield from self._decode(None)
        yield from self._give_up(list(self._held))

    def _decode(self, packet: av.Packet | None) -> Iterator[Frame]:
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            self._failed.add(self._count)
            return
        for picture in pictures:
            if picture.pts in self._held:
                yield from self._shown(picture, picture.pts)

    def _shown(self, picture: av.VideoFrame, own: int) -> Iterator[Frame]:
        held, reorders = self._held, self._codec.has_b_frames
        self._drops_quietly &= not picture.interlaced_frame  # a packet may hold half a picture
        if picture.key_frame or not reorders:
            yield from self._give_up([n for n in held if n < own])
        elif self._stamped_as_shown:
            stamp = held[own].stamp or 0
            yield from self._give_up([n for n in held if (held[n].stamp or 0) < stamp])
        else:
            yield from self._give_up([n for n in held if n < own and n in self._failed])
            # Hand the stamps on, so that they stay in order.
            earlier = [n for n in held if n <= own]
            held.update(zip([own, *earlier[:-1]], [held[n] for n in earlier]))
        load = self._lost if picture.is_corrupt else partial(_bgr, picture)
        yield held.pop(own)._replace(load=load)

    def _give_up(self, numbers: list[int]) -> Iterator[Frame]:
        for number in sorted(numbers, key=lambda n: self._held[n].stamp or 0):
            frame = self._held.pop(number)
            if number in self._failed or self._drops_quietly:
                yield frame._replace(load=self._lost)
            self._failed.discard(number)


def _bgr(picture: av.VideoFrame) -> np.ndarray:
    if re.fullmatch(r"gray1\d[lb]e", picture.format.name):
        image = to_bgr(picture.to_ndarray(format="gray16le"))
    else:
        image = picture.to_ndarray(format="bgr24")
    return np.ascontiguousarray(np.rot90(image, round(picture.rotation / 90)))
