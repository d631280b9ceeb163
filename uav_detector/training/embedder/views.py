"""One sample as another pass, camera or detector might have seen it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.crops import cut_crops
from uav_detector.training import augmentation
from uav_detector.training.embedder.samples import Sample

_ROLL, _ANY_TURN = 0.25, 0.12  # radians; and the share of views that are turned any way
_STRETCH = 1.2  # of one side against the other, as a steeper or flatter look gives
_BOX_NOISE = 0.05  # of the box's size: about the detector's own error
_SHRUNK, _SMALLEST_SHRUNK = 0.35, 14  # the share of views from further off, and their pixels
_OTHER_GROUND, _AT_EDGE, _CUT = 0.3, 0.14, 0.55  # shares; the last is of those at the edge
_SPOILED = ((0.05, augmentation.darken), (0.12, augmentation.add_noise))
_COMPRESSED = 0.25
_MASK = 96  # pixels that a shadow is drawn in


class View(NamedTuple):
    """A crop, and what is true of it."""

    crop: np.ndarray
    size: float  # in the pixels that it was made from
    whole: float  # 1 or 0 at the frame's edge, and NaN elsewhere


def view_of(
    sample: Sample, colours: np.ndarray, ground: np.ndarray, rng: np.random.Generator
) -> View:
    """Turn, shrink, relight and crop a sample. It may be set on `ground`, another's pixels."""
    image, box = _posed(sample, rng)
    if rng.random() < _OTHER_GROUND:  # or two views would be told by the road that they share
        image = _on_ground(image, box, ground)
    image = augmentation.expose(image, colours * rng.uniform(0.96, 1.04, (3, 1)), rng)
    for share, change in _SPOILED:
        if rng.random() < share:
            image = change(image, rng)
    if rng.random() < _COMPRESSED:
        image = augmentation.compress(image, rng, least_share=0.8)
    whole = 0.0 if sample.cut else np.nan
    if not sample.cut and rng.random() < _AT_EDGE:
        whole = float(rng.random() > _CUT)
        image, box = _at_edge(image, box, rng.uniform(*((1, 1.1) if whole else (0.25, 0.8))), rng)
    seen = box + _BOX_NOISE * rng.normal(size=4).clip(-2, 2) * np.tile(box[2:], 2)
    seen = boxes.clip(seen, frames.size_of(image))
    size = sample.size * float(boxes.sizes(box) / boxes.sizes(sample.box))
    return View(cut_crops(image, seen[None])[0], size, whole)


def _posed(sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    image, box, size = sample.pixels, sample.box, float(boxes.sizes(sample.box))
    if size > _SMALLEST_SHRUNK and rng.random() < _SHRUNK:
        scale = (_SMALLEST_SHRUNK / size) ** rng.random()
        side = round(len(image) * scale)
        image, box = (
            cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA),
            box * side / len(image),
        )
    roll = (
        rng.uniform(0, 2 * np.pi) if rng.random() < _ANY_TURN else rng.triangular(-1, 0, 1) * _ROLL
    )
    gain = _STRETCH ** rng.uniform(-0.5, 0.5, 2) * (rng.choice((-1, 1)), 1)
    linear = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]) * gain
    middle = np.full(2, len(image) / 2)
    shift = middle - linear @ boxes.centres(box) + (linear.sum(axis=1) - 1) / 2
    warp = np.column_stack([linear, shift])
    image = cv2.warpAffine(image, warp, image.shape[:2], None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    return image, boxes.from_centres(middle, np.sqrt(box[2:] ** 2 @ linear.T**2))


def _on_ground(image: np.ndarray, box: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Keep a rounded box of the picture, and fade the rest into other ground."""
    x, y = (abs(np.arange(len(image)) + 0.5 - len(image) / 2) / (half + 1) for half in box[2:] / 2)
    outside = np.clip((x**4 + y[:, None] ** 4 - 1) * 1.5, 0, 1).astype(np.float32)
    return cv2.blendLinear(cv2.resize(ground, image.shape[:2]), image, outside, 1 - outside)


def _at_edge(
    image: np.ndarray, box: np.ndarray, shown: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """End the picture on one side, so that this share of the box is left."""
    axis, (low, size) = int(rng.integers(2)), np.split(box, 2)
    window = np.array([0, 0, *frames.size_of(image)])
    if rng.random() < 0.5:
        window[2 + axis] = np.ceil(low[axis] + shown * size[axis])
    else:
        window[axis] = max(low[axis] + (1 - shown) * size[axis], 0)
    x, y, right, bottom = window.tolist()
    image = image[y:bottom, x:right]
    return image, boxes.clip(box - (x, y, 0, 0), frames.size_of(image))


def with_shadow(sample: Sample, rng: np.random.Generator) -> Sample:
    """Cast the shadow of a few joined limbs on bare ground, as a lamp, a walker or a drone does."""
    mask, fine = np.zeros((_MASK, _MASK), np.uint8), _MASK / 4
    joints = rng.normal(0, 0.5, (1, 2))
    for _ in range(rng.integers(1, 8)):
        start = joints[rng.integers(len(joints))] * rng.random()
        joints = np.vstack([joints, (start + rng.normal(0, 0.6, 2)).clip(-0.85, 0.85)])
        limb = np.rint(_MASK / 2 + fine * np.array([start, joints[-1]])).astype(np.int32)
        cv2.polylines(mask, [limb], False, (255,), int(rng.integers(2, 11)))
    side = len(sample.pixels)
    box = np.array(cv2.boundingRect(mask)) * side / _MASK
    sharp = cv2.resize(mask, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)
    shade = cv2.GaussianBlur(sharp, (0, 0), rng.uniform(0.4, 1.2))[..., None]
    light = rng.uniform(0.3, 0.75) * rng.uniform((1, 1, 0.85), (1.25, 1.05, 1))  # the sky's is blue
    pixels = (sample.pixels * (1 - shade * (1 - light))).astype(np.uint8)
    return sample._replace(pixels=pixels, box=box, size=float(boxes.sizes(box)))
