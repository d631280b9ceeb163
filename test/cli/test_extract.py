"""`extract`, and `evaluate --truth` on what it wrote."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from faster_coco_eval import COCO
from hypothesis import given
from hypothesis import strategies as st
from support.builders import detections
from support.running import fails, figures, records, run, succeeds

from uav_detector.core.frame import Frame
from uav_detector.frame_result import FrameResult
from uav_detector.io.exports.selection import Selection
from uav_detector.io.media.frame_names import origin, picture_name
from uav_detector.io.sources import read_dataset


@pytest.fixture(scope="module")
def extracted(flight, fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extracted")
    other = shutil.copytree(flight, folder / "Flug über 2")
    counts = figures("extract", other, flight, "-o", folder / "out", "--gallery", fleet)
    assert counts["val_flights"] == ["bag"]
    return folder / "out"


def test_both_forms_hold_the_models_detections(extracted, flight, fleet, tmp_path):
    succeeds("detect", flight, "-o", tmp_path, "--gallery", fleet)
    lines, coco = records(tmp_path), COCO(extracted / "annotations/instances_val.json")
    assert "model-labelled" in coco.dataset["info"]["description"]
    yolo = {frame.name: frame for frame in read_dataset(extracted / "data.yaml", "val")}
    assert 2 <= len(yolo) == len(coco.imgs) <= 4
    for key, image in coco.imgs.items():
        line, rows = lines[int(image["file_name"].split("_")[1])], coco.imgToAnns[key]
        expected, frame = [d["box"] for d in line["detections"]], yolo[image["file_name"]]
        assert origin(image["file_name"]) == ("bag", pytest.approx(line["stamp"] * 1e9, abs=1e3))
        np.testing.assert_allclose([row["bbox"] for row in rows], expected, atol=0.01)
        np.testing.assert_allclose(frame.boxes, expected, atol=0.01)
        assert [coco.cats[row["category_id"]]["name"] for row in rows] == frame.labels.tolist()
    assert "vehicle/other" in frame.labels
    assert all(p.name.startswith("Flug-über-2_") for p in (extracted / "images/train").iterdir())


def test_corrections_are_never_written_over(extracted, flight):
    assert "may hold corrections" in fails("extract", flight, "-o", extracted)
    assert "same name" in fails("extract", flight, flight, "-o", extracted / "new")
    assert "give one of the files" in fails("evaluate", extracted)


def test_labels_as_cvat_exports_them_score_their_own_frames(extracted, flight, fleet, tmp_path):
    document = json.loads((extracted / "annotations/instances_val.json").read_text())
    document["info"] = dict.fromkeys(("contributor", "date_created", "description"), "")
    for image in document["images"]:
        image.update(file_name=f"images/val/{image['file_name']}", license=0, date_captured=0)
    for row in document["annotations"]:
        row["attributes"] = {"occluded": False, "rotation": 0.0}
    copy = shutil.copytree(extracted, tmp_path / "set")
    path = copy / "annotations/instances_default.json"
    path.write_text(json.dumps(document))
    assert all(frame.load().shape == (720, 1280, 3) for frame in read_dataset(path, "val"))

    scores = figures("evaluate", flight, "--truth", path, "--gallery", fleet)
    count = len(document["images"])
    assert (scores["truth"], scores["frames"]) == ({"labelled": count, "matched": count}, count)
    assert (scores["flight"]["frames"], "idf1" in scores) == (20, False)
    assert scores["class"]["ap50"] > 95

    names = (copy / "data.yaml").read_text().partition("names:")[2]
    (copy / "data.yaml").write_text(f"Validation: Validation.txt\npath: .\nnames:{names}")
    listed = (f"data/images/val/{path.name}\n" for path in (copy / "images/val").iterdir())
    (copy / "Validation.txt").write_text("".join(listed))
    assert len(read_dataset(copy / "data.yaml", "val")) == count


def test_uncorrected_labels_and_those_of_another_flight_are_named(extracted, flight):
    result = run("evaluate", flight, "--truth", extracted / "annotations/instances_train.json")
    assert result.returncode == 1
    assert "model-labelled by uav_detector, and not yet corrected" in result.stderr
    assert "no picture of the flight bag, only of Flug-über-2" in result.stderr


@given(
    st.from_regex(r"[\w-]+", fullmatch=True).filter(str.isascii),
    st.integers(0, 10**8),
    st.integers(0, 2**62),
)
def test_a_pictures_name_tells_its_origin(flight, index, stamp):
    assert origin(picture_name(flight, Frame(index, stamp, None))) == (flight, stamp)


def test_a_bare_stamp_is_an_origin_too():
    assert origin("a/1700000000.000000001.png") == (None, 1700000000_000000001)
    assert origin("DJI_0001.jpg") is None


def test_alerts_and_doubts_are_chosen_first_spaced_and_without_twins():
    rng, selection = np.random.default_rng(0), Selection(1.0)
    grounds = rng.integers(0, 255, (3, 27, 48, 3), np.uint8)
    doubts, alerts = {12: 1, 14: 3, 25: 2, 44: 1}, {58}
    for index in range(60):  # 10 Hz, hovering over each ground for two seconds
        count = doubts.get(index, 0)
        found = detections([[0, 0, 9, 9]] * count, scores=[0.4] * count)
        found = replace(found, nearest=np.full(count, "a/b"))
        image = grounds[index // 20] ^ rng.integers(0, 4, (27, 48, 3), np.uint8)
        selection.add(index, index * 10**8, image, FrameResult(found, [None] * (index in alerts)))
    assert [choice.name for choice in selection.chosen(9)] == [58, 14, 25]
    assert len(selection.chosen(2)) == 2
