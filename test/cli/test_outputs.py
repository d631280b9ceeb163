"""No command writes over what it was not told to replace."""

import shutil

import pytest
from support.released import unpack
from support.running import ROOT, call, records

from uav_detector.core.errors import UserError
from uav_detector.core.storage import guard_output, replacing_files
from uav_detector.io.media.pictures import write_picture
from uav_detector.io.media.video import video_writer


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def sources(view, tmp_path):
    small = view.image[:96, :128]
    for name in ("monday/a.jpg", "monday/card/c.png", "tuesday/b.jpg"):
        write_picture(tmp_path / name, small)
    for name in ("one.mp4", "two.mp4"):
        with video_writer(tmp_path / name, 5) as add:
            add(small)
    return tmp_path


@pytest.mark.parametrize("first", ["monday", "one.mp4"])
def test_detect_replaces_only_its_own_results_and_only_when_told(sources, first):
    out = sources / "out"
    out.mkdir()
    call("detect", sources / first, "-o", out)
    mine = {"notes.txt": b"1", "annotated/mine.jpg": b"2", "alerts/mine.jpg": b"3"}
    for name, content in {**mine, "alerts/7.jpg": b"4", "alert_frames/7.jpg": b"5"}.items():
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(content)
    before = contents(out)
    with pytest.raises(UserError, match=r"out holds earlier results.*--overwrite"):
        call("detect", sources / "tuesday", "-o", out)
    (sources / "broken.jpg").write_text("junk")
    with pytest.raises(UserError, match="no readable frame"):
        call("detect", sources / "broken.jpg", "-o", out, "--overwrite")
    assert contents(out) == before
    call("detect", sources / "tuesday", "-o", out, "--overwrite")
    results = {"detections.jsonl", "alerts.geojson", "flight_summary.json", "annotated/b.jpg"}
    assert set(contents(out)) == {*mine, *results}
    assert [line["frame"] for line in records(out)] == ["b.jpg"]


@pytest.mark.parametrize("name", ["annotated.mp4", "detections.jsonl", "annotated/b.jpg"])
def test_detect_leaves_a_users_file_that_has_a_results_name(sources, name):
    (sources / "out" / name).parent.mkdir(parents=True)
    (sources / "out" / name).write_text("mine")
    with pytest.raises(UserError, match="no result of `detect`"):
        call("detect", sources / "tuesday", "-o", sources / "out", "--overwrite")
    assert contents(sources / "out") == {name: b"mine"}


def test_a_run_that_finds_its_folder_taken_keeps_both_results(tmp_path):
    def earlier():
        if (tmp_path / "a").exists():
            raise UserError("it is used")
        return []

    def overtaken():
        with replacing_files(tmp_path, earlier) as new:
            (new / "a").write_text("slow")
            (tmp_path / "a").write_text("quick")

    with pytest.raises(UserError, match="results are in"):
        overtaken()
    assert sorted(contents(tmp_path).values()) == [b"quick", b"slow"]


def test_extract_replaces_its_own_pre_labels_but_never_corrections(sources):
    out = sources / "out"
    call("extract", sources / "one.mp4", "-o", out)
    (out / "images/train/mine.jpg").write_text("mine")
    with pytest.raises(UserError, match="--overwrite"):
        call("extract", sources / "two.mp4", "-o", out)
    call("extract", sources / "two.mp4", "-o", out, "--overwrite")
    assert set(contents(out)) == {
        "data.yaml",
        "annotations/instances_train.json",
        "images/train/mine.jpg",
        "images/train/two_000000_0.jpg",
        "labels/train/two_000000_0.txt",
    }
    (out / "annotations/instances_train.json").write_text('{"info": "from CVAT"}')
    before = contents(out)
    with pytest.raises(UserError, match="did not write"):
        call("extract", sources / "one.mp4", "-o", out, "--overwrite")
    assert contents(out) == before


@pytest.mark.parametrize(
    "command",
    [
        "evaluate one.mp4 -o page.html",
        "engine calibrate one.mp4 -o one.mp4 --overwrite",
        "engine calibrate one.mp4 -o ours.onnx",
        "export monday -o theirs.onnx --overwrite",
        "export monday -o ours.onnx",
        "simulate -o one.mp4 --duration 1",
        "detect one.mp4 -o out --bag monday --overwrite",
    ],
)
def test_other_commands_leave_an_existing_file(sources, monkeypatch, command):
    monkeypatch.chdir(sources)
    (sources / "page.html").write_text("<title>My page</title>")
    (sources / "theirs.onnx").write_bytes(b"\x08\x07another program's model")
    shutil.copy(ROOT / "models/adcsp-nano.onnx", sources / "ours.onnx")
    before = contents(sources)
    with pytest.raises(UserError, match="exists"):
        call(*command.split())
    assert contents(sources) == before


def test_a_report_replaces_an_earlier_report(sources):
    for name in ("one.mp4", "two.mp4"):
        call("evaluate", sources / name, "-o", sources / "report.html")
    assert "<h1>two.mp4" in (sources / "report.html").read_text()


def test_stored_files_are_told_apart(tmp_path):
    unpack("0.1.0", tmp_path)
    files = {
        "model": ROOT / "models/adcsp-nano-v1.onnx",
        "gallery": tmp_path / "built.gallery",
        "checkpoint": tmp_path / "run/checkpoint.npz",
    }
    for kind, path in files.items():
        guard_output(path, kind, overwrite=True)
        for other in set(files) - {kind}:
            with pytest.raises(UserError, match=f"not a uav_detector {other}"):
                guard_output(path, other, overwrite=True)
