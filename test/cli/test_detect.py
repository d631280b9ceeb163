import shutil
import struct

import cv2
import numpy as np
import pytest
from support.running import fails, figures, records, succeeds

from uav_detector.io.media.video import video_writer

KEYS = ["box", "score", "label", "class", "nearest", "novelty", "track", "alert"]


def test_a_folder_gives_a_line_and_a_picture_for_each_file(view, tmp_path):
    source = tmp_path / "my café"
    source.mkdir()
    cv2.imwrite(str(source / "a b.JPG"), view.image)
    cv2.imwrite(str(source / "blank.png"), np.full((40, 30), 114, np.uint8))
    (source / "notes.txt").write_text("not a picture")
    succeeds("detect", source, "-o", tmp_path / "out", "--min-score", 0.5)
    busy, blank = records(tmp_path / "out")
    assert blank == {
        "frame": "blank.png",
        "stamp": None,
        "width": 30,
        "height": 40,
        "detections": [],
    }
    assert len(busy["detections"]) > 10
    assert all(list(d) == KEYS and d["score"] >= 0.5 for d in busy["detections"])
    assert cv2.imread(str(tmp_path / "out/annotated/a b.JPG")).shape == view.image.shape
    assert "would overwrite" in fails("detect", tmp_path / "out/annotated", "-o", tmp_path / "out")


def test_a_broken_picture_is_an_error_that_loses_no_other(dataset, tmp_path):
    (tmp_path / "a.jpg").write_text("broken")
    shutil.copy(next((dataset / "images").iterdir()), tmp_path / "b.jpg")
    assert "1 frame(s) were unreadable" in fails("detect", tmp_path, "-o", tmp_path / "out")
    assert "no readable frame" in fails(
        "detect", tmp_path / "a.jpg", "-o", tmp_path / "out", "--overwrite"
    )
    assert [line["frame"] for line in records(tmp_path / "out")] == ["b.jpg"]


def test_exif_rotation_is_applied(view, tmp_path):
    jpeg = cv2.imencode(".jpg", view.image)[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    (tmp_path / "a.jpg").write_bytes(
        jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]
    )
    succeeds("detect", tmp_path / "a.jpg", "-o", tmp_path)
    assert [(line["width"], line["height"]) for line in records(tmp_path)] == [(720, 1280)]
    assert cv2.imread(str(tmp_path / "annotated/a.jpg")).shape == (1280, 720, 3)


def test_a_video_gives_stamps_and_an_annotated_video(view, tmp_path):
    with video_writer(tmp_path / "100%d: a.mp4", 5) as add:
        for _ in range(3):
            add(view.image)
    succeeds("detect", tmp_path / "100%d: a.mp4", "-o", tmp_path)
    assert [(line["frame"], line["stamp"]) for line in records(tmp_path)] == [
        (0, 0),
        (1, 0.2),
        (2, 0.4),
    ]
    video = cv2.VideoCapture(str(tmp_path / "annotated.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (3, 5)


def test_real_bags_give_results_or_list_their_topics(real_data, tmp_path):
    bags = real_data / "bags"
    assert figures("detect", bags / "ros2_mono8_sqlite", "-o", tmp_path)["frames"] == 3
    assert "no camera topic, only" in fails("detect", bags / "ros2_split_no_camera", "-o", tmp_path)
    for name in ("raw.bag", "compressed.bag"):
        listed = fails("detect", bags / "ros1_spot" / name, "-o", tmp_path).split("one of ")[1]
        topic = next(topic for topic in listed.split(", ") if "depth" not in topic)
        assert figures(
            "detect", bags / "ros1_spot" / name, "-o", tmp_path / name, "--topic", topic
        )["frames"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["{}/missing.jpg"], "does not exist"),
        (["{}/empty"], "holds no pictures"),
        (["{}/junk.mp4"], "not a readable picture, video or bag"),
        (["{}/junk.mcap"], "not a readable bag"),
        (["{}/a.png", "--model", "{}/junk.mp4"], "not a uav_detector model"),
        (["{}/a.png", "--gallery", "{}/junk.mp4"], "not a gallery"),
        (["{}/junk.mp4", "--min-score", "7"], "min_score is 7"),
    ],
)
def test_bad_input_is_one_line(tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((8, 8), np.uint8))
    for name in ("junk.mp4", "junk.mcap"):
        (tmp_path / name).write_text("junk")
    assert cause in fails(
        "detect", *(a.format(tmp_path) for a in arguments), "-o", tmp_path / "out"
    )
    assert not (tmp_path / "out").exists()
