"""The files beside the page, as GDAL, gpxpy and Python's `csv` read them."""

import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from support.reports import by_gdal, places, report, rows, waypoints

from uav_detector.report import exports
from uav_detector.report.flight import Entry, clock_time

ENTRY = Entry(1, "person", 0.5, 3, 1.0, (1, 2, 3, 4), (-31.25, -64.75), 1.0, 2.0)


def test_each_file_has_the_places_and_only_the_table_has_an_alert_without_one(results, tmp_path):
    figures = report(results({}, {"place": None}, {"place": (0.0, 179.9999999)}), tmp_path)
    assert list(places(tmp_path).values()) == [[(-31.25, -64.75), (0.0, 179.9999999)]] * 3
    first, second, _ = rows(tmp_path)
    assert (first["error_m"], first["time"], first["frame"]) == ("2.5", "0:01:01.2", "7")
    assert (second["alert"], second["latitude"], second["error_m"]) == ("2", "", "")
    assert "1 of the 3 alerts have no latitude" in figures["notes"][1]


def test_a_label_is_read_back_as_it_was_written(results, tmp_path):
    label = 'vehicle/<b>Müller & "Söhne"]]>'
    report(results({"label": label}), tmp_path)
    assert list(by_gdal(tmp_path / "alerts.kml")) == [f"1 {label}"]
    assert waypoints(tmp_path)[0].name == f"1 {label}"
    assert rows(tmp_path)[0]["label"] == label
    balloon = ElementTree.parse(tmp_path / "alerts.kml").findtext(".//{*}description")
    assert "&lt;b&gt;Müller" in balloon


@given(st.text(st.characters() | st.sampled_from("=+-@\t\r\n \0\ud800<&\"',"), max_size=12))
def test_any_text_leaves_the_files_whole_and_is_no_formula(text):
    alerts = [ENTRY._replace(label=text, name=text, frame=text)]
    for content in (exports.alerts_kml(text, alerts), exports.alerts_gpx(text, alerts)):
        assert len(ElementTree.fromstring(content).findall(".//{*}name")) in (1, 2)
    [row] = csv.DictReader(io.StringIO(exports.alerts_csv(alerts).decode("utf-8-sig"), newline=""))
    assert float(row["longitude"]) == -64.75
    for column in ("label", "name", "frame"):
        assert not row[column].lstrip().startswith(("=", "+", "-", "@"))


@given(st.floats(-79, 55), st.integers(1, 60), st.floats(-2.9, 2.9))
def test_mgrs_agrees_with_projs_utm(latitude, zone, offset):
    longitude = 6 * zone - 183 + offset
    code = (32600 if latitude >= 0 else 32700) + zone
    utm = Transformer.from_crs(4326, code).transform(latitude, longitude)
    start, square, *digits = ENTRY._replace(place=(latitude, longitude)).grid.split()
    assert (int(start[:-1]), len(square)) == (zone, 2)
    if abs(latitude) > 1e-4:
        assert start[-1] == "CDEFGHJKLMNPQRSTUVWX"[int(latitude // 8) + 10] or latitude % 8 < 1e-4
        assert np.abs((np.array(digits, int) - utm + 5e4) % 1e5 - 5e4).max() < 1.01


def test_mgrs_has_a_zone_for_the_poles():
    assert ENTRY._replace(place=(90.0, 0.0)).grid == "Z AH 00000 00000"


@pytest.mark.parametrize(
    ("stamp", "shown"),
    [(59.97, "0:01:00.0"), (3723.4, "1:02:03.4"), (1_800_000_000.5, "2027-01-15 08:00:00 UTC")],
)
def test_a_stamp_is_a_date_or_a_time_into_the_footage(stamp, shown):
    assert clock_time(stamp) == shown
