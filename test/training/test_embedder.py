"""`train-embedder`, from its crops to its file."""

import numpy as np
import pytest
from hypothesis import given
from support.builders import any_box
from support.running import fails, records, succeeds

from uav_detector.core import boxes
from uav_detector.core.crops import SIDE, cut_crops, windows
from uav_detector.core.errors import UserError
from uav_detector.core.frames import PADDING
from uav_detector.core.shipped import embedder_path, model_path
from uav_detector.engines.embedder_file import read_embedder
from uav_detector.io.sources import read_dataset
from uav_detector.training.embedder.batches import CropBatches, Pool
from uav_detector.training.embedder.samples import NO_OBJECT, samples_of


@given(any_box)
def test_a_crop_has_its_whole_box_in_the_middle_and_grey_beyond_the_frame(box):
    window, image = windows(box), np.zeros((200, 200, 3), np.uint8)
    assert boxes.intersection(window, box) == pytest.approx(boxes.areas(box), rel=1e-4)
    assert boxes.centres(window) == pytest.approx(boxes.centres(box), abs=1e-3)
    [crop] = cut_crops(image, box[None])
    outside = 1 - boxes.areas(boxes.clip(np.rint(window), (200, 200))) / boxes.areas(
        np.rint(window)
    )
    assert crop.shape == (SIDE, SIDE, 3)
    assert crop.mean() / PADDING == pytest.approx(outside, abs=0.04)


def test_a_detectors_box_is_a_mistake_only_where_nothing_is_labelled(dataset):
    frame = max(read_dataset(dataset, "train"), key=lambda frame: len(frame.boxes))
    grid = np.array([[x, 300, 31, 31] for x in range(20, 1200, 40)], float)
    clear = grid[boxes.intersection(grid[:, None], frame.boxes).max(axis=1) == 0][:3]
    found = np.vstack([frame.boxes, clear])
    samples = list(samples_of(frame, lambda _: found, np.random.default_rng(0)))
    mistakes = [s for s in samples if s.label == NO_OBJECT and s.size == 31]
    assert len(mistakes) == 3
    assert not [s for s in samples_of(frame, None, None) if s.label == NO_OBJECT]


def test_a_batch_has_each_object_twice_and_depends_on_its_step_alone(dataset):
    rng, frames = np.random.default_rng(0), read_dataset(dataset, "train")[:2]
    pool = Pool([list(samples_of(f, lambda _: np.empty((0, 4)), rng)) for f in frames], 1)
    batches = CropBatches([pool], 64, seed=1)
    batch = batches[3]
    assert batch.identities[:128:2].tolist() == batch.identities[1:128:2].tolist()
    assert (batch.labels >= 0).tolist() == [True] * 128 + [False] * 25
    assert {0, 1} <= set(batch.whole.tolist())
    assert batch.crops.equal(batches[3].crops)
    assert not batch.crops.equal(batches[4].crops)


def test_a_trained_embedder_makes_galleries_that_any_model_can_use(atto, dataset, tmp_path):
    path, gallery = tmp_path / "mine.onnx", tmp_path / "mine.gallery"
    training = ("train-embedder", dataset, "-o", path, "--pretrained", atto, "--mask", "bus")
    succeeds(*training, "--steps", 12, "--pairs", 8, "--simulated-share", 0)
    assert "give a new one" in fails(*training)
    info = read_embedder(path).info
    assert info.classes == ("person", "vehicle")
    assert 0 < len(info.trained_clips) < 12
    succeeds("gallery", "build", dataset, "-o", gallery, "--embedder", path)
    picture = next(dataset.glob("images/*"))
    options = ("--embedder", path, "--gallery", gallery, "--model", "mmpw-nano")
    succeeds("detect", picture, "-o", tmp_path / "out", *options)
    assert "vehicle/car" in [d["label"] for d in records(tmp_path / "out")[0]["detections"]]


def test_a_model_or_a_cut_file_is_no_embedder(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(embedder_path("").read_bytes()[:100_000])
    for path in (tmp_path / "cut.onnx", model_path("")):
        with pytest.raises(UserError, match="damaged or not a crop embedder"):
            read_embedder(path)
