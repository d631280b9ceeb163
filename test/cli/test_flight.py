"""`detect` and `evaluate` on footage."""

import json
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from support.builders import detections
from support.running import fails, figures, records, succeeds

from uav_detector.core import boxes, frames
from uav_detector.core.shipped import shipped_file
from uav_detector.detection.motion import CameraMotion
from uav_detector.geolocation.globe import displaced
from uav_detector.io.bags.reader import Bag
from uav_detector.io.bags.writer import BagWriter
from uav_detector.io.sources import open_source
from uav_detector.messages.detection_array import from_detection_array
from uav_detector.messages.notes import to_note
from uav_detector.recognition.gallery import Gallery
from uav_detector.simulation.bag import ORIGIN
from uav_detector.tracking.table import TrackTable
from uav_detector.tracking.tracker import Tracker


@pytest.fixture(scope="module")
def detected(flight, fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("detected")
    succeeds("detect", flight, "-o", folder, "--gallery", fleet, "--bag", folder / "bag")
    return folder


def test_alerts_are_exported_with_their_places_and_pictures(detected):
    features = json.loads((detected / "alerts.geojson").read_text())["features"]
    flagged = [d["track"] for line in records(detected) for d in line["detections"] if d["alert"]]
    assert [feature["id"] for feature in features] == flagged != []
    for feature in features:
        latitude, longitude = displaced(*ORIGIN, *feature["properties"]["position"][:2])
        assert feature["geometry"]["coordinates"] == pytest.approx([longitude, latitude], abs=1e-6)
        assert cv2.imread(str(detected / feature["properties"]["picture"])).shape == (192, 192, 3)


def test_a_fresh_run_is_scored_and_reported(flight, fleet, detected, tmp_path):
    source = shutil.copytree(flight, tmp_path / "<b>a & b")
    scores = figures("evaluate", source, "--gallery", fleet, "-o", tmp_path / "r.html")
    assert scores["alert_recall"] >= 0.5
    assert scores["idf1"] > 0.75
    assert scores["ground_error_m"] < 1.2
    assert scores["flight"]["alerts"] == len(list((detected / "alerts").iterdir()))
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;a &amp; b" in page
    assert "The largest misses" in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}


def test_recorded_results_are_reported_without_truth_or_camera(detected, flight, tmp_path):
    scores = figures("evaluate", detected / "bag", "--recorded", "-o", tmp_path / "r.html")
    assert list(scores) == ["flight"]
    assert (scores["flight"]["frames"], scores["flight"]["seconds"]) == (20, 4)
    pictures = (tmp_path / "r.html").read_text().count("data:image/jpeg")
    assert pictures == scores["flight"]["alerts"] > 0
    assert "no recorded detections" in fails("evaluate", flight, "--recorded")


def test_a_drones_pose_is_used_only_with_the_wiring_that_it_flew_with(flight, tmp_path):
    source = Bag(flight)

    def positions(name, note):
        with BagWriter(tmp_path / name) as bag:
            if note:
                bag.write("/uav_detector/configuration", 0, to_note(bag.types, note))
            for record, _ in zip(source.records(source.topics), range(5)):
                bag.write(record.topic.replace("camera/pose", "mavros/pose"), 1, record.decode())
        succeeds("detect", tmp_path / name, "-o", tmp_path, "--overwrite")
        return [d.get("position") for d in records(tmp_path)[0]["detections"]]

    assert not any(positions("bare", None))
    note = {"node": "classifier_node", "inputs": {"pose": "/mavros/pose"}}
    flown = positions("flown", {**note, "parameters": {"ground_height": 7.0}})
    assert {position[2] for position in flown} == {7}


def test_the_real_truck_keeps_one_id_at_a_third_of_the_frame_rate(real_data):
    truth = np.loadtxt(real_data / "flight/truck4.txt", delimiter=",")
    motion, tracker, tracks = CameraMotion(), Tracker(), TrackTable()
    for frame in open_source(real_data / "flight/truck4.mp4").frames:
        if frame.name % 3 == 0:
            image, found = frame.load(), detections(truth[frame.name], c=28.8)
            facts = found.frame._replace(
                sequence=frame.name // 3, motions=motion(image, frames.size_of(image))
            )
            tracker(tracks, replace(found, frame=facts), frame.stamp, 2.0)
    assert (tracks.last_id, tracks.hits.max()) == (1, 65)


def test_the_fleet_recipe_on_tracks_as_they_were_recorded(flight, tmp_path):
    source, gallery = Bag(flight), tmp_path / "ours.gallery"
    with BagWriter(tmp_path / "bag") as bag:  # the truth stands in for what flew
        for record in source.records(source.topics):
            topic = "/uav_detector/detections" if record.topic == "/truth" else record.topic
            bag.write(topic, record.time, record.decode())
    truth = from_detection_array(next(source.messages("/truth")))
    ours = truth.ids[(truth.labels == "vehicle/red-car") & (truth.scores == 1)]
    tracks = [word for track in ours for word in ("--track", track)]
    succeeds(
        "gallery", "build", tmp_path / "bag", *tracks, "--label", "vehicle/ours", "-o", gallery
    )
    assert set(Gallery.load(gallery).examples.tracks) == set(ours)

    recipe = yaml.safe_load(shipped_file("config/fleet.yaml").read_text())["/**"]["ros__parameters"]
    options = ("--gallery", gallery, "--alert-classes", recipe["alert_classes"])
    succeeds("detect", flight, "-o", tmp_path, *options)
    alerted = [
        truth.labels[boxes.iou(truth.boxes, np.array(one["box"])).argmax()]
        for truth, line in zip(
            map(from_detection_array, source.messages("/truth")), records(tmp_path)
        )
        for one in line["detections"]
        if one["alert"]
    ]
    assert any(label.startswith("person/") for label in truth.labels)
    assert len(set(alerted)) >= 3
    assert not any(label.startswith(("person/", "vehicle/red-car")) for label in alerted)
