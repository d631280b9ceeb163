"""The public API, and its documented examples."""

import doctest
import json
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support.running import ROOT, records, succeeds

import uav_detector
from uav_detector import BadFrameError, Pipeline, UserError, open_source
from uav_detector.core.shipped import gallery_path
from uav_detector.io.media.video import video_writer


@pytest.fixture
def files(flight, view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with video_writer(tmp_path / "flight.mp4", 5) as add:
        for frame in open_source(flight):
            add(frame.load())
    shutil.copy(gallery_path(""), "fleet.gallery")
    cv2.imwrite("picture.jpg", view.image)
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures/cut.jpg").write_text("cut")
    shutil.copy("picture.jpg", "pictures")


def test_the_pages_examples_run(files, capsys):
    names = {}
    for code in re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(code, names)
    printed = capsys.readouterr().out
    for words in ("Alert(track=", "In the last frame: {", r"Alert \d+ vehicle/", "Skipped: "):
        assert re.search(words.replace("(", r"\("), printed), words
    assert re.search(r"picture.jpg \d\d", printed)


def test_every_name_has_an_example_that_runs(files):
    names = {name: getattr(uav_detector, name) for name in uav_detector.__all__}
    pipeline = Pipeline.load()
    given = {
        **names,
        "cv2": cv2,
        "pipeline": pipeline,
        "result": pipeline(cv2.imread("picture.jpg")),
    }
    for name, thing in names.items():
        examples = [t for t in doctest.DocTestFinder().find(thing, globs=given) if t.examples]
        assert examples, name
        assert not any(doctest.DocTestRunner().run(test).failed for test in examples), name


def test_a_bag_gives_what_the_command_gives(flight, fleet, tmp_path):
    succeeds("detect", flight, "-o", tmp_path, "--gallery", fleet)
    with Pipeline.load(gallery=fleet) as pipeline:
        results = [pipeline(frame) for frame in open_source(str(flight))]
    for result, record in zip(results, records(tmp_path), strict=True):
        found, written = result.detections, record["detections"]
        assert found.labels.tolist() == [one["label"] for one in written]
        assert found.tracks.tolist() == [one["track"] or 0 for one in written]
        np.testing.assert_allclose(found.positions, [one["position"] for one in written], atol=0.01)
    features = json.loads((tmp_path / "alerts.geojson").read_text())["features"]
    assert sum(len(result.alerts) for result in results) == len(features) > 0


def test_a_bags_own_mount_holds_unless_another_is_given(flight):
    frame = next(iter(open_source(flight)))
    tilted = frame._replace(flown={"mount_pitch": 20.0, "min_score": 0.99})

    def places(frame, **parameters):
        return Pipeline.load(**parameters)(frame).detections.positions

    np.testing.assert_array_equal(places(tilted), places(frame, mount_pitch=20))
    np.testing.assert_array_equal(places(tilted, mount_pitch=0), places(frame))
    assert np.abs(places(tilted) - places(frame)).max() > 10


def test_a_view_of_an_array_does_as_a_copy_does(view):
    flipped, pipeline = view.image[::-1, ::-1], Pipeline.load()
    a, b = (pipeline(image).detections for image in (flipped, flipped.copy()))
    assert len(a) > 10
    np.testing.assert_array_equal(a.boxes, b.boxes)


def test_bad_input_is_named(view):
    pipeline = Pipeline.load()
    for image in (None, "picture.jpg", view.image[..., 0], view.image[:0], view.image / 255):
        with pytest.raises(BadFrameError, match="the frame is"):
            pipeline(image)
    with pytest.raises(UserError, match="stamp is nan"):
        pipeline(view.image, stamp=float("nan"))
    with pytest.raises(UserError, match="alert_on names 'lorry'"):
        Pipeline.load(alert_on=["car", "lorry"])
    with pytest.raises(UserError, match="no such file"):
        open_source("missing.mp4")


def test_importing_sets_no_variable_of_ours():
    code = (
        "import os, cv2, onnx, scipy; before = dict(os.environ);"
        "from uav_detector import *; assert before == dict(os.environ)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, env={}, check=True)


def test_the_version_is_the_same_everywhere():
    version = uav_detector.__version__
    assert succeeds("--version") == f"uav-detector {version}\n"
    assert f"<version>{version}</version>" in (ROOT / "package.xml").read_text()
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
