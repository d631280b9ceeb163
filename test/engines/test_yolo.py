"""Users' own Ultralytics exports. `benchmarks/own_yolo.py` holds real ones against Ultralytics."""

import contextlib
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.yolo import squares, write_yolo

from uav_detector import Pipeline
from uav_detector.core import boxes, frames
from uav_detector.core.errors import UserError
from uav_detector.core.labelled import from_visibility
from uav_detector.core.labels import checked_label, class_of, is_unknown
from uav_detector.core.settings import listed
from uav_detector.detection.engine import YoloInfo
from uav_detector.detection.fitting import Fitting, scaled_and_inputs
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.detector_file import read_detector
from uav_detector.engines.yolo_file import class_names
from uav_detector.recognition.enrolment import Enroller
from uav_detector.recognition.gallery import Gallery

DYNAMIC = ("batch", 3, "height", "width")
# 90 rows lie 35 from the top of a 160 px input and 3 from that of a 96 px one: cells begin at 20.
CORNERS = np.array([(96, 52), (320, 148), (512, 244)])


@pytest.fixture
def model(tmp_path):
    return write_yolo(tmp_path / "yolo.onnx")


@pytest.mark.parametrize("shape", [(1, 3, 160, 160), DYNAMIC], ids=["static", "dynamic"])
@pytest.mark.parametrize("form", ["raw", "end2end", "nms", "agnostic"])
def test_each_form_gives_its_boxes_and_names_in_the_cameras_pixels(tmp_path, form, shape):
    pipeline = Pipeline.load(model=write_yolo(tmp_path / "yolo.onnx", form, shape))
    found = pipeline(squares(*CORNERS)).detections
    found = found.take(np.argsort(found.boxes[:, 0]))
    assert pipeline.detector.prepare((640, 360)) == (160, 96 if shape == DYNAMIC else 160)
    assert found.labels.tolist()[:2] == ["red car", "dog"]
    assert class_of(found.labels[2]) == "person"
    np.testing.assert_allclose(found.boxes, [(x - 32, y - 32, 96, 96) for x, y in CORNERS])


@pytest.mark.parametrize(
    ("form", "settings", "count"),
    [
        ("raw", {}, 2),
        ("end2end", {}, 2),
        ("nms", {}, 1),
        ("raw", {"nms": "iou", "iou_threshold": 0.4}, 1),
    ],
)
def test_neighbours_are_suppressed_as_the_export_says_unless_the_user_does(
    tmp_path, form, settings, count
):
    image = np.maximum(squares((96, 52)), squares((128, 52)))  # their boxes' IoU is a half
    image[52:84, 96:160, :2] = 0
    pipeline = Pipeline.load(model=write_yolo(tmp_path / "yolo.onnx", form), **settings)
    found = pipeline(image).detections
    assert len(found) == count
    assert set(found.boxes[:, 0].tolist()) <= {64, 96}


def test_a_box_is_cut_to_the_frame(model):
    found = Pipeline.load(model=model)(squares((0, 20))).detections
    np.testing.assert_allclose(found.boxes, [(0, 0, 64, 84)])


def test_tiles_keep_the_cameras_pixels(model):
    image = np.full((200, 240, 3), 90, np.uint8)
    image[176:184, 208:216] = (0, 255, 0)
    found = Pipeline.load(model=model, tiles=2)(image).detections
    np.testing.assert_allclose(found.boxes, [(200, 168, 24, 24)])


@pytest.mark.parametrize(("alert_on", "labels"), [("", []), ("red car", ["red car"])])
def test_a_class_without_examples_is_tracked_and_alerts_only_if_asked(model, alert_on, labels):
    pipeline = Pipeline.load(model=model, alert_on=alert_on)
    results = [pipeline(squares(*CORNERS[:2]), step / 5) for step in range(15)]
    assert {tuple(sorted(result.detections.tracks)) for result in results} == {(1, 2)}
    assert {label for one in results for label in one.detections.labels} == {"red car", "dog"}
    assert [alert.label for result in results for alert in result.alerts] == labels


def test_examples_go_under_the_models_class_and_name_only_its_objects(model, tmp_path):
    pipeline, image = Pipeline.load(model=model), squares(*CORNERS[:2])
    enroller = Enroller(pipeline.detector.engine, pipeline.embedder, DetectorSettings())
    box, label = np.float32([(64, 20, 96, 96)]), np.array(["vehicle/ours"])
    source = [from_visibility("clip", lambda: image, box, label, np.ones(1))]
    examples = enroller.enrol(source, enroller.census(source))
    for one_object in (False, True):
        examples = replace(examples, individual=np.array([one_object]))
        Gallery.calibrated(examples, pipeline.embedder.info, 0.05).save(tmp_path / "own.gallery")
        found = Pipeline.load(model=model, gallery=tmp_path / "own.gallery")(image).detections
        assert sorted(found.labels) == ["dog", "red car/ours"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"task": "segment"}, "its task is 'segment'"),
        ({"head": "RTDETRDecoder"}, "its head is not YOLO's"),
        ({"shape": (4, 3, 160, 160)}, "4 pictures at once"),
        ({"shape": (1, 160, 160, 3)}, "no colour or grey picture"),
        ({"names": {0: "one"}}, "neither 1x5xN nor 1xNx6"),
        ({"names": {1: "one"}}, "not numbered from 0"),
        ({"names": "{0: print('run')}"}, "`names` is unreadable"),
        ({"names": "[" * 10**5}, "`names` is unreadable"),
        ({"names": " " * 10**6}, "over 500,000 characters"),
        ({"shape": DYNAMIC, "imgsz": [10**6, 32]}, "not from 1 to 8192"),
        ({"shape": DYNAMIC, "imgsz": "3.5"}, "not from 1 to 8192"),
        ({"names": None}, "not a uav_detector model"),
    ],
)
def test_another_graph_gets_one_line_that_says_what_was_expected(tmp_path, capsys, changes, reason):
    with pytest.raises(UserError, match=f"{reason}.*expected.*Ultralytics detector") as raised:
        Pipeline.load(model=write_yolo(tmp_path / "yolo.onnx", **changes))
    assert "\n" not in str(raised.value)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"embedder": "network"}, "no embedder of its own"), ({"long_side": 640}, "only 160x160")],
)
def test_a_setting_that_it_cannot_follow_is_refused(model, settings, reason):
    with pytest.raises(UserError, match=reason):
        Pipeline.load(model=model, **settings)


def test_it_is_rewritten_for_tensorrt_8_5(tmp_path):
    write_yolo(tmp_path / "yolo.onnx", "nms")
    adapted = onnx.load_model_from_string(read_detector(tmp_path / "yolo.onnx").content)
    onnx.checker.check_model(adapted, full_check=True)
    assert adapted.opset_import[0].version == 17
    assert "NonMaxSuppression" not in {node.op_type for node in adapted.graph.node}


@given(st.lists(st.text() | st.sampled_from(["unknown", "unknown-2", "a/b"]), min_size=1))
def test_any_name_becomes_a_plain_class(names):
    classes = class_names(str(dict(enumerate(names))))
    assert len(classes) == len(names)
    for name in classes:
        assert [name] == [class_of(name)] == [checked_label(name)] == listed(name)
        assert not is_unknown(name)


@given(st.text("{}[]():,'01a -", max_size=14))
def test_any_text_is_names_or_is_refused(text):
    with contextlib.suppress(ValueError):
        assert all(class_names(text))


@given(st.tuples(st.integers(1, 900), st.integers(1, 900)), st.booleans())
def test_a_frame_fills_the_input_one_way_and_lies_in_its_middle(size, fixed):
    info = YoloInfo("YOLO", ("a",), (32,), (), 24, 160, (), input_wh=(160, 96), fixed=fixed)
    fitting = Fitting(info, DetectorSettings())
    layout, black = fitting.layout(size, fitting.input_size(size)), np.zeros((*size[::-1], 3), "u1")
    _, [whole] = scaled_and_inputs(black, layout, frames.resize_into)
    rows, columns = np.nonzero(whole[..., 0] != frames.PADDING)
    box = np.array([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1])
    assert box[2] == 160 or box[3] == 96
    assert boxes.areas(box) == len(rows) == (whole == 0).sum() / 3
    assert set(frames.size_of(whole) - 2 * boxes.centres(box)) <= {0, 1}
