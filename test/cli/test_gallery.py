"""`gallery build`, `add`, `remove` and `show`, which run on the drone too."""

import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.builders import write_close_ups
from support.running import COMMAND, ROOT, call, fails, figures, records, run, succeeds

from uav_detector.core import boxes
from uav_detector.core.errors import UserError
from uav_detector.core.shipped import embedder_path, gallery_path, model_path
from uav_detector.engines.embedder_file import read_embedder
from uav_detector.engines.model_file import read_model
from uav_detector.io.media.video import video_writer
from uav_detector.recognition.gallery import Gallery
from uav_detector.simulation.flight import fly
from uav_detector.simulation.settings import FlightSettings

TWO = ["vehicle/red-car", "vehicle/white-van"]
NETWORK = ("--embedder", "network")


@pytest.fixture(scope="module")
def pictures(views, tmp_path_factory):
    return write_close_ups(
        tmp_path_factory.mktemp("pictures"), views, [*TWO, "vehicle/yellow-bus"], 6
    )


@pytest.fixture(scope="module")
def built(pictures, tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "gallery"
    succeeds("gallery", "build", pictures, "-o", path, "--exclude", "yellow-bus")
    return path


@pytest.fixture
def gallery(built, tmp_path):
    return shutil.copy(built, tmp_path)


def held(gallery):
    return figures("gallery", "show", "--gallery", gallery)["examples"]


def calls(gallery, dataset, views, folder):
    """Return what the whole objects of each true label were called."""
    succeeds("detect", dataset, "-o", folder, "--gallery", gallery, "--overwrite")
    called = {}
    for view, line in zip(views, records(folder)):
        overlap = boxes.iou(view.boxes[:, None], np.array([d["box"] for d in line["detections"]]))
        for row in np.flatnonzero((overlap.max(axis=1) > 0.5) & (view.visible == 1)):
            called.setdefault(view.labels[row], []).append(
                line["detections"][overlap[row].argmax()]["label"]
            )
    return {label: np.array(names) for label, names in called.items()}


def test_a_sub_class_is_unknown_until_its_pictures_are_added(
    gallery, pictures, dataset, views, tmp_path
):
    before = calls(gallery, dataset, views, tmp_path)
    assert all(np.mean(before[label] == label) > 0.7 for label in TWO)
    assert np.mean(np.char.startswith(before["vehicle/yellow-bus"], "vehicle/unknown")) > 0.9
    for _ in range(2):  # the second time adds nothing
        succeeds(
            "gallery",
            "add",
            pictures / "vehicle/yellow-bus",
            "--label",
            "school bus",
            "--gallery",
            gallery,
        )
    assert held(gallery) == {**dict.fromkeys(TWO, 6), "vehicle/school bus": 6}
    after = calls(gallery, dataset, views, tmp_path)
    assert np.mean(after["vehicle/yellow-bus"] == "vehicle/school bus") > 0.7


def test_a_box_in_a_video_frame_is_enrolled_shown_and_removed(gallery, view, tmp_path):
    with video_writer(tmp_path / "a.mp4", 5) as add:
        add(np.zeros_like(view.image))
        add(view.image)
    box = view.boxes[(view.labels == "vehicle/blue-car") & (view.visible == 1)][0]
    where = [
        tmp_path / "a.mp4",
        "--label",
        "vehicle/ours",
        "--box",
        box.tolist(),
        "--gallery",
        gallery,
    ]
    assert "no frame 2" in fails("gallery", "add", *where, "--frame", 2)
    succeeds("gallery", "add", *where, "--frame", 1)

    shown = figures("gallery", "show", "--gallery", gallery, "-o", tmp_path / "sheet.png")
    assert shown["too_few_examples"] == ["vehicle/ours"]
    sheet = cv2.imread(str(tmp_path / "sheet.png"))
    blue, _, red = sheet[54:74, 30:50].mean(axis=(0, 1))  # the middle of the first tile
    assert len(sheet) == 3 * 104
    assert blue > 2 * red
    succeeds("gallery", "remove", "ours", "vehicle/red-car", "--gallery", gallery)
    assert held(gallery) == {"vehicle/white-van": 6}
    assert "would leave" in fails("gallery", "remove", "white-van", "--gallery", gallery)


def test_a_gallery_outlives_its_model_if_it_has_its_patches(gallery, dataset, tmp_path):
    picture, own = next((dataset / "images").iterdir()), Gallery.load(tmp_path / "gallery")
    foreign = replace(own.examples, embeddings=own.examples.embeddings[::-1, ::-1])
    replace(own, fingerprint="f" * 16, examples=foreign).save(tmp_path / "foreign")
    for name in ("gallery", "foreign"):
        succeeds("detect", picture, "-o", tmp_path / f"by {name}", "--gallery", tmp_path / name)
    # A crop from a patch is nearly, but not quite, that from the frame.
    anew, before = (
        records(tmp_path / name)[0]["detections"] for name in ("by foreign", "by gallery")
    )
    assert anew == [{**d, "novelty": pytest.approx(d["novelty"], abs=0.02)} for d in before]

    foreign.jpegs[foreign.labels == TWO[0]] = b""
    replace(own, fingerprint="f" * 16, examples=foreign).save(tmp_path / "foreign")
    error = fails("detect", picture, "-o", tmp_path, "--gallery", tmp_path / "foreign")
    assert f"no pictures of {TWO[0]};" in error
    assert "uav-detector gallery carry" in error
    succeeds("gallery", "remove", TWO[0], "--gallery", tmp_path / "foreign")
    assert Gallery.load(tmp_path / "foreign").fingerprint == own.fingerprint


@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_empty_or_cut_gallery_is_a_clear_error(built, tmp_path, kept):
    (tmp_path / "g").write_bytes(built.read_bytes()[: int(kept * built.stat().st_size)])
    for command in ("show", "carry"):
        assert "cut short, damaged or not a gallery" in fails(
            "gallery", command, "--gallery", tmp_path / "g"
        )


@pytest.mark.parametrize("moment", ["numpy.lib.format.write_array", "os.fsync"])
def test_a_kill_while_add_writes_leaves_the_old_gallery_whole(gallery, built, pictures, moment):
    killer = (
        f"import os, numpy.lib.format, unittest.mock as m; "
        f"m.patch({moment!r}, lambda *a, **k: os.kill(os.getpid(), 9)).start(); "
    )
    command = [
        sys.executable,
        "-c",
        killer + COMMAND[-1],
        "gallery",
        "add",
        pictures,
        "--gallery",
        gallery,
    ]
    assert subprocess.call(command, cwd=ROOT) == -9
    assert built.read_bytes() == (ROOT / gallery).read_bytes()
    succeeds("gallery", "add", pictures, "--gallery", gallery)
    assert len(held(gallery)) == 3


def test_two_adds_at_once_both_count(gallery, pictures):
    add = [
        *COMMAND,
        "gallery",
        "add",
        pictures / "vehicle/yellow-bus",
        "--gallery",
        gallery,
        "--label",
    ]
    running = [subprocess.Popen([*add, name], cwd=ROOT) for name in ("a/one", "a/two")]
    assert [process.wait() for process in running] == [0, 0]
    assert {"a/one", "a/two"} < set(held(gallery))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["vehicle/red-car"], "is not in a CLASS/SUBCLASS folder"),
        (["vehicle/red-car", "--label", "vehicle/unknown"], "is no label"),
        (["vehicle/red-car/0.jpg", "--label", "a/b", "--box", "1,2,3"], "is no box"),
        (["vehicle/red-car/0.jpg", "--label", "a/b", "--box", "900,900,30,30"], "outside the"),
        (["vehicle/red-car/0.jpg", "--label", "a/b", "--box", "1,1,5,5"], "15 px or more"),
        (["vehicle/red-car/0.jpg", "--box", "1,1,30,30"], "give --label and --box"),
        ([".", "--exclude", "lorry"], "'lorry' is no sub-class here"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(gallery, built, pictures, arguments, cause):
    assert cause in fails(
        "gallery", "add", pictures / arguments[0], *arguments[1:], "--gallery", gallery
    )
    assert built.read_bytes() == (ROOT / gallery).read_bytes()


@pytest.fixture
def video(view, tmp_path, monkeypatch):
    """Return how to enrol each of two objects in flight.mp4, which is in the working folder."""
    monkeypatch.chdir(tmp_path)
    with video_writer(tmp_path / "flight.mp4", 5) as add:
        add(view.image)
    largest = view.boxes[np.argsort(-boxes.sizes(view.boxes))[:2]]
    return [
        ("flight.mp4", "--frame", 0, "--box", box.tolist(), "--label", label)
        for box, label in zip(largest, ("vehicle/first", "vehicle/second"))
    ]


def test_a_second_add_to_one_output_is_refused_and_told_how_to_keep_both(video, tmp_path):
    mine, shipped = tmp_path / "my.gallery", Gallery.load(gallery_path("")).examples
    call("gallery", "add", *video[0], "-o", "my.gallery")
    before = mine.read_bytes()
    with pytest.raises(UserError, match=r"give --gallery my\.gallery to change it"):
        call("gallery", "add", *video[1], "-o", "my.gallery")
    assert mine.read_bytes() == before
    call("gallery", "add", *video[1], "--gallery", "my.gallery", "-o", mine)
    added = Gallery.load(mine).examples.labels[len(shipped) :]
    assert added.tolist() == ["vehicle/first", "vehicle/second"]


@pytest.mark.parametrize("told", [(), ("--overwrite",)])
@pytest.mark.parametrize("command", ["build", "add", "remove", "carry", "show"])
def test_no_command_writes_over_the_footage(video, tmp_path, command, told):
    given = {"build": video[0], "add": video[0], "remove": ["truck"]}.get(command, ())
    before = (tmp_path / "flight.mp4").read_bytes()
    with pytest.raises(UserError, match=r"^flight\.mp4 (exists and is not a|is no name)[^\n]*$"):
        call("gallery", command, *given, "-o", "flight.mp4", *told)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("command", ["build", "add", "remove", "carry", "show"])
def test_a_file_of_the_same_kind_is_replaced_only_when_told(
    video, built, pictures, tmp_path, command
):
    earlier = pictures / TWO[0] / "0.jpg" if command == "show" else gallery_path("")
    output = tmp_path / shutil.copy(earlier, earlier.name)
    given = {"build": video[0], "add": video[0], "remove": ["red-car"]}.get(command, ())
    source = () if command == "build" else ("--gallery", built)
    with pytest.raises(UserError, match=r"exists already.*--overwrite"):
        call("gallery", command, *given, *source, "-o", output)
    assert output.read_bytes() == earlier.read_bytes()
    call("gallery", command, *given, *source, "-o", output, "--overwrite")
    assert output.read_bytes() != earlier.read_bytes()


def test_own_examples_are_not_taken_for_shipped_ones_by_their_clips_name(tmp_path):
    shipped = Gallery.load(model_path("adcsp-nano-v1").with_suffix(".gallery"))
    buses = shipped.examples.take(shipped.examples.labels == "vehicle/bus")
    buses.embeddings[0] = buses.embeddings[0, ::-1].copy()
    replace(shipped, examples=buses).save(tmp_path / "mine")
    with pytest.raises(UserError, match="no pictures of vehicle/bus;"):
        call("gallery", "carry", "--gallery", tmp_path / "mine")


def test_the_shipped_galleries_are_not_edited_and_hold_no_pictures():
    assert "not changed in place" in fails("gallery", "remove", "truck")
    for model in (ROOT / "models").glob("*.onnx"):
        shipped = Gallery.load(model.with_suffix(".gallery"))
        assert shipped.fingerprint == read_model(model).info.fingerprint
        assert not any(shipped.examples.jpegs)
    shipped = Gallery.load(gallery_path(""))
    assert shipped.fingerprint == read_embedder(embedder_path("")).info.fingerprint
    assert not any(shipped.examples.jpegs)


@pytest.mark.parametrize("model", ["adcsp-nano-v1", "adcsp-nano-v2", "adcsp-nano-v3", "mmpw-nano"])
def test_a_gallery_that_grew_from_another_shipped_one_opens_whole(
    pictures, dataset, tmp_path, model
):
    old, new, earlier = tmp_path / "old", tmp_path / "new", ("--model", model, *NETWORK)
    succeeds("gallery", "add", pictures, "-o", old, *earlier)
    succeeds("gallery", "remove", "truck", "--gallery", old, *earlier)
    assert figures("detect", dataset, "-o", tmp_path, "--gallery", old)["labels"][TWO[0]] > 10
    succeeds("gallery", "carry", "--gallery", old, "-o", new)
    before, after = Gallery.load(old), Gallery.load(new)
    assert after.fingerprint == Gallery.load(gallery_path("")).fingerprint != before.fingerprint
    assert set(after.examples.jpegs) == set(before.examples.jpegs)
    assert set(after.examples.labels) == set(before.examples.labels)
    assert "vehicle/truck" not in after.examples.labels


@pytest.mark.parametrize("weights", ["adcsp-nano-v1", "adcsp-nano-v2", "adcsp-nano-v3"])
def test_own_examples_without_pictures_bring_their_weights(pictures, dataset, tmp_path, weights):
    old, cars = tmp_path / "old", (pictures / TWO[0], "--label", "vehicle/car", "--no-patches")
    succeeds("gallery", "add", *cars, "-o", old, "--model", weights, *NETWORK)
    detect = ("detect", next(dataset.glob("images/*")), "-o", tmp_path, "--gallery", old)
    detect += ("--overwrite",)
    expected = succeeds(*detect, "--model", weights, *NETWORK)
    for named in ((), ("--model", "adcsp-nano")):
        result = run(*detect, *named)
        assert f"Running {weights}, which {old} was made with" in result.stderr
        assert result.stdout == expected
    refusal = f"no pictures of vehicle/car; keep to `--model {weights}`"
    assert refusal in fails(*detect, "--model", "mmpw-nano")
    assert refusal in fails("gallery", "carry", "--gallery", old)
    succeeds("gallery", "remove", "truck", "--gallery", old)
    succeeds("gallery", "add", pictures, "--gallery", old)
    assert Gallery.load(old).fingerprint == read_model(model_path(weights)).info.fingerprint


def test_a_track_of_a_video_is_enrolled_and_then_known(gallery, tmp_path):
    views = [view for _, _, view in fly(FlightSettings(seed=2, duration=3, rate=5))]
    with video_writer(tmp_path / "v.mp4", 5) as add:
        for view in views:
            add(view.image)

    def last_frame():
        succeeds("detect", tmp_path / "v.mp4", "-o", tmp_path, "--gallery", gallery, "--overwrite")
        return {d["track"]: d["label"] for d in records(tmp_path)[-1]["detections"] if d["track"]}

    track = min(track for track, label in last_frame().items() if "vehicle/unknown" in label)
    adding = ("gallery", "add", tmp_path / "v.mp4", "--gallery", gallery, "--label", "vehicle/ours")
    assert "has no track 9999" in fails(*adding, "--track", 9999)
    succeeds(*adding, "--track", track)
    assert 3 <= held(gallery)["vehicle/ours"] <= 12
    after = last_frame()
    assert after[track] == "vehicle/ours"
    assert list(after.values()).count("vehicle/ours") < len(after) / 3
