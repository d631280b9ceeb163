from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.builders import any_box

from uav_detector.core import boxes
from uav_detector.detection.engine import ModelInfo
from uav_detector.training.anchors import cluster
from uav_detector.training.assignment import assign, background_mask, soft_objectness
from uav_detector.training.detection_loss import alignment, mmpw_loss
from uav_detector.training.embedding_loss import triplet_loss
from uav_detector.training.settings import TrainingSettings

DEFAULTS = TrainingSettings(positives="four")
ANCHORS = ((8, 16), (22, 16), (38, 38), (96, 80))
INFO = ModelInfo("adcsp-nano", ("a",), (8, 8, 16, 16), ANCHORS, 28.8, 1216, ())


def test_soft_objectness():
    assert soft_objectness(np.array([[0, 0], [0.5, 0.5], [1, 1]])).tolist() == [1, 0.875, 0.5]


def test_the_four_cells_round_the_centre_are_positive():
    found = assign(np.array([[19.0, 20, 6, 16]]), 64, INFO, DEFAULTS)  # centre (22, 28)
    assert found.priors[:, :2].tolist() == [[20, 28], [28, 28], [20, 36], [28, 36]]
    assert found.rows.tolist() == [26, 27, 34, 35]
    assert found.objectness.tolist() == [1 - 1 / 64, 1 - 9 / 64, 1 - 17 / 64, 1 - 25 / 64]


def test_a_cell_that_two_objects_want_goes_to_the_nearer():
    found = assign(np.array([[18.0, 20, 6, 16], [26, 20, 6, 16]]), 64, INFO, DEFAULTS)
    assert dict(zip(found.rows.tolist(), found.objects.tolist()))[27] == 1
    assert len(set(found.rows)) == len(found.rows) == 6


def test_a_single_positive_is_the_nearest_cell():
    found = assign(np.array([[19.0, 20, 6, 16]]), 64, INFO, replace(DEFAULTS, positives="one"))
    assert (found.rows.tolist(), found.objectness.tolist()) == ([26], [1])


@pytest.mark.parametrize("measure", ["mmpw", "iou"])
def test_an_object_takes_the_two_anchors_that_measure_best(measure):
    settings = replace(DEFAULTS, assignment=measure)
    found = assign(np.array([[30.0, 30, 70, 62]]), 128, INFO, settings)
    assert sorted(found.priors[:, 2].tolist()) == [38] * 4 + [96] * 4


@given(st.lists(any_box, max_size=6), st.sampled_from(["mmpw", "iou", "shape"]))
def test_each_positive_is_its_own_cell_and_next_to_its_object(xywh, way):
    xywh = np.reshape(xywh, (-1, 4))
    found = assign(xywh, 256, INFO, replace(DEFAULTS, assignment=way))
    table = np.array(
        [
            [(x + 0.5) * stride, (y + 0.5) * stride, *anchor, stride]
            for stride, anchor in zip(INFO.strides, INFO.anchors)
            for y, x in np.ndindex(256 // stride, 256 // stride)
        ]
    )
    assert len(set(found.rows)) == len(found.rows)
    np.testing.assert_array_equal(table[found.rows], found.priors)
    offsets = boxes.centres(xywh)[found.objects] - found.priors[:, :2]
    assert (abs(offsets) <= found.priors[:, 4:] + 1e-3).all()


def test_k_means_finds_the_sizes_in_the_data():
    sizes = np.repeat([[80, 60], [6, 12], [24, 12]], [20, 300, 200], axis=0)
    sizes = sizes * np.random.default_rng(0).lognormal(0, 0.1, sizes.shape)
    np.testing.assert_allclose(cluster(sizes, 3), [[6, 12], [24, 12], [80, 60]], rtol=0.06)
    assert cluster(sizes[:1], 4).shape == (4, 2)


def test_ignored_regions_are_not_background():
    mask = background_mask(np.array([[16.0, 0, 16, 8]]), 64, INFO)
    assert np.flatnonzero(~mask).tolist() == [2, 3, 66, 67, 129, 145]


@given(any_box, any_box)
def test_the_box_loss_is_mmpw_with_a_bounded_corner_term(a, b):
    loss, iou = mmpw_loss(torch.tensor(a[None]), torch.tensor(b[None]), 12.8, 0.55)
    t = 2 * boxes.wasserstein_squared(a, b) / (a[2] ** 2 + a[3] ** 2)
    assert iou.item() == pytest.approx(boxes.iou(a, b), abs=1e-9)
    assert 1 - loss.item() == pytest.approx(
        boxes.mmpw(a, b, 12.8) + 0.45 * (t - t / (1 + t)), abs=1e-4
    )


def test_a_perfect_box_has_a_finite_gradient():
    box = torch.tensor([[1.0, 2, 3, 4]], requires_grad=True)
    mmpw_loss(box.detach(), box, 12.8, 0.55)[0].sum().backward()
    assert box.grad.isfinite().all()


def test_each_objects_best_answer_is_wanted_in_full_and_the_others_less():
    scores, iou = torch.tensor([[0.8, 0.2, 0.8, 0.01], [0.9, 0.9, 0.4, 0.1]])
    wanted = alignment(scores, iou, torch.tensor([0, 0, 0, 1]))
    assert wanted.tolist() == pytest.approx([1, 0.5, 0.5**4, 1])


def test_triplet_loss():
    distances = torch.tensor([[0, 0.5, 0.6], [0.5, 0, 1], [0.6, 1, 0]])
    same = torch.tensor([[0, 1, 0], [1, 0, 0], [0, 0, 0]]).bool()
    other = torch.tensor([[0, 0, 1], [0, 0, 1], [1, 1, 0]]).bool()
    assert triplet_loss(distances, same, other, 0.3).item() == pytest.approx((0.2 + 0) / 2)
