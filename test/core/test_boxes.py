import numpy as np
import pytest
from hypothesis import given
from support.builders import any_box

from uav_detector.core import boxes


@pytest.mark.parametrize(
    ("side", "shift", "c", "iou", "mmpw"),
    [
        (4, 0, 12.8, 1, 1),
        (4, 1, 12.8, 0.3913, 0.490256),
        (4, 3, 12.8, 0.0323, -0.323717),
        (8, 1, 12.8, 0.6203, 0.635470),
        (8, 3, 12.8, 0.2427, 0.150678),
        (4, 40, 12.8, 0, -90.0),
        (200, 10, 35.8, 0.8223, 0.419540),
    ],
)
def test_shifted_squares(side, shift, c, iou, mmpw):
    a, b = np.array([0.0, 0, side, side]), np.array([shift, shift, side, side], float)
    assert boxes.iou(a, b) == pytest.approx(iou, abs=1e-4)
    assert boxes.mmpw(a, b, c) == pytest.approx(mmpw, abs=1e-6)


def test_the_corner_term_is_relative_to_the_first_box():
    small, large = np.array([0.0, 0, 3, 4]), np.array([0.0, 0, 6, 8])
    assert boxes.mmpw(small, large, 10, weight=0) == pytest.approx(0.25 - 25 / 25)
    assert boxes.mmpw(large, small, 10, weight=0) == pytest.approx(0.25 - 25 / 100)


@given(any_box, any_box)
def test_the_corner_distances_add_up_to_twice_the_wasserstein_distance(a, b):
    corners = np.concatenate([a[:2] - b[:2], a[:2] + a[2:] - b[:2] - b[2:]])
    assert 2 * boxes.wasserstein_squared(a, b) == pytest.approx((corners**2).sum(), abs=1e-6)


@given(any_box, any_box)
def test_iou_is_symmetric_and_no_measure_exceeds_one(a, b):
    assert 0 <= boxes.iou(a, b) == boxes.iou(b, a) <= 1 + 1e-9
    assert boxes.mmpw(a, b, 12.8) <= boxes.mmpw(a, a, 12.8) == pytest.approx(1)


@given(any_box, any_box)
def test_mmpw_does_not_depend_on_the_place(a, b):
    shift = np.array([512, -64, 0, 0])
    assert boxes.mmpw(a + shift, b + shift, 20) == pytest.approx(boxes.mmpw(a, b, 20), abs=1e-6)


@given(any_box)
def test_clipping_keeps_the_part_inside_the_frame(box):
    inside = boxes.intersection(box, np.array([0, 0, 200, 100]))
    assert boxes.areas(boxes.clip(box, (200, 100))) == pytest.approx(inside)
