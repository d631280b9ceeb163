"""How one labelled object fares in real footage.

`python benchmarks/one_object.py RESULTS BOXES`: the folder from `uav-detector detect`, and a file
with the object's `x,y,w,h` on a line for each frame.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import numpy as np

from uav_detector.perception import boxes


def main(results: str, labels: str) -> None:
    """Print how often it is found, how often its id changes, and the alerts of the whole clip."""
    lines = Path(results, "detections.jsonl").read_text().splitlines()
    frames = [json.loads(line)["detections"] for line in lines]
    for least in (0.5, 0.25):
        tracks = []
        for found, truth in zip(frames, np.loadtxt(labels, delimiter=",")):
            overlap = boxes.iou(np.reshape([one["box"] for one in found], (-1, 4)), truth)
            if overlap.max(initial=0) >= least:
                tracks.append(found[overlap.argmax()]["track"])
        ids = [track for track in tracks if track]
        switches = sum(a != b for a, b in zip(ids, ids[1:]))
        print(
            f"IoU {least}: found in {len(tracks)} of {len(frames)} frames, {switches} id switches"
        )
    print("alerts:", [one["label"] for found in frames for one in found if one["alert"]])


if __name__ == "__main__":
    main(*sys.argv[1:])
