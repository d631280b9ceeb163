import json

import numpy as np
import pytest
from report_speed import record
from support.reports import lanes

from uav_detector.io.exports.survey import Summary, write_summary


@pytest.fixture(scope="package")
def recording(view, tmp_path_factory):
    """Two lanes with a strip between them, and the alerts 3, 11 and 31. Do not change it."""
    return record(tmp_path_factory.mktemp("recording") / "bag", lanes(0, 80), view, (2, 10, 30))


@pytest.fixture
def results(tmp_path):
    """Return a function that writes a folder as `detect` does, with alerts of these properties."""

    def write(*alerts, name="flight.mp4"):
        features = []
        for number, given in enumerate(alerts, 1):
            usual = {"track": number, "label": "person", "score": 0.5, "frame": 7, "stamp": 61.25}
            place = given.get("place", (-31.25, -64.75))
            properties = {**usual, "box": [1, 2, 3, 4], "error_m": 2.5, **given}
            point = place and {"type": "Point", "coordinates": np.flip(place).tolist()}
            features.append({"type": "Feature", "geometry": point, "properties": properties})
        folder = tmp_path / "results"
        write_summary(folder, Summary(name, "own", None, {}, 9, 70.0, 1.0, []))
        (folder / "alerts.geojson").write_text(json.dumps({"features": features}))
        return folder

    return write
