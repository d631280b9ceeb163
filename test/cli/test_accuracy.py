"""The shipped models and galleries on real pictures and flights, against the scoreboard."""

import json

import pytest
import scoreboard
from support.running import MODELS, figures, succeeds

from uav_detector.core.shipped import DEFAULT_MODEL
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.loading import model_info

METRICS = json.loads(scoreboard.METRICS.read_text())
CURRENT = [name for name in MODELS if "-v" not in name]
SLACK = 1.5  # points; another CPU rounds differently


def test_the_model_card_has_the_figures_of_the_shipped_weights():
    assert scoreboard.table(METRICS) in scoreboard.CARD.read_text()
    for model in CURRENT:
        assert METRICS[model].keys() == {"fingerprint", "whole", "quick"}
        assert METRICS[model]["fingerprint"] == model_info(ModelSettings(model)).fingerprint


@pytest.mark.parametrize("model", CURRENT)
def test_pictures_score_no_worse_than_on_the_scoreboard(real_data, model):
    for name, scores in scoreboard.score_sets(model, real_data, quick=True).items():
        stored = METRICS[model]["quick"][name]
        for key in ("class_ap50", "subclass_ap50", "precision", "recall"):
            assert scores[key] >= stored[key] - SLACK, (name, key)
        assert scores["false_unknowns"] <= stored["false_unknowns"] + SLACK, name


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "adcsp-nano"])
def test_flights_lose_no_target_and_gain_no_alert(real_data, model):
    flights = scoreboard.score_flights(model, real_data / "flight", quick=True)
    stored = METRICS[model]["quick"]["flights"]
    assert flights.keys() == stored.keys()
    for name, flight in flights.items():
        assert flight["found"] >= stored[name]["found"] - 2 * SLACK, name
    for key in ("alerts", "track_ids"):
        assert sum(f[key] for f in flights.values()) <= sum(f[key] for f in stored.values()), key


def test_trucks_stand_out_once_they_leave_the_gallery(real_data, tmp_path):
    model, gallery = ("--model", DEFAULT_MODEL), tmp_path / "gallery"
    succeeds("gallery", "remove", "truck", "-o", gallery, *model)
    scores = figures("evaluate", real_data / "visdrone/val", "--gallery", gallery, *model)
    outcomes = scores["open_set"]["by_size"]["20_px_and_more"]
    assert outcomes["auroc"] >= 0.84
    assert 0.02 <= outcomes["false_unknown_rate"] <= 0.08
    assert outcomes["no_verdict"] <= 0.1
