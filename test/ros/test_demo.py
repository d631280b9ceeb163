import json

import cv2
from support.reports import area_in, places
from support.running import fails, figures, succeeds

from uav_detector.core.shipped import MODEL_VARIABLE
from uav_detector.io.bags.reader import Bag


def share(outcomes, right):
    called = [(label, name, n) for label, names in outcomes.items() for name, n in names.items()]
    return sum(n for label, name, n in called if right(label, name)) / sum(n for *_, n in called)


def test_the_demo_tells_the_fleet_from_strangers(tmp_path, monkeypatch):
    monkeypatch.delenv(MODEL_VARIABLE)
    printed = succeeds("demo", "-o", tmp_path, "--duration", 3)
    summary = json.loads((tmp_path / "summary.json").read_text())
    enrolled, strangers = (
        {label: names for label, names in summary[key].items() if label.startswith("vehicle/")}
        for key in ("enrolled_were_called", "strangers_were_called")
    )
    assert share(enrolled, lambda label, name: name == label) > 0.8
    assert share(strangers, lambda _, name: "unknown" in name) > 0.6
    assert Bag(tmp_path / "recording").topics["/uav_detector/detections"].msgcount == 15
    assert cv2.VideoCapture(str(tmp_path / "annotated.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 15
    assert summary["alert_counts"]["in_time"] >= 1
    page, count = tmp_path / "report.html", len(summary["alerts"])
    last = f"{count} of the {count} alerts were right. Open the report: {page.as_uri()}"
    assert printed.splitlines()[-1] == last
    assert len(places(tmp_path)["gpx"]) == count
    assert area_in(tmp_path / "searched.geojson").area > 1000
    assert "notes: []" in printed
    recorded = figures(
        "evaluate", tmp_path / "recording", "--recorded", "--gallery", tmp_path / "fleet.gallery",
        "--alert-on", "person",
    )  # fmt: skip
    assert recorded["alert_counts"] == summary["alert_counts"]
    assert "data:image/jpeg" in (tmp_path / "evaluation.html").read_text()
    assert "not empty" in fails("demo", "-o", tmp_path)
