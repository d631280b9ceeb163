"""A flight over simulated hills, from the commands."""

import json

import numpy as np
import pytest
from support.maps import HOME, rectangle, write_zone
from support.running import call
from support.tak import Listener, degrees
from terrain import alert_errors, summary

from uav_detector.core.errors import UserError


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("hills") / "bag"
    call("simulate", "-o", path, "--seed", 2, "--duration", 4, "--rate", 3, "--hills", 0.2)
    return path


def test_the_file_places_alerts_and_the_stated_error_covers_the_true_one_without_it_too(bag):
    file, flat = map(summary, alert_errors(bag, long_side=832).values())
    assert min(file["alerts"], flat["alerts"]) >= 8
    assert file["median_m"] < 1 < 3 < flat["median_m"]
    assert min(file["covered"], flat["covered"]) >= 0.9
    assert file["stated_median_m"] < 3


def test_detect_sends_tak_the_alerts_of_a_zone_at_their_last_places(bag, tmp_path):
    zone = write_zone(tmp_path / "zone.geojson", rectangle(-100, -200, 30, 200))
    options = ["--terrain", bag / "terrain.tif", "--exclude-zones", zone, "--long-side", 640]
    with Listener() as atak:
        call(
            "detect",
            bag,
            "-o",
            tmp_path / "out",
            *options,
            "--alert-on",
            "vehicle",
            "--cot-url",
            atak.url,
        )
        markers = {int(e.get("uid").split(".")[-1]): degrees(e) for e in atak.datagrams()}
    features = json.loads((tmp_path / "out/alerts.geojson").read_text())["features"]
    assert len(markers) == len(features) > 1
    for feature in features:
        np.testing.assert_allclose(
            markers[feature["id"]][::-1], feature["geometry"]["coordinates"], atol=1e-7, rtol=0
        )
        assert abs(feature["properties"]["position"][2]) > 1
    lines = (tmp_path / "out/detections.jsonl").read_text().splitlines()
    found = [d for line in lines for d in json.loads(line)["detections"]]
    east = {
        a: [HOME.place(d["latitude"], d["longitude"])[0] for d in found if d["alert"] == a]
        for a in (True, False)
    }
    assert min(east[False]) < 30 < min(east[True])


@pytest.mark.parametrize("option", ["--terrain", "--include-zones"])
def test_a_wrong_file_stops_detect_before_it_writes(bag, tmp_path, option):
    with pytest.raises(UserError, match=r"metadata\.yaml is not"):
        call("detect", bag, "-o", tmp_path / "out", option, bag / "metadata.yaml")
    assert not (tmp_path / "out").exists()
