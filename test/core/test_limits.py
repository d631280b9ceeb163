import struct
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.builders import examples
from support.running import run

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_text, read_yaml
from uav_detector.engines.model_file import read_model
from uav_detector.io.datasets.coco import read_coco
from uav_detector.recognition.gallery import Gallery


@pytest.mark.parametrize("read", [read_text, read_yaml, read_coco, read_model])
def test_a_huge_file_is_refused_unread(tmp_path, read):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(10**11)
    with pytest.raises(UserError, match="over the limit"):
        read(tmp_path / "huge")


def test_a_picture_is_refused_by_its_header(tmp_path):
    png = cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes()
    head = b"IHDR" + struct.pack(">II", 12000, 12000) + png[24:29]
    (tmp_path / "a.png").write_bytes(
        png[:12] + head + struct.pack(">I", zlib.crc32(head)) + png[33:]
    )
    assert "120 megapixels" in run("detect", tmp_path / "a.png", "-o", tmp_path).stderr


def test_a_gallery_has_its_limits(tmp_path, engine, monkeypatch):
    held = examples({"a/b": limits.SUB_CLASSES + 1}, np.random.default_rng(0))
    many = replace(held, labels=np.char.add(held.labels, np.arange(len(held)).astype(str)))
    with pytest.raises(UserError, match="at most 100,000 examples of 500"):
        Gallery.calibrated(many, engine.info, 0.05)
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 10**6)
    np.savez_compressed(tmp_path / "small.npz", header=np.zeros(10**6))
    with pytest.raises(UserError, match="over the limit"):
        Gallery.load(tmp_path / "small.npz")


def test_yaml_cannot_unfold_into_gigabytes(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a [x, x]\nb: [*a, *a]")
    with pytest.raises(UserError, match="alias"):
        read_yaml(tmp_path / "a.yaml")
