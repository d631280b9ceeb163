import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from uav_detector.core import boxes
from uav_detector.core.labelled import LabelledFrame
from uav_detector.training import augmentation
from uav_detector.training.crops import CropSampler
from uav_detector.training.mix import TrainingSet
from uav_detector.training.settings import TrainingSettings

OPTIONAL = (
    "roll", "recolour", "mixup", "background_replacement", "edge_noise", "cutout", "motion_blur",
    "low_light", "noise", "compression",
)  # fmt: skip
PLAIN = TrainingSettings(**dict.fromkeys(OPTIONAL, 0))
BOX = np.float32([[300, 200, 10, 15]])


def white_box(ignored=False):
    image = np.zeros((400, 608, 3), np.uint8)
    image[200:215, 300:310] = 255
    frame = LabelledFrame("a", image.copy, BOX, np.array(["a/b"]), np.empty((0, 4)))
    return frame.without(["a/b"]) if ignored else frame


def crops_of(frames, steps=4, **settings):
    sampler = CropSampler([TrainingSet(frames)], [], replace(PLAIN, **settings), 10**8)
    return [crop for step in range(steps) for crop in sampler.batch(step)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        *({name: 1} for name in ("upside_down", "motion_blur", "noise", "compression")),
    ],
)
def test_boxes_follow_their_pixels_through_augmentation(settings):
    errors = []
    for crop in (crop for crop in crops_of([white_box()], **settings) if len(crop.boxes)):
        y, x = np.nonzero(crop.image[..., 1] > (int(crop.image[..., 1].max()) + 20) / 2)
        errors.append([x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1] - crop.boxes[0])
    assert len(errors) > 30
    assert np.abs(np.median(errors, axis=0)).max() < 0.5


def test_a_rolled_box_bounds_the_ellipse_in_it():
    image = cv2.ellipse(
        np.zeros((800, 1216, 3), np.uint8), ((600, 400), (60, 16), 0), (255,) * 3, -1
    )
    frame = replace(white_box(), load=image.copy, boxes=np.float32([[570, 392, 61, 17]]))
    shapes = []
    for crop in (crop for crop in crops_of([frame], roll=45) if len(crop.boxes)):
        found = cv2.boundingRect((crop.image[..., 1] > 130).view(np.uint8))
        if not boxes.at_edge(crop.boxes[0], (256, 256)):
            assert np.abs(found - crop.boxes[0]).max() < 3
        shapes.append(found[3] / found[2])
    assert min(shapes) < 0.3 < 0.6 < max(shapes)


def test_a_crop_at_the_pictures_corner_is_mostly_picture():
    frame = replace(white_box(), boxes=np.float32([[0, 0, 12, 12]]))
    crops = crops_of([frame])
    assert max((crop.image[..., 1] > 60).mean() for crop in crops if len(crop.boxes)) < 0.12
    assert sum(len(crop.boxes) for crop in crops) > 30


def test_a_blend_has_both_crops_objects():
    plain, blended = (crops_of([white_box()], mixup=share) for share in (0, 1))
    assert all(crop.blended for crop in blended)
    assert sum(len(b.boxes) == len(a.boxes) + 1 for a, b in zip(plain, blended)) > 40


def test_a_turn_of_hue_keeps_greys_grey():
    turn = augmentation.hue_matrix(2 * np.pi / 3)
    np.testing.assert_allclose(
        turn @ [[90, 200], [90, 0], [90, 0]], [[90, 0], [90, 200], [90, 0]], atol=1e-6
    )


def test_foreign_ground_covers_no_object_and_brings_none():
    frames = [white_box(), white_box(ignored=True)]
    pairs = zip(crops_of(frames, crop=512), crops_of(frames, crop=512, background_replacement=1))
    changed = 0
    for plain, replaced in pairs:
        np.testing.assert_array_equal(plain.boxes, replaced.boxes)
        np.testing.assert_array_equal(plain.image[..., 1] > 190, replaced.image[..., 1] > 190)
        changed += (plain.image != replaced.image).any()
    assert changed > 30


def test_edge_noise_stays_at_the_outline():
    rng = np.random.default_rng(0)
    image = rng.integers(0, 255, (96, 96, 3), np.uint8)
    noisy = augmentation.add_edge_noise(image, np.float32([[20, 30, 50, 40]]), rng)
    changed = (noisy != image).any(axis=2)
    assert 40 < changed.sum() <= 11 * 9
    changed[28:72, 18:22] = changed[28:72, 68:72] = False
    changed[28:32, 18:72] = changed[68:72, 18:72] = False
    assert not changed.any()


def test_an_object_in_a_hole_is_ignored():
    plain, holed = (crops_of([white_box()], 12, crop=64, cutout=share) for share in (0, 1))
    lost = [b for a, b in zip(plain, holed) if len(a.boxes) > len(b.boxes)]
    assert len(lost) > 5
    assert all(boxes.areas(crop.ignored).sum() > 0 for crop in lost)


def test_low_light_is_darker_and_grainy():
    dusk = augmentation.darken(np.full((32, 32, 3), 150, np.uint8), np.random.default_rng(0))
    assert 20 < dusk.mean() < 100
    assert dusk.std() > 1


def test_memory_does_not_grow_with_the_pictures():
    sampler = CropSampler(
        [TrainingSet([white_box()] * 28036)], [], replace(PLAIN, long_side=608), 5 * 10**6
    )
    tracemalloc.start()
    for step in range(20):  # reads 160 pictures of 0.7 MB
        sampler.batch(step)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_close_ups_enlarge_up_to_four_times():
    heights = [c.boxes[0, 3] / 30 for c in crops_of([white_box()], close_ups=1) if len(c.boxes)]
    assert 1.5 < np.median(heights) < max(heights) < 4.5


def test_a_quarter_turn_lays_a_box_and_its_pixels_down():
    crops = [crop for crop in crops_of([white_box()], quarter_turns=1) if len(crop.boxes)]
    for crop in (crop for crop in crops if not boxes.at_edge(crop.boxes[0], (256, 256))):
        assert crop.boxes[0, 2] > crop.boxes[0, 3]
        found = cv2.boundingRect((crop.image[..., 1] > 170).view(np.uint8))
        assert np.abs(found - crop.boxes[0]).max() < 4
    assert len(crops) > 30


def test_grey_crops_have_no_colour_and_some_are_negatives():
    red = replace(white_box(), load=np.full((400, 608, 3), (0, 0, 120), np.uint8).copy)
    middles = np.array([crop.image[128, 128] for crop in crops_of([red], grey=1)])
    assert not np.ptp(middles, axis=1).any()
    assert 0.05 < (middles[:, 0] > 128).mean() < 0.5


def test_each_set_gets_its_share_and_its_scale_whatever_its_size():
    other = replace(white_box(), labels=np.array(["c/d"]))
    sets = [
        TrainingSet([white_box()] * 50, share=1),
        TrainingSet([other], frozenset("c"), share=3, scale=0.5),
    ]
    sampler = CropSampler(sets, [], replace(PLAIN, zoom=1), 10**8)
    crops = [crop for step in range(25) for crop in sampler.batch(step)]
    small = [crop for crop in crops if crop.classes]
    assert len(small) / len(crops) == pytest.approx(0.75, abs=0.08)
    assert np.median([c.boxes[0, 3] for c in small if len(c.boxes)]) == pytest.approx(15, abs=1)


@pytest.mark.parametrize("way", ["mixup", "background_replacement"])
def test_a_crop_of_two_pictures_labels_only_what_both_do(way):
    sets = [TrainingSet([white_box()], classes) for classes in (frozenset("ab"), frozenset("bc"))]
    sampler = CropSampler(sets, [], replace(PLAIN, **{way: 1}), 10**8)
    assert frozenset("b") in {crop.classes for crop in sampler.batch(0)}
