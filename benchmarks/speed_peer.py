"""Our whole pipeline beside Ultralytics' YOLO26n and s, all on ONNX Runtime at 1216x704, in turn.

`python benchmarks/speed_peer.py PEER_PYTHON VAL`. PEER_PYTHON has `ultralytics`, `onnx`, `onnxslim`
and `onnxruntime`. The frames are the 1080p ones with 100 objects or more, each panned so that
tracks form. The peers have their initial weights; with no NMS, finding nothing is only faster.
"""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from itertools import islice
from timeit import repeat

import numpy as np
from common import crowded_1080p, default_pipeline, running_peer

from uav_detector.core.clock import SECOND
from uav_detector.core.timing import percentiles
from uav_detector.detection.nms import suppress
from uav_detector.detection.settings import DetectorSettings, NmsSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.io.media.panning import panned

EACH, WARM_UP = 12, 2  # frames of a picture, and those of them that are not counted
PEER = """
from ultralytics import YOLO
model = YOLO(YOLO(sys.argv[1]).export(format="onnx", imgsz=(704, 1216)), task="detect")
answer = lambda image: len(model.predict(image, imgsz=(704, 1216), verbose=False))
"""


def _nms_growth(image: np.ndarray) -> float:
    """Return how many times as long NMS takes on the best 3,000 candidates as on the best 300."""
    found = default_pipeline(ModelSettings(), DetectorSettings(0.001)).detector(image)
    best = (found.take(np.argsort(-found.scores)[:count]) for count in (300, 3000))
    few, many = (min(repeat(partial(suppress, one, NmsSettings()), number=5)) for one in best)
    return many / few


def main(python: str, dataset: str) -> None:
    """Print each one's medians."""
    pictures = [frame.load() for frame in crowded_1080p(dataset)]
    ours = {
        f"{model}, {'INT8' if int8 else 'FP32'}": default_pipeline(
            ModelSettings(model, "onnxruntime", int8), DetectorSettings()
        )
        for model in ("convnext-slim", "adcsp-nano")
        for int8 in (True, False)
    }
    laps = defaultdict(list)
    footage = (image for picture in pictures for image in islice(panned(picture), EACH))
    with ExitStack() as stack:
        peers = {
            size: stack.enter_context(running_peer(python, PEER, f"yolo26{size}.yaml"))
            for size in "ns"
        }
        for index, image in enumerate(footage):
            taken = {
                f"YOLO26{size}, FP32": dict(zip(("total", "cpu"), peer(image)))
                for size, peer in peers.items()
            }
            for name, pipeline in ours.items():
                start = time.process_time()
                pipeline.process(image, index * SECOND // 30)
                cpu = 1000 * (time.process_time() - start)
                taken[name] = {**pipeline.detector.stopwatch.lap(), "cpu": cpu}
            for name, lap in taken.items() if index % EACH >= WARM_UP else ():
                laps[name].append(lap)
    print(f"{len(pictures)} pictures")
    for name, own in laps.items():
        print(name, percentiles(own, 50), "95%:", percentiles(own, 95)["total_ms"])
    growth = np.median([_nms_growth(picture) for picture in pictures])
    print(f"NMS on 3,000 candidates takes {growth:.1f} times as long as on 300")


if __name__ == "__main__":
    main(*sys.argv[1:])
