from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from uav_detector.core.errors import UserError
from uav_detector.io.datasets.yolo import parse_labels, read_yolo
from uav_detector.io.media.pictures import write_picture
from uav_detector.io.sources import read_dataset

NAMES = "names: [vehicle/van, kayak, ignored]\n"
CLEAN = "0 0.5 0.5 0.2 0.4\n1 0.1 0.2 0.1 0.2\n2 0.9 0.9 0.2 0.2\n"


def read(root, text=CLEAN, yaml="train: images/train\n" + NAMES, pictures="images/train"):
    for name in ("a.jpg", "b.png"):
        write_picture(root / pictures / name, np.zeros((50, 100, 3), np.uint8))
    labels = root / pictures.replace("images", "labels")
    labels.mkdir(parents=True, exist_ok=True)
    (labels / "a.txt").write_bytes(text.encode())
    (root / "data.yaml").write_text(yaml)
    return read_yolo(root / "data.yaml", "train")


def assert_clean(frames):
    busy, empty = frames
    assert busy.labels.tolist() == ["vehicle/van", "kayak"]
    np.testing.assert_allclose(busy.boxes, [[40, 15, 20, 20], [5, 5, 10, 10]], atol=1e-4)
    np.testing.assert_allclose(busy.ignored, [[80, 40, 20, 10]], atol=1e-4)
    assert empty.boxes.shape == (0, 4)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.replace(" ", "\t").rstrip(),
        CLEAN.replace(" ", ",").replace("\n", ",,\n"),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace(".", ","),
        CLEAN.replace("\n", " 17\n"),
        CLEAN.replace("0 0.5 0.5 0.2 0.4", "0.0 0.4 0.3 0.6 0.3 5e-1 0.7"),
    ],
    ids=["clean", "windows", "tabs", "csv", "german csv", "decimal commas", "tracks", "outline"],
)
def test_label_files_as_tools_write_them(tmp_path, text):
    assert_clean(read(tmp_path, text))


@pytest.mark.parametrize(
    ("yaml", "pictures"),
    [
        ("train: ../train/images\n" + NAMES, "train/images"),
        ("path: /home/someone/else\ntrain: [images\\train]\n" + NAMES, "images/train"),
        ("path: set\ntrain: images\n" + NAMES, "set/images/deep"),
        ("train: list.txt\nnames: {2: ignored, 0: vehicle/van, 1: kayak}", "images/train"),
    ],
    ids=["roboflow", "moved", "nested", "cvat"],
)
def test_layouts(tmp_path, yaml, pictures):
    (tmp_path / "list.txt").write_text("data/images/train/a.jpg\n./images/train/b.png\n")
    assert_clean(read(tmp_path, yaml=yaml, pictures=pictures))


@pytest.mark.parametrize("point", [" 0.1 0.9", " 0.1 0.9 2"])
def test_keypoints_are_no_outline(tmp_path, point):
    yaml = f"kpt_shape: [2, {len(point.split())}]\ntrain: images/train\n{NAMES}"
    assert_clean(read(tmp_path, CLEAN.replace("\n", 2 * point + "\n"), yaml))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_named_and_saved_on_windows(tmp_path, encoding):
    read(tmp_path)
    (tmp_path / "labels/train/a.txt").unlink()
    (tmp_path / "labels/train/A.TXT").write_text(CLEAN, encoding, newline="\r\n")
    (tmp_path / "data.yaml").write_text("train: images/train\n" + NAMES, encoding, newline="\r\n")
    for name in ("images", "labels"):
        (tmp_path / name).rename(tmp_path / name.title())
    assert_clean(read_yolo(tmp_path / "data.yaml", "train"))


@pytest.mark.parametrize("names", [["no", "on", "null"], ["010", "8", "1.50"]])
def test_names_are_as_written(tmp_path, names):
    busy, _ = read(tmp_path, yaml=f"train: images\nval: ~\nnames: [{', '.join(names)}]")
    assert busy.labels.tolist() == names


@pytest.mark.parametrize(
    ("pictures", "names"), [("images", "classes.txt"), ("obj_train_data", "obj.names")]
)
def test_exports_without_yaml(tmp_path, pictures, names):
    read(tmp_path, yaml=f"train: {pictures}\n{NAMES}", pictures=pictures)
    (tmp_path / names).write_text("vehicle/van\r\nkayak\r\nignored\r\n")
    assert_clean(read_dataset(tmp_path, "val"))


def test_labels_without_their_picture_are_named(tmp_path, caplog):
    read(tmp_path)
    assert not caplog.text
    (tmp_path / "labels/train/lost.txt").write_text(CLEAN)
    read_yolo(tmp_path / "data.yaml", "train")
    assert "lost.txt" in caplog.text


def test_boxes_are_shares_of_the_picture_as_it_is_shown(tmp_path):
    read(tmp_path)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (50, 100)).save(tmp_path / "images/train/a.jpg", exif=exif)
    frames = read_yolo(tmp_path / "data.yaml", "train")
    assert frames[0].load().shape == (50, 100, 3)
    assert_clean(frames)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": CLEAN + "0 50 25 20 20"}, r"a\.txt, line 4.*not from 0 to 1"),
        ({"text": "3 0.5 0.5 0.1 0.1"}, "line 1.*no class 3"),
        ({"text": "0,0,5,0,5,0,1,0,1"}, "line 1"),
        ({"yaml": "train: images/train"}, "no class names"),
        ({"yaml": "train: images\nnames: [a, '']"}, "is no label"),
        (
            {"yaml": "kpt_shape: [2, 3]\ntrain: images\n" + NAMES, "text": "0" + " .5" * 8},
            "calls for 6",
        ),
        ({"yaml": "val: images\n" + NAMES}, "no `train:`"),
        ({"yaml": "train: elsewhere\n" + NAMES}, "names elsewhere"),
        ({"yaml": "train: labels\n" + NAMES}, "no labelled picture"),
        ({"yaml": "train: images\n\tnames: [a]"}, "not valid YAML.*line 2"),
    ],
)
def test_faults_are_named(tmp_path, arguments, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, **arguments)


@given(st.text() | st.text("01.- \nnaife", max_size=40))
def test_any_text_is_usable_or_refused(text):
    try:
        xywh, labels = parse_labels(text, {0: "a", 1: "b"}, Path("a.txt"))
    except UserError:
        return
    assert len(xywh) == len(labels)
    assert np.isfinite(xywh).all()
    assert (xywh[:, 2:] >= 0).all()
