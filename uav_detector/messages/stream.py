"""JPEG frames within a radio link's budget."""

from __future__ import annotations

import numpy as np

from uav_detector.messages.images import encode_jpeg

RATE = 5.0  # frames a second, at most
_QUALITIES = (20, 85)


class Stream:
    """Lowers the quality until frames fit, and below the lowest leaves frames out."""

    def __init__(self) -> None:
        self._quality = 40
        self._free_at = 0.0  # when the link will have sent all that it was given

    def encode(self, image: np.ndarray, kbps: float, now: float) -> bytes | None:
        """Return the frame, or None while the link is busy."""
        if now < self._free_at - 0.5 / RATE:
            return None
        jpeg = encode_jpeg(image, self._quality)
        seconds = 8 * len(jpeg) / (1000 * kbps)
        self._free_at = max(self._free_at, now) + seconds
        self._quality = int(np.clip(self._quality - 20 * np.log(seconds * RATE / 0.9), *_QUALITIES))
        return jpeg
