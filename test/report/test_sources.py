"""`uav-detector report` on bags and folders, new, old and damaged."""

import json
import shutil
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod
from report_speed import START, record
from support.released import unpack
from support.reports import area_in, by_gdal, lanes, places, report, rows, waypoints
from support.running import call

from uav_detector.core.errors import UserError
from uav_detector.io.bags.reader import Bag
from uav_detector.io.bags.writer import BagWriter
from uav_detector.io.exports.survey import parse_footprint, read_summary, write_summary
from uav_detector.io.media.video import video_writer
from uav_detector.messages.common import header
from uav_detector.messages.notes import to_note
from uav_detector.report import flight
from uav_detector.report.folder import read_folder
from uav_detector.report.review import identity, parse_review
from uav_detector.simulation.bag import ORIGIN
from uav_detector.simulation.flight import fly
from uav_detector.simulation.settings import FlightSettings

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


def copied(source, target, leave_out=(), notes=()):
    bag = Bag(source)
    with BagWriter(target) as writer:
        for topic, time, decode in bag.records(bag.topics):
            if not topic.endswith(leave_out):
                writer.write(topic, time, decode())
        for note in notes:
            writer.write("/uav_detector/alert_states", time, to_note(writer.types, note))
    return target


def test_a_dji_video_becomes_a_report_with_each_car_in_its_place(tmp_path):
    _, camera, view = next(fly(FlightSettings(seed=2, altitude=30.0)))
    yaw, pitch, roll = camera.attitude.as_euler("ZYX", degrees=True)
    geod, (east, north, up) = Geod(ellps="WGS84"), camera.position

    def on_globe(x, y):
        return geod.fwd(*ORIGIN[::-1], np.degrees(np.arctan2(x, y)), np.hypot(x, y))[:2]

    entry = (
        f"[focal_len: {camera.intrinsics[0, 0] * 36 / 1280:.2f}] "
        "[longitude: {:.7f}] [latitude: {:.7f}] ".format(*on_globe(east, north))
        + f"[rel_alt: {up:.2f}] [gb_yaw: {90 - yaw:.2f} gb_pitch: {-pitch:.2f} gb_roll: {roll:.2f}]"
    )
    (tmp_path / "DJI_0001.SRT").write_text(f"1\n00:00:00,000 --> 00:00:02,000\n{entry}\n")
    with video_writer(tmp_path / "DJI_0001.mp4", 5) as add:
        for _ in range(5):
            add(view.image)
    call("detect", tmp_path / "DJI_0001.mp4", "-o", tmp_path, "--alert-on", "vehicle,person")
    figures = report(tmp_path, tmp_path, "--person-pixels", 12)

    whole = view.positions[(view.visible == 1) & np.char.endswith(view.labels, "car")]
    assert len(whole)
    for found in places(tmp_path).values():
        for x, y, _ in whole:
            assert min(geod.inv(*on_globe(x, y), lon, lat)[2] for lat, lon in found) < 1
    assert figures["notes"] == []
    assert area_in(tmp_path / "searched.geojson").area > 1000
    read = read_folder(tmp_path)
    assert len(read.close_ups) == len(read.overviews) == figures["alerts"]
    assert np.abs(read.overviews[read.alerts[0].number].load() - view.image.astype(int)).mean() < 6


def test_a_bag_gives_the_operators_answers_and_the_dates(recording, tmp_path):
    answers = [
        {"track": 3, "state": "false", "name": ""},
        {"track": 11, "state": "acknowledged", "name": ""},
        {"track": 11, "state": "named", "name": "person/ranger"},
    ]
    figures = report(copied(recording, tmp_path / "bag", notes=answers), tmp_path)
    assert (figures["gaps"], figures["notes"]) == (1, [])
    assert [(row["alert"], row["state"], row["name"]) for row in rows(tmp_path)] == [
        ("3", "false", ""),
        ("11", "named", "person/ranger"),
        ("31", "new", ""),
    ]
    assert rows(tmp_path)[0]["error_m"] == "5.0"
    walked_to = [(point.name, point.time.timestamp()) for point in waypoints(tmp_path)]
    assert walked_to == [("11 person/ranger", START + 5), ("31 person", START + 104)]
    assert len(by_gdal(tmp_path / "alerts.kml")) == 3


@pytest.mark.parametrize(
    ("leave_out", "words"),
    [
        ("compressed", "3 of the 3 alerts have no picture of their frame"),
        ("/camera/fix", "no path and no searched area"),
        (("compressed", "camera_info"), "no path and no searched area"),
        ("detections", "does not tell which frames were searched"),
        ("configuration", "--model"),
    ],
)
def test_a_bag_that_lacks_a_topic_gives_the_rest_and_says_so(recording, tmp_path, leave_out, words):
    bag = copied(recording, tmp_path / "bag", leave_out)
    figures = report(bag, tmp_path, "--mount-pitch", 0, "--pose-topic", "/camera/pose")
    assert words in " ".join(figures["notes"])
    assert words in (tmp_path / "report.html").read_text()
    assert len(places(tmp_path)["gpx"]) == 3
    assert bool(figures.get("searched_m2")) == (leave_out == "compressed")


def test_a_cut_bag_gives_a_report_and_an_error(recording, tmp_path):
    content = next(recording.glob("*.mcap")).read_bytes()
    (tmp_path / "cut.mcap").write_bytes(content[: len(content) // 2])
    with pytest.raises(UserError, match="cut short"):
        report(tmp_path / "cut.mcap", tmp_path)
    assert [row["alert"] for row in rows(tmp_path)] == ["3", "11"]
    page = (tmp_path / "report.html").read_text()
    assert "Left out: cut.mcap is cut short" in page
    assert str(tmp_path) not in page


@pytest.mark.parametrize(
    ("flown", "words"),
    [
        ({"alert_on": ""}, "not set up as a search"),
        ({"alert_classes": "vehicle"}, "not set up as a search"),
        ({"tracking": False}, "Tracking was off"),
        ({"min_score": 0.6}, "min_score was raised"),
        ({"terrain": "/drone/hills.tif"}, "--terrain"),
    ],
)
def test_settings_that_make_the_searched_area_mislead_are_named(tmp_path, flown, words):
    [note] = report(record(tmp_path / "bag", lanes(0, length=20), parameters=flown), tmp_path)[
        "notes"
    ]
    assert words in note


def test_a_frozen_camera_and_a_search_that_was_turned_off_in_flight_are_named(recording, tmp_path):
    bag, topic = Bag(recording), "/uav_detector/configuration"
    later = {"node": "classifier_node", "parameters": {"alert_on": ""}}
    with BagWriter(tmp_path / "bag") as writer:
        for name, time, decode in bag.records(bag.topics):
            writer.write(name, time, decode())
            if time == (START + 5) * 10**9:
                writer.write(topic, time, to_note(writer.types, later))
        status, array = (
            writer.types[f"diagnostic_msgs/msg/Diagnostic{n}"] for n in ("Status", "Array")
        )
        said = [
            status(2, "/uav_detector/detector_node", "the camera repeats one picture", "", []),
            status(1, "/uav_detector/classifier_node", "only a warning", "", []),
            status(2, "/mavros", "not ours", "", []),
        ]
        for _ in range(4):
            writer.write("/diagnostics", time, array(header(writer.types, time, ""), said))
    changed, frozen = report(tmp_path / "bag", tmp_path)["notes"]
    assert changed.startswith("alert_on was changed in flight")
    assert ("about 4 s" in frozen, "repeats one picture" in frozen) == (True, True)


def test_what_0_4_0_wrote_gives_a_report(tmp_path):
    old = unpack("0.4.0", tmp_path)
    features = json.loads((old / "found/alerts.geojson").read_text())["features"]
    with video_writer(old / "found/annotated.mp4", 5) as add:
        for index in range(12):
            add(np.full((90, 160, 3), 20 * index, np.uint8))
    figures = report(old / "found", tmp_path / "of-folder")
    assert "earlier release" in figures["notes"][0]
    assert not (tmp_path / "of-folder/searched.geojson").exists()
    expected = [feature["geometry"]["coordinates"][::-1] for feature in features]
    assert np.allclose(places(tmp_path / "of-folder")["kml"], expected, rtol=0, atol=1e-7)
    read = read_folder(old / "found")
    shown = [round(read.overviews[alert.number].load().mean() / 20) for alert in read.alerts]
    assert shown == [feature["properties"]["frame"] for feature in features]
    assert report(old / "results", tmp_path / "of-results")["alerts"] == len(features) > 0
    assert report(old / "recording", tmp_path / "of-recording")["alerts"] > 0
    with pytest.raises(UserError, match=r"no recorded detections.*uav-detector detect"):
        report(old / "flight", tmp_path / "of-camera")


def test_a_report_replaces_only_a_report_and_only_when_told(recording, results, tmp_path):
    out, folder = tmp_path / "out", results({})
    out.mkdir()
    (out / "alerts.csv").write_text("mine")
    with pytest.raises(UserError, match="in the way"):
        report(folder, out, "--overwrite")
    (out / "alerts.csv").rename(out / "mine.csv")
    report(recording, out)
    with pytest.raises(UserError, match="--overwrite"):
        report(folder, out)
    with pytest.raises(UserError, match="would overwrite"):
        report(recording, out, "--overwrite", "--area", out / "gaps.geojson")
    with pytest.raises(UserError, match="not a uav_detector report"):
        call("evaluate", recording, "--recorded", "-o", out / "report.html")
    report(folder, out, "--overwrite")
    left = {"mine.csv", "report.html", "alerts.csv", "alerts.gpx", "alerts.kml"}
    assert {path.name for path in out.iterdir()} == left


def test_a_folder_whose_footprints_were_lost_says_so(results, tmp_path):
    folder = results({})
    write_summary(folder, read_summary(folder)._replace(unplaced=0.0))
    (folder / "footprints.jsonl").touch()
    assert "footprints.jsonl is missing or empty" in report(folder, tmp_path)["notes"][0]


def test_no_picture_from_outside_the_folder_gets_into_a_report(results, tmp_path):
    cv2.imwrite(str(tmp_path / "private.jpg"), np.zeros((8, 8, 3), np.uint8))
    names = ("../private.jpg", str(tmp_path / "private.jpg"), "link.jpg", "own.jpg")
    folder = results(*({"picture": name} for name in names))
    (folder / "link.jpg").symlink_to(tmp_path / "private.jpg")
    shutil.copy(tmp_path / "private.jpg", folder / "own.jpg")
    assert list(read_folder(folder).close_ups) == [4]


def test_bad_input_is_refused_in_words_and_writes_nothing(results, tmp_path, monkeypatch):
    def refused(words, source, *options):
        with pytest.raises(UserError, match=words):
            report(source, tmp_path / "out", *options)
        assert not (tmp_path / "out").exists()

    refused("neither a bag nor a folder of results", tmp_path)
    refused("after 1 alert.*not a longitude", results({}, {"place": (95, 0)}))
    refused("two alerts of one number", results({}, {"track": 1}))
    folder = results({}, {})
    refused("give --terrain to `detect`", folder, "--terrain", "hills.tif")
    refused("map_tiles", folder, "--map-tiles", "https://a;b/{z}/{x}/{y}.png")
    refused("is no review", folder, "--review", folder / "alerts.geojson")
    (tmp_path / "other.json").write_text('{"report": "1234", "marks": {}}')
    refused("review of other alerts", folder, "--review", tmp_path / "other.json")
    (folder / "footprints.jsonl").write_text('\n{"seconds": 1')
    refused("line 2 is no footprint", folder)
    monkeypatch.setattr(flight, "MOST_ALERTS", 1)
    refused("limit", folder)


def test_of_two_reviews_the_later_mark_holds(results, tmp_path):
    folder, options = results({}, {}, {}), []
    reviews = {
        "utf-16": {"1": ("11:00", "false"), "2": ("09:00", "confirmed"), "3": ("09:00", "false")},
        "utf-8-sig": {"1": ("10:00", "confirmed"), "3": ("10:00", "")},
    }
    for encoding, made in reviews.items():
        marks = {n: {"at": f"2027-01-15T{at}Z", "review": word} for n, (at, word) in made.items()}
        saved = {"report": identity(read_folder(folder).alerts), "marks": marks}
        (tmp_path / encoding).write_text(json.dumps(saved), encoding)
        options += ["--review", tmp_path / encoding]
    report(folder, tmp_path, *options)
    assert [row["review"] for row in rows(tmp_path)] == ["false", "confirmed", ""]
    assert [point.type for point in waypoints(tmp_path)] == ["confirmed", "new"]


@given(st.sampled_from(["track", "label", "score", "frame", "stamp", "box", "error_m", ""]), JSON)
def test_any_feature_is_shown_or_refused(key, value):
    usual = {"track": 1, "label": "a", "score": 1, "frame": 0, "stamp": 0, "box": [0, 0, 1, 1]}
    point = {"coordinates": [8, 47] if key else value}
    with suppress(ValueError):
        entry = flight.Entry.of({"properties": {**usual, key: value}, "geometry": point})
        assert json.dumps([entry, entry.time, entry.grid, entry.place_time], allow_nan=False)


@given(st.sampled_from(["seconds", "latitude", "longitude", "height", "mesh"]), JSON)
def test_any_footprint_is_usable_or_refused(key, value):
    usual = {"seconds": 0, "latitude": 0, "longitude": 0, "height": 1, "mesh": [[[0] * 3] * 2] * 2}
    with suppress(ValueError):
        footprint = parse_footprint(json.dumps({**usual, key: value}))
        assert footprint.mesh.ndim == 3
        assert np.isfinite(footprint[1:4]).all()


@given(JSON | st.dictionaries(st.just("1"), st.fixed_dictionaries({"at": JSON, "review": JSON})))
def test_any_review_is_usable_or_refused(marks):
    with suppress(UserError):
        read = parse_review(json.dumps({"report": "a", "marks": marks}), "a", "review.json")
        assert {mark.review for mark in read.values()} <= {"confirmed", "false", ""}
