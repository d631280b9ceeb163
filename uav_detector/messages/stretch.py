"""From 16-bit and float pictures to 8 bits. A thermal camera uses a sliver of its range."""

from __future__ import annotations

import cv2
import numpy as np

# What a dead or saturated pixel reads, on sensors of 12 to 16 bits. So does a float at or below
# absolute zero, in degrees Celsius, which is how exports mark a pixel without data.
_RAILS = (0, 2**12 - 1, 2**14 - 1, 2**15 - 1, 2**16 - 1)
_ABSOLUTE_ZERO, _LARGEST = -273.0, 1e30
_SAMPLED_SIDE = 640  # pixels; a larger picture's range is taken from every nth pixel
# In spans of the middle 96% of the scene:
_STUCK_LINE = 1.0  # a row or column whose median is this far outside it is stuck
_GLARE = 20.0  # what is this far outside it would leave the scene a dozen grey levels
_DETAIL = 0.25  # of the whole range: single pixels this near to it widen it


def to_8_bits(image: np.ndarray) -> np.ndarray:
    """Stretch a (height, width[, 3]) picture over its scene's range, which no dead pixel sets."""
    if image.dtype == np.uint8:
        return image
    if image.dtype != np.uint16:
        with np.errstate(over="ignore", invalid="ignore"):
            image = image.astype(np.float32)
            image[~(np.abs(image) < _LARGEST)] = -_LARGEST
    image = np.ascontiguousarray(image)
    smooth = cv2.medianBlur(image, 3).reshape(image.shape)
    step = -(-max(image.shape[:2]) // _SAMPLED_SIDE)
    low, high = _scene_range(image[::step, ::step], smooth[::step, ::step])
    if high <= low:
        low, high = float(image.min()), float(image.max())
    margin, flat = _DETAIL * (high - low), image.reshape(len(image), -1)
    near = (flat >= low - margin) & (flat <= high + margin)
    least, most = cv2.minMaxLoc(flat, near.view(np.uint8))[:2]
    low, high = min(low, least), max(high, most)
    if len(far := np.flatnonzero(~near)):
        values, image = image.flat[far], image.copy()
        image.flat[far] = np.where(_is_dead(values), smooth.flat[far], values).clip(low, high)
    gain = 255 / (high - low) if high > low else 0.0
    return cv2.addWeighted(image, gain, image, 0, -low * gain, dtype=cv2.CV_8U)


def _is_dead(samples: np.ndarray) -> np.ndarray:
    dead = np.isin(samples, np.array(_RAILS, samples.dtype))
    return dead if samples.dtype == np.uint16 else dead | (samples <= _ABSOLUTE_ZERO)


def _scene_range(image: np.ndarray, smooth: np.ndarray) -> tuple[float, float]:
    """Return a picture's range. In `smooth`, a median has taken out single pixels and lines."""
    live = ~(_is_dead(image) | _is_dead(smooth))
    if not live.any():
        return 0.0, 0.0
    values = image[live]
    low, high = map(float, np.percentile(values[:: 1 + len(values) // 20_000], (2, 98)))
    if high == low:
        return float(smooth[live].min()), float(smooth[live].max())
    span, middle = high - low, (low + high) / 2
    for axis, lines in enumerate((smooth[::16], smooth[:, ::16])):
        live &= np.abs(np.median(lines, axis, keepdims=True) - middle) <= (0.5 + _STUCK_LINE) * span
    values = smooth[live]
    least, most = (float(values.min()), float(values.max())) if len(values) else (low, high)
    # Glare is white, and the scene keeps half of the grey levels below it.
    return (
        least if least > low - _GLARE * span else low - span,
        most if most < high + _GLARE * span else high + span,
    )
