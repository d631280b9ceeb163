"""Several data sets, sets that label only some classes, and a teacher for the rest."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from support.running import fails, run, succeeds

from uav_detector.core.errors import UserError
from uav_detector.core.labelled import from_categories
from uav_detector.core.pairing import pair
from uav_detector.detection.engine import ModelInfo
from uav_detector.io.media.video import video_writer
from uav_detector.training import teacher
from uav_detector.training.batch import collate
from uav_detector.training.checkpoint import Checkpoint
from uav_detector.training.crops import Crop
from uav_detector.training.detection_loss import detection_loss
from uav_detector.training.mix import read_sets
from uav_detector.training.settings import TrainingSettings
from uav_detector.training.teacher import Finds, taught, with_finds

SHORT = ["--steps", 2, "--pairs", 2, "--crop", 96, "--simulated-share", 0]


def test_a_mix_is_read_as_windows_saves_it(dataset, tmp_path):
    shutil.copytree(dataset, tmp_path / "my set")
    text = (
        "sets:\r\n- {path: my set, share: 1e-1, classes: [vehicle], scale: 2}\r\n"
        "- path: my set/images\r\n"
    )
    (tmp_path / "mix.yaml").write_bytes(text.encode("utf-8-sig"))
    partly, bare = read_sets([tmp_path / "mix.yaml"])
    assert (partly.share, partly.classes, partly.scale) == (0.1, {"vehicle"}, 2)
    assert (len(bare.frames), bare.share, bare.classes) == (12, 1, set())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sets: []", "a list of entries"),
        ("sets: [folder]", "a list of entries"),
        ("sets: [{path: gone}]", "gone, which does not exist"),
        ("sets: [{path: SET, share: 0}]", "share is 0"),
        ("sets: [{path: SET, weight: 2}]", "sets weight, which is no setting"),
        ("sets: [{path: SET, classes: car}]", "labels car, but it has no such object"),
    ],
)
def test_a_bad_mix_is_named(dataset, tmp_path, text, cause):
    (tmp_path / "mix.yaml").write_text(text.replace("SET", str(dataset)))
    with pytest.raises(UserError, match=rf"mix\.yaml.*{cause}"):
        read_sets([tmp_path / "mix.yaml"])


def test_a_class_that_a_set_does_not_label_is_not_taught_as_background():
    info = ModelInfo("adcsp-nano", ("person", "vehicle"), (32,), ((20, 20),), 28.8, 1216, ())
    nothing = (np.empty((0, 4), np.float32), np.empty(0, int), np.empty(0, int), np.empty((0, 4)))
    crop, settings = Crop(np.zeros((64, 64, 3), np.uint8), *nothing), TrainingSettings()
    crops = [crop, replace(crop, classes=frozenset(["vehicle"]))]
    table = torch.zeros(2, 4, 7)
    table[:, :2, 5] = table[:, 2:, 6] = 3  # two cells claim a person, and two a vehicle
    batch = collate(crops, np.arange(2), info, settings)
    detection_loss(table.requires_grad_(), batch, info, settings)["objectness"].backward()
    assert (table.grad[..., 4] > 0).tolist() == [[True] * 4, [False, False, True, True]]


@pytest.mark.parametrize(
    ("labelled", "objects", "ignored"),
    [(frozenset(["vehicle"]), [0, 100], [200, 300]), (None, [0], [100, 300])],
)
def test_what_becomes_of_the_teachers_finds(labelled, objects, ignored):
    xywh = np.float32([[x, 0, 20, 20] for x in range(0, 500, 100)])
    frame = from_categories("a", None, xywh[:1], ["vehicle/van"], "a")
    labels = np.array(["vehicle/car", "person/a", "person/a", "vehicle/car", "vehicle/car"])
    frame = with_finds(frame, labelled, Finds(xywh, np.array([0.9, 0.9, 0.4, 0.9, 0.4]), labels))
    assert (frame.boxes[:, 0].tolist(), frame.ignored[:, 0].tolist()) == (objects, ignored)
    assert frame.labels[0] == "vehicle/van"


def test_the_teacher_labels_bare_pictures_and_looks_only_once(dataset, tmp_path, monkeypatch):
    bare, truth = read_sets([dataset / "images", dataset])
    [first] = taught([bare], "adcsp-nano", 1216, tmp_path)
    rows = [
        pair(real.boxes, own.boxes, np.ones(len(own.boxes)))
        for real, own in zip(truth.frames, first.frames)
    ]
    right = (np.concatenate(rows) >= 0).sum()
    assert 100 < right > 0.9 * sum(len(frame.boxes) for frame in first.frames)
    assert "vehicle/car" in {label for frame in first.frames for label in frame.labels}
    monkeypatch.delattr(teacher, "_find")
    [again] = taught([bare], "adcsp-nano", 1216, tmp_path)
    np.testing.assert_array_equal(again.frames[0].boxes, first.frames[0].boxes)


def test_footage_needs_a_teacher_and_a_mix_resumes_only_unchanged(views, dataset, tmp_path):
    with video_writer(tmp_path / "flight.mp4", 2) as add:
        for view in views[:6]:
            add(view.image)
    mix, folder = tmp_path / "mix.yaml", tmp_path / "run"
    mix.write_text(f"sets: [{{path: flight.mp4, share: 2}}, {{path: {dataset}, taught: no}}]")
    assert "flight.mp4 has no labels" in fails("train", mix, *SHORT, "-o", folder)
    assert "list the other data sets in it" in fails("train", mix, dataset, "-o", folder)
    result = run("train", mix, *SHORT, "--teacher", "adcsp-nano", "-o", folder)
    assert "goes over 3 pictures" in result.stderr
    assert len(list(folder.glob("teacher/*"))) == 3
    assert any(clip.startswith("flight_") for clip in Checkpoint.load(folder).info.trained_clips)
    assert "Trained 2 steps" in succeeds("train", mix, "-o", folder)
    mix.write_text(mix.read_text().replace("share: 2", "share: 3"))
    assert "other mix" in fails("train", mix, "-o", folder)


def test_an_object_that_the_set_calls_something_else_gets_no_second_label():
    xywh = np.float32([[0, 0, 20, 20]])
    frame = from_categories("a", None, xywh, ["tractor"], "a")
    finds = Finds(xywh + 1, np.array([0.9]), np.array(["vehicle/truck"]))
    assert with_finds(frame, frozenset(["tractor"]), finds).labels.tolist() == ["tractor"]
