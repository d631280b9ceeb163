"""Our tiling beside SAHI's, on 4K mosaics of four 1080p pictures, in four passes each, in turn.

`python benchmarks/tiling_peer.py PEER_PYTHON VAL WEIGHTS`. PEER_PYTHON has `sahi` as well as what
`speed_peer.py` needs, and WEIGHTS is the `last.pt` that `yolo_peer.py` trained. Each mosaic is
rolled, so that objects lie on the tiles' seams.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import crowded_1080p, default_pipeline, peer_detections, running_peer

from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.labels import class_of
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.evaluation.detection import average_precision
from uav_detector.evaluation.scored import scored_frame

SIZE, ROLL, MIN_SCORE = (3840, 2160), (960, 540), 0.05
PEER = f"""
import shutil
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from ultralytics import YOLO
path = YOLO(shutil.copy(sys.argv[1], ".")).export(format="onnx", imgsz=(704, 1216))
model = AutoDetectionModel.from_pretrained(
    "ultralytics", model_path=path, confidence_threshold={MIN_SCORE}, image_size=(704, 1216)
)
def answer(image):
    found = get_sliced_prediction(
        image[..., ::-1], model, 1180, 2030, 0.16, 0.1, perform_standard_pred=False, verbose=0
    ).object_prediction_list
    return [[*map(float, (*one.bbox.to_xyxy(), one.score.value)), one.category.id] for one in found]
"""


def _mosaics(pictures: list[LabelledFrame]) -> Iterator[LabelledFrame]:
    corners = np.add([(0, 0), (1920, 0), (0, 1080), (1920, 1080)], ROLL)

    def placed(parts: list[np.ndarray]) -> np.ndarray:
        xywh = np.vstack([part + np.append(at, (0, 0)) for part, at in zip(parts, corners)])
        return np.hstack([xywh[:, :2] % SIZE, xywh[:, 2:]])

    for four in zip(*(pictures[first::4] for first in range(4))):
        a, b, c, d = (frame.load() for frame in four)
        image = np.roll(np.vstack([np.hstack([a, b]), np.hstack([c, d])]), ROLL, (1, 0))
        xywh, ignored = placed([f.boxes for f in four]), placed([f.ignored for f in four])
        yield LabelledFrame("", image.view, xywh, np.hstack([f.labels for f in four]), ignored)


def main(python: str, dataset: str, weights: str) -> None:
    """Print each one's median time and class AP50."""
    ours = default_pipeline(ModelSettings(), DetectorSettings(MIN_SCORE, tiles=2))
    classes, results = sorted(ours.detector.engine.info.classes), defaultdict(list)
    with running_peer(python, PEER, str(Path(weights).resolve())) as peer:
        for mosaic in _mosaics(crowded_1080p(dataset, 0)):
            taken, _, rows = peer(mosaic.load())
            results["SAHI"].append((taken, mosaic, peer_detections(SIZE, rows, classes)))
            found = ours(mosaic.load()).detections
            results["ours"].append((ours.detector.stopwatch.lap()["total"], mosaic, found))
    for name, own in results.items():
        scored = [scored_frame(mosaic, found) for _, mosaic, found in own]
        ap50 = average_precision(scored, [one.found.labels for one in scored], class_of)["ap50"]
        print(
            f"{name}: {np.median([row[0] for row in own]):.0f} ms, AP50 {ap50}, {len(own)} mosaics"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
