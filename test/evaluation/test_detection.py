from dataclasses import replace

import numpy as np
import pytest
from support.builders import detections

from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.pairing import pair
from uav_detector.evaluation.detection import detection_scores, operating_point
from uav_detector.evaluation.scored import scored_frame

A, B, FAR = [10, 10, 30, 30], [100, 10, 30, 30], [500, 500, 30, 30]


def scores(found, label="vehicle/car", nearest="vehicle/car", ignored=()):
    truth = LabelledFrame(
        "clip",
        None,
        np.float32([A, B]),
        np.array(["vehicle/car"] * 2),
        np.float32(ignored).reshape(-1, 4),
    )
    claims = {"labels": np.full(len(found), label), "nearest": np.full(len(found), nearest)}
    return detection_scores([scored_frame(truth, replace(detections(found), **claims))])


@pytest.mark.parametrize(
    ("found", "ignored", "ap50"),
    [
        ([], [], 0),
        ([A, B], [], 100),
        ([A], [], 50.5),  # 51 of COCO's 101 recall points
        ([FAR, A, B], [], 66.7),
        ([A, A, B], [], 83.5),  # (51 + 50 * 2 / 3) / 101
        ([FAR, A, B], [[500, 500, 15, 30]], 100),
        ([FAR, A, B], [[500, 500, 10, 30]] * 2, 66.7),
        ([FAR, A, B], [[500, 500, 8, 30], [520, 500, 8, 30]], 100),
        ([A], [B], 100),
    ],
)
def test_average_precision(found, ignored, ap50):
    assert scores(found, ignored=ignored)["class"]["ap50"] == ap50


def test_the_class_comes_from_the_label_and_the_sub_class_from_the_nearest():
    result = scores([A, B], "vehicle/unknown", "vehicle/van")
    assert (result["class"]["ap50"], result["subclass"]["ap50"]) == (100, 0)
    result = scores([A, B], "unknown", "vehicle/car")
    assert (result["class"]["ap50"], result["subclass"]["ap50"]) == (0, 100)
    assert list(result["subclass"]["ap50_by_size"].values()) == [None, 100, 100, None]


def test_an_object_is_paired_with_its_best_scored_detection():
    found = np.float32([A, [11, 10, 30, 30], FAR])
    assert pair(np.float32([B, A]), found, np.array([0.5, 0.9, 1])).tolist() == [-1, 1]


def test_precision_and_recall_count_what_is_reported_with_the_right_class():
    labels = np.array(["vehicle/car", "cycle/motor"])
    truth = LabelledFrame("clip", None, np.float32([A, B]), labels, np.empty((0, 4)))
    found = replace(
        detections([A, A, B, FAR, B]),
        labels=np.array(["vehicle/van", "vehicle", "vehicle/car", "person", "cycle/motor"]),
        scores=np.float32([0.9, 0.8, 0.7, 0.6, 0.2]),
    )
    frames = [scored_frame(truth, found)]
    assert operating_point(frames, 0.3) == {"precision": 33.3, "recall": 50}
    assert operating_point(frames, 0.95) == {"precision": None, "recall": 0}
