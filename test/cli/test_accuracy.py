"""The shipped models and galleries on real pictures; the figures are in the model card."""

import pytest
from support.running import figures, succeeds

SIZE = "20_px_and_more"


@pytest.mark.parametrize(
    ("model", "classes", "subclasses"), [("", 56.4, 21.2), ("mmpw-nano", 55.2, 20.5)]
)
def test_detection_and_the_false_unknown_rate(real_data, model, classes, subclasses):
    scores = figures("evaluate", real_data / "visdrone/val", "--model", model)
    verdicts = scores["open_set"]["by_size"][SIZE]
    assert scores["class"]["ap50"] >= classes
    assert scores["subclass"]["ap50"] >= subclasses
    assert 0.02 <= verdicts["false_unknown_rate"] <= 0.08
    assert verdicts["no_verdict"] <= 0.1


def test_trucks_stand_out_once_they_leave_the_gallery(real_data, tmp_path):
    succeeds("gallery", "remove", "truck", "-o", tmp_path / "gallery")
    scores = figures("evaluate", real_data / "visdrone/val", "--gallery", tmp_path / "gallery")
    assert scores["open_set"]["by_size"][SIZE]["auroc"] >= 0.84
