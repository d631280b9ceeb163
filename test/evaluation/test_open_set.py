from dataclasses import replace

import numpy as np
import pytest
from support.builders import detections

from uav_detector.evaluation.open_set import auroc, open_set_scores
from uav_detector.evaluation.scored import ScoredFrame

ROWS = [  # truth, label, novelty, side, score
    ("vehicle/car", "vehicle/car", 0.1, 30, 0.9),
    ("vehicle/car", "vehicle/van", 0.3, 30, 0.9),
    ("vehicle/van", "vehicle/unknown", 0.6, 30, 0.5),
    ("person/guard", "person/guard", 0.0, 30, 0.9),
    ("vehicle/truck", "vehicle/unknown-2", 0.9, 50, 0.8),
    ("vehicle/truck", "vehicle/car", 0.2, 30, 0.9),
    ("vehicle/car", "vehicle", 1.0, 20, 0.9),
    ("vehicle/car", "vehicle", 1.0, 8, 0.9),
    ("vehicle/car", "vehicle/unknown", 1.0, 30, 0.1),
]


@pytest.mark.parametrize(
    ("novelty", "strange", "expected"),
    [
        ([], [], None),
        ([1, 2], [0, 0], None),
        ([1, 1], [0, 1], 0.5),
        ([1, 2, 3, 4], [0, 1, 0, 1], 0.75),
    ],
)
def test_auroc(novelty, strange, expected):
    assert auroc(np.array(novelty), np.array(strange, bool)) == expected


def test_figures_worked_out_by_hand():
    truth, labels, novelty, sides, scores = map(np.array, zip(*ROWS))
    xywh = np.float32([[100 * index, 0, side, side] for index, side in enumerate(sides)])
    found = replace(detections(xywh, scores), labels=labels, nearest=labels, novelty=novelty)
    enrolled = ["vehicle/car", "vehicle/van", "person/guard"]
    result = open_set_scores([ScoredFrame(xywh, truth, found)], enrolled, 0.3)
    assert result["by_size"]["20_px_and_more"] == {
        "known_objects": 4,
        "unknown_objects": 2,
        "no_verdict": 0.143,
        "auroc": 0.667,  # of six pairs of vehicles, four are in order
        "unknown_recall": 0.5,
        "false_unknown_rate": 0.25,
        "known_accuracy": 0.5,
    }
    assert result["by_size"]["under_20_px"]["no_verdict"] == 1
    assert result["by_subclass_at_20_px_and_more"]["vehicle/truck"]["auroc"] == 0.667
    assert (result["ap50_unknown"]["all"], result["ap50_unknown"]["40_px_and_more"]) == (50.5, 100)
