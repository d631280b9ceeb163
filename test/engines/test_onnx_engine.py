import shutil

import numpy as np
import pytest
from support.running import MODELS, fails, figures, succeeds

from uav_detector.core import boxes
from uav_detector.core.shipped import model_path
from uav_detector.detection.detector import Detector
from uav_detector.detection.engine import SPARE_ROWS
from uav_detector.detection.nms import suppress
from uav_detector.detection.settings import DetectorSettings, NmsSettings
from uav_detector.engines.choice import open_engine
from uav_detector.engines.model_file import read_model
from uav_detector.engines.reference import verify
from uav_detector.engines.settings import ModelSettings

SHIPPED = [name for name in MODELS if "-v" not in name]


def test_a_floor_leaves_out_only_the_rows_below_it(engine, view):
    image, given = view.image[:704, :1216].copy(), np.full((64, 4), (0, 0, 1216, 704), np.float32)
    every, few = engine.run(image, given), engine.run(image, given, 0.5)
    count = (every.logits[:, 0] >= 0).sum()
    assert (len(every.cells), len(few.cells)) == (3000, count + SPARE_ROWS)
    assert count > 20
    np.testing.assert_array_equal(few.cells[:count], every.cells[:count])
    np.testing.assert_allclose(few.embeddings[:count], every.embeddings[:count], atol=1e-5)
    np.testing.assert_allclose(few.embeddings[-64:], every.embeddings[-64:], atol=1e-5)


@pytest.mark.parametrize("model", SHIPPED)
def test_int8_finds_what_floats_find(view, model):
    integers, floats = (
        open_engine(ModelSettings(model, "onnxruntime", on)) for on in (True, False)
    )
    assert ("INT8" in integers.name, "FP32" in floats.name) == (True, True)
    found = Detector(integers, DetectorSettings(0.3))(view.image)
    expected = suppress(Detector(floats, DetectorSettings(0.6))(view.image), NmsSettings())
    overlap = boxes.iou(expected.boxes[:, None], found.boxes[None])
    assert len(expected) > (5 if model == "convnext" else 15)  # it has learnt no rendered frames
    assert np.median(overlap.max(axis=1)) > 0.95
    assert np.median((found.embeddings[overlap.argmax(axis=1)] * expected.embeddings).sum(1)) > 0.99


@pytest.mark.parametrize("size", [(512, 320), (1216, 928), (704, 1216), (1920, 1088)])
@pytest.mark.parametrize("model", SHIPPED)
def test_one_reference_serves_any_input_size(size, model):
    engine = open_engine(ModelSettings(model, "onnxruntime"))
    assert verify(engine, size, read_model(model_path(model))).is_tolerable


def test_calibrating_a_released_model_gives_it_int8_and_keeps_its_gallery(dataset, tmp_path):
    def timed(model):
        return figures("benchmark", dataset, "--frames", 1, "--model", model)

    model = shutil.copy(model_path("adcsp-nano-v1"), tmp_path)
    before = timed(model)
    succeeds("engine", "calibrate", dataset, "--model", model)
    after = timed(model)
    assert ("FP32" in before["engine"], "INT8" in after["engine"]) == (True, True)
    assert after["model"] == before["model"]
    assert after["objects_a_frame"] == pytest.approx(before["objects_a_frame"], abs=3)
    assert "give -o" in fails("engine", "calibrate", dataset, "--model", "adcsp-nano")


def test_a_benchmark_accounts_for_its_frames():
    timed = figures("benchmark", "--frames", 1, "--camera", "1280x720")
    stages = sum(v for k, v in timed.items() if k.endswith("_ms") and k != "total_ms")
    assert (timed["frame"], timed["input"]) == ("1280x720", "1216x704")
    assert timed["objects_a_frame"] > 50
    assert 0 < timed["nms_ms"] < stages <= timed["total_ms"] == timed["p95"]["total_ms"]
    assert "such as 1920x1080" in fails("benchmark", "--camera", "1080p")
