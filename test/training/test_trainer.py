from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from support.running import figures, records, succeeds

from uav_detector.data.labelled import LabelledFrame, is_held_out
from uav_detector.data.visdrone import read_visdrone
from uav_detector.errors import UserError
from uav_detector.training.checkpoint import Checkpoint
from uav_detector.training.crops import CropSampler
from uav_detector.training.settings import TrainingSettings
from uav_detector.training.trainer import Trainer

SHORT = TrainingSettings(steps=6, pairs=2, crop=96, simulated_share=0)


def test_boxes_follow_their_pixels_through_augmentation():
    image = np.zeros((400, 608, 3), np.uint8)
    image[200:215, 300:310] = 255
    frame = LabelledFrame(
        "a", image.copy, np.float32([[300, 200, 10, 15]]), np.array(["a/b"]), np.empty((0, 4))
    )
    sampler = CropSampler([frame], [], TrainingSettings())
    errors = []
    for crop in (crop for step in range(4) for crop in sampler.batch(step) if len(crop.boxes)):
        y, x = np.nonzero(crop.image[..., 1] > (int(crop.image[..., 1].max()) + 20) / 2)
        errors.append([x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1] - crop.boxes[0])
    assert len(errors) > 30
    assert np.abs(np.median(errors, axis=0)).max() < 0.5


def test_a_resumed_run_ends_with_the_same_weights(dataset, tmp_path):
    frames = read_visdrone(dataset)
    list(Trainer(frames, SHORT, tmp_path / "whole").run())
    first = Trainer(frames, SHORT, tmp_path / "cut")
    list(islice(first.run(), 3))
    first.save()
    assert len(list(Trainer(frames, SHORT, tmp_path / "cut").run())) == 3
    whole, cut = (Checkpoint.load(tmp_path / name).states["averaged"] for name in ("whole", "cut"))
    torch.testing.assert_close(cut, whole)
    with pytest.raises(UserError, match="other seed"):
        Trainer(frames, replace(SHORT, seed=1), tmp_path / "cut")


def test_held_out_clips_and_masked_sub_classes_are_never_taught(dataset, tmp_path):
    frames = read_visdrone(dataset)
    Trainer(frames, SHORT, tmp_path, {"vehicle/bus"}).save()
    checkpoint = Checkpoint.load(tmp_path)
    left_out = {frame.clip for frame in frames} - set(checkpoint.info.trained_clips)
    assert left_out == {frame.clip for frame in frames if is_held_out(frame.clip)} != set()
    assert "vehicle/van" in checkpoint.recipe["labels"]
    assert "vehicle/bus" not in checkpoint.recipe["labels"]


def test_the_loss_falls(dataset, tmp_path):
    trainer = Trainer(read_visdrone(dataset), replace(SHORT, steps=120, pairs=4), tmp_path)
    totals = [sum(losses.values()) for losses in trainer.run()]
    assert np.mean(totals[-20:]) < 0.8 * np.mean(totals[:20])


def test_train_export_enrol_and_detect(dataset, tmp_path):
    model, gallery = tmp_path / "m.onnx", tmp_path / "g"
    succeeds("train", dataset, "--arch", "adcsp-nano", "-o", tmp_path, "--steps", 4, "--pairs", 2)
    assert "after 4 of 4 steps" in succeeds("export", tmp_path, "-o", model)
    succeeds("gallery", "build", dataset, "-o", gallery, "--model", model)
    found = figures("detect", dataset, "-o", tmp_path, "--model", model, "--gallery", gallery)
    assert found["frames"] == len(records(tmp_path)) == 12
