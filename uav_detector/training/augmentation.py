"""Changes to a crop's pixels. Each returns a new picture."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from uav_detector.core import boxes, frames

_SPARED = 4  # pixels of its own ground that an object keeps, and that a foreign one takes away
_NOISE_BLOCK = 3  # pixels a side; the paper allows a block ten in all
_NOISE_SPACING = 16  # pixels of a box's outline for each block
_HOLES, _HOLE_SIDES = 4, (6, 40)


def colour_matrix(rng: np.random.Generator) -> np.ndarray:
    """Return a change of saturation and white balance."""
    saturation = rng.uniform(0.65, 1.35)
    return (saturation * np.eye(3) + (1 - saturation) / 3) * rng.uniform(0.92, 1.08, (3, 1))


def hue_matrix(angle: float) -> np.ndarray:
    """Return a turn of the colours about the grey axis, by an angle in radians."""
    return cv2.Rodrigues(np.full(3, angle / np.sqrt(3)))[0]


def expose(image: np.ndarray, colours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the colours, contrast and brightness, and now and then the focus."""
    if rng.random() < 0.12:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.2))
    contrast, brightness = 1.35 ** rng.uniform(-1, 1), rng.uniform(-18, 18)
    brightness += 255 * (colours.sum() < 0)  # a negative
    return cv2.transform(image, np.column_stack([colours * contrast, np.full(3, brightness)]))


def replace_background(
    image: np.ndarray, other: np.ndarray, occupied: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Eq. 1 of the ADCSP paper: cover an area with another picture, except in `occupied` boxes."""
    side = len(image)
    size = rng.uniform(0.4, 0.9, 2) * side
    area = covered(np.append(rng.uniform(0, side - size), size)[None], side)
    spared = covered(
        boxes.from_centres(boxes.centres(occupied), occupied[:, 2:] + 2 * _SPARED), side
    )
    return cv2.copyTo(other, (area & ~spared).view(np.uint8), image.copy())


def add_edge_noise(image: np.ndarray, xywh: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scatter small blocks from elsewhere in the picture along each box's outline."""
    counts = (2 * xywh[:, 2:].sum(axis=1) // _NOISE_SPACING).astype(int)
    owners = np.repeat(xywh, counts, axis=0)
    along = rng.random((len(owners), 2))
    along[np.arange(len(along)), rng.integers(2, size=len(along))] = rng.integers(
        2, size=len(along)
    )
    last = len(image) - _NOISE_BLOCK
    targets = np.rint(owners[:, :2] + along * owners[:, 2:] - _NOISE_BLOCK / 2).clip(0, last)
    sources = rng.integers(last + 1, size=targets.shape)

    def blocks(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = corners.astype(int).T[..., None, None]
        return y + np.arange(_NOISE_BLOCK)[:, None], x + np.arange(_NOISE_BLOCK)

    noisy = image.copy()
    noisy[blocks(targets)] = image[blocks(sources)]
    return noisy


def cut_out(image: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the picture with a few grey holes, and their boxes."""
    sizes = rng.integers(*_HOLE_SIDES, (_HOLES, 2))
    holes = np.hstack([rng.integers(0, len(image) - sizes), sizes])
    grey = np.full_like(image, frames.PADDING)
    return cv2.copyTo(grey, covered(holes, len(image)).view(np.uint8), image.copy()), holes


def smear(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur along a line of 3 to 9 pixels, evenly both ways, so that boxes stay where they are."""
    angle, length = rng.uniform(0, np.pi), rng.uniform(3, 9)
    steps = np.linspace(-0.5, 0.5, 32)[:, None] * (length - 1) * (np.sin(angle), np.cos(angle))
    kernel = np.zeros((9, 9), np.float32)
    np.add.at(kernel, tuple(4 + np.rint(steps).astype(int).T), 1 / len(steps))
    return cv2.filter2D(image, -1, kernel)


def darken(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Imitate dusk: less light, crushed shadows, and the shot noise that comes with them."""
    light = np.linspace(0, 1, 256) ** rng.uniform(1.2, 1.8) * rng.uniform(0.3, 0.7)
    level, spread = (
        cv2.LUT(image, (255 * table).astype(np.float32))
        for table in (light, np.sqrt(light / rng.uniform(300, 1500)))
    )
    return cv2.add(level, spread * _grain(image, rng), dtype=cv2.CV_8U)


def add_noise(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add Gaussian sensor noise."""
    return cv2.addWeighted(image, 1, _grain(image, rng), rng.uniform(2, 9), 0, dtype=cv2.CV_8U)


def compress(image: np.ndarray, rng: np.random.Generator, least_share: float = 0.5) -> np.ndarray:
    """Imitate a video link: lose some of the resolution, and compress hard."""
    shrink, quality = rng.uniform(least_share, 1), int(rng.integers(25, 70))
    size = (round(len(image) * shrink),) * 2
    _, data = cv2.imencode(".jpg", cv2.resize(image, size), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.resize(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), image.shape[:2])


def _grain(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Drawing fresh noise would take longer than all the rest of a crop."""
    pool = _normal(2 << image.size.bit_length())  # crops of many sizes share a few
    return pool[rng.integers(image.size) :][: image.size].reshape(image.shape)


@cache
def _normal(count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(count, np.float32)


def covered(xywh: np.ndarray, side: int) -> np.ndarray:
    """Return which cells of a square grid any box touches."""
    mask = np.zeros((side, side), bool)
    for x, y, w, h in boxes.clip(xywh, (side, side)):
        mask[int(y) : int(np.ceil(y + h)), int(x) : int(np.ceil(x + w))] = True
    return mask
