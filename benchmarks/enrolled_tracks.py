"""Enrol five vehicles by track from the first halves of clips, and look for them in the second.

`python benchmarks/enrolled_tracks.py VAL`. Each clip is a real picture, zoomed to 1.6 times over
10 s and saved as MP4. Its vehicle is the one of 25 px or more nearest to the middle. Nothing in
such a clip turns, so this is far easier than meeting a vehicle again.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import command, zoomed

from uav_detector.core import boxes, frames
from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.pairing import pair
from uav_detector.io.media.video import video_writer
from uav_detector.io.sources import read_dataset

HALVES = np.split(np.geomspace(1, 1.6, 50), 2)


def _vehicles(still: LabelledFrame, least: float) -> np.ndarray:
    large = boxes.sizes(still.boxes) >= least
    return np.flatnonzero(np.char.startswith(still.labels, "vehicle/") & large)


def _play(
    still: LabelledFrame, zooms: np.ndarray, video: Path, *options: object
) -> Iterator[dict[int, dict[str, Any]]]:
    """Write and run a clip, and yield each frame's detections by the true object."""
    truths = []
    with video_writer(video, 5) as add:
        for truth, image in zoomed(still, np.full(2, 0.5), zooms):
            truths.append(truth)
            add(image)
    command("detect", video, "-o", video.parent, "--overwrite", *options)
    for truth, line in zip(truths, (video.parent / "detections.jsonl").read_text().splitlines()):
        found = json.loads(line)["detections"]
        xywh = np.reshape([one["box"] for one in found], (-1, 4))
        rows = pair(truth, xywh, np.array([one["score"] for one in found]))
        yield {index: found[row] for index, row in enumerate(rows) if row >= 0}


def main(dataset: str) -> None:
    """Print how often each is named, and how often other vehicles are taken for one of them."""
    busy = [one for one in read_dataset(Path(dataset), "val") if len(_vehicles(one, 25)) >= 10]
    stills, chosen = busy[:: len(busy) // 5][:5], []
    with tempfile.TemporaryDirectory() as folder:
        gallery = Path(folder, "fleet.gallery")
        for number, still in enumerate(stills):
            video = Path(folder, f"{number}.mp4")
            seen = list(_play(still, HALVES[0], video))[-1]
            rows = [row for row in _vehicles(still, 25) if seen.get(row, {}).get("track")]
            away = boxes.centres(still.boxes[rows]) / frames.size_of(still.load()) - 0.5
            chosen.append(rows[np.linalg.norm(away, axis=1).argmin()])
            own = ("--track", seen[chosen[-1]]["track"], "--label", f"vehicle/ours-{number}")
            command("gallery", "add", video, *own, "--gallery" if number else "-o", gallery)
        for number, (still, row) in enumerate(zip(stills, chosen)):
            counts: Counter[str] = Counter()
            for seen in _play(still, HALVES[1], Path(folder, "later.mp4"), "--gallery", gallery):
                counts["named"] += seen.get(row, {}).get("label") == f"vehicle/ours-{number}"
                others = [seen[r]["label"] for r in _vehicles(still, 0) if r in seen and r != row]
                counts.update(others=len(others), taken=sum("/ours-" in name for name in others))
            print(still.labels[row], f"of {len(HALVES[1])} frames:", dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
