"""What a run leaves for people to look at: its losses, their curves, and a sheet of its crops."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from uav_detector.core.storage import replacing
from uav_detector.io.media.pictures import write_picture
from uav_detector.training.crops import Crop
from uav_detector.visualization.annotate import annotate

_INTERVAL = 20  # steps that a line of the log averages
_COLUMNS, _TILE = 4, 320


class Journal:
    """Goes on from `step`: what a killed run logged past its checkpoint is dropped."""

    def __init__(self, folder: Path, step: int) -> None:
        self._folder, self._log = folder, folder / "losses.jsonl"
        self._lines: list[dict[str, float]] = []
        self._recent: dict[str, list[float]] = defaultdict(list)
        for text in self._log.read_bytes().splitlines() if self._log.exists() else ():
            with suppress(ValueError):  # a line that a kill cut short
                if (line := json.loads(text))["step"] <= step:
                    self._lines.append(line)
        with replacing(self._log) as scratch:
            scratch.write_text("".join(f"{json.dumps(line)}\n" for line in self._lines))

    def record(self, step: int, losses: Mapping[str, float]) -> None:
        """Take one step's loss terms."""
        for name, value in losses.items():
            self._recent[name].append(value)
        if step % _INTERVAL == 0:
            means = {name: round(float(np.mean(v)), 4) for name, v in self._recent.items()}
            self._lines.append({"step": step, **means})
            self._recent.clear()
            with self._log.open("a") as log:
                print(json.dumps(self._lines[-1]), file=log)

    def draw_curves(self) -> None:
        """Write `curves.png`, once there is a line to draw."""
        names = list(dict.fromkeys(key for line in self._lines for key in line if key != "step"))
        if not names:
            return
        figure = Figure((2.6 * len(names), 2.8), layout="tight")
        steps = [line["step"] for line in self._lines]
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names):
            axes.plot(steps, [line.get(name, np.nan) for line in self._lines], linewidth=1)
            axes.set(title=name, xlabel="step")
        with replacing(self._folder / "curves.png") as scratch:
            figure.savefig(scratch)

    def draw_samples(self, crops: Sequence[Crop], labels: Sequence[str]) -> None:
        """Write `samples.png`: crops as the network gets them, with ignored regions crossed out."""
        tiles = [_tile(crop, np.array(labels)) for crop in crops]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
        rows = [np.hstack(tiles[at : at + _COLUMNS]) for at in range(0, len(tiles), _COLUMNS)]
        write_picture(self._folder / "samples.png", np.vstack(rows))


def _tile(crop: Crop, labels: np.ndarray) -> np.ndarray:
    zoom = max(1.0, _TILE / len(crop.image))
    image = cv2.resize(crop.image, None, fx=zoom, fy=zoom)
    for x, y, w, h in np.rint(crop.ignored * zoom).astype(int).tolist():
        cross = np.array([[x, y], [x + w, y + h], [x + w, y], [x, y + h]])
        cv2.polylines(image, [cross], True, (255, 0, 255))
    return np.pad(annotate(image, crop.boxes * zoom, labels[crop.labels]), ((2, 2), (2, 2), (0, 0)))
