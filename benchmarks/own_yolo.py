"""A user's YOLO through us and through Ultralytics, and its alerts on a simulated flight.

`python benchmarks/own_yolo.py PEER_PYTHON CLASS MODEL.onnx...`. The models should find something in
rendered frames, and have the class. The flight is flown with the first.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import cast

import numpy as np
from common import command, running_peer
from speed_peer import OWN_CORES

from uav_detector import Pipeline, open_source
from uav_detector.core import frames
from uav_detector.detection.engine import YoloInfo
from uav_detector.simulation.flight import fly
from uav_detector.simulation.settings import FlightSettings

PEER = (
    OWN_CORES
    + """
from ultralytics import YOLO
model = YOLO(sys.argv[1], task="detect")
options = {"conf": 0.3, "imgsz": [int(side) for side in sys.argv[2:]], "verbose": False}
answer = lambda image: model.predict(image, **options)[0].boxes.data.tolist()
"""
)
MOST = 300  # boxes that Ultralytics keeps
FLIGHT = FlightSettings(seed=2, duration=10, rate=5)


def _pictures() -> list[np.ndarray]:
    """Return frames of the input's scale and of others, in landscape and portrait."""
    views = [view.image for _, _, view in fly(FlightSettings(seed=7, duration=40, rate=0.1))]
    others = frames.rescale(views[0], 3)[0], views[1][:, 200:733], views[2][100:555, :1001]
    return [*views, *map(np.ascontiguousarray, others)]


def _compare(python: str, model: str, pictures: list[np.ndarray]) -> None:
    gaps, counts = [0.0], np.zeros(2, int)
    with Pipeline.load(model=model, engine="onnxruntime") as pipeline:
        size = map(str, cast(YoloInfo, pipeline.detector.engine.info).input_wh[::-1])
        with running_peer(python, PEER, str(Path(model).resolve()), *size) as peer:
            for picture in pictures:
                theirs, ours = np.reshape(peer(picture)[2], (-1, 6)), pipeline.find(picture, False)
                least = theirs[:, 4].min() + 1e-4 if len(theirs) == MOST else 0
                theirs = theirs[(theirs[:, 2:4] > theirs[:, :2]).all(axis=1)]  # none outside
                low, extent = np.split(ours.boxes, 2, axis=1)
                offsets = abs(np.hstack([low, low + extent])[:, None] - theirs[:, :4]).max(axis=2)
                offsets[ours.classes[:, None] != theirs[:, 5]] = np.inf
                wanted = ours.scores > least
                gaps += offsets.min(axis=0, initial=np.inf).tolist()
                gaps += offsets[wanted].min(axis=1, initial=np.inf).tolist()
                counts += wanted.sum(), len(theirs)
    far = np.count_nonzero(np.greater(gaps, 1))
    print(
        f"{model}: {counts[0]} boxes of ours and {counts[1]} of theirs; {far} have no twin within "
        f"1 px, and the others differ by {max(gap for gap in gaps if gap <= 1):.4f} px at most"
    )


def _alerts(model: str, name: str) -> None:
    truth = np.vstack([view.positions for _, _, view in fly(FLIGHT)])
    with tempfile.TemporaryDirectory() as folder:
        options = (f"--{key}={getattr(FLIGHT, key)}" for key in ("seed", "duration", "rate"))
        command("simulate", "-o", bag := Path(folder, "bag"), *options)
        with Pipeline.load(model=model, alert_on=name) as pipeline:
            alerts = [alert for frame in open_source(bag) for alert in pipeline(frame).alerts]
    places = np.array([alert.position for alert in alerts if alert.latitude_longitude])
    errors = np.linalg.norm(places[:, None, :2] - truth[:, :2], axis=2).min(axis=1)
    print(
        f"{len(alerts)} alerts, {len(places)} located: a median of {np.median(errors):.2f} m "
        f"from where an object was, and {errors.max():.2f} m at most"
    )


def main(python: str, name: str, *models: str) -> None:
    """Print a line for each model, and one for the flight."""
    pictures = _pictures()
    for model in models:
        _compare(python, model, pictures)
    _alerts(models[0], name)


if __name__ == "__main__":
    main(*sys.argv[1:])
