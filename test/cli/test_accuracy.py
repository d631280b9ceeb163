"""The shipped model and gallery on real pictures; the figures are in the model card."""

from support.running import figures, succeeds

SIZE = "20_px_and_more"


def test_detection_and_the_false_unknown_rate(real_data):
    scores = figures("evaluate", real_data / "visdrone/val")
    verdicts = scores["open_set"]["by_size"][SIZE]
    assert scores["class"]["ap50"] >= 54
    assert 0.02 <= verdicts["false_unknown_rate"] <= 0.08
    assert verdicts["no_verdict"] <= 0.1


def test_trucks_stand_out_once_they_leave_the_gallery(real_data, tmp_path):
    succeeds("gallery", "remove", "truck", "-o", tmp_path / "gallery")
    scores = figures("evaluate", real_data / "visdrone/val", "--gallery", tmp_path / "gallery")
    assert scores["open_set"]["by_size"][SIZE]["auroc"] >= 0.84
