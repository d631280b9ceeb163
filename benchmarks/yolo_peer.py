"""Train Ultralytics' YOLO11n from scratch on our images at our scale, and score it our way.

`python benchmarks/yolo_peer.py PEER_PYTHON TRAIN VAL FOLDER [HOURS]`. PEER_PYTHON is that of an
environment of its own, with `ultralytics` in it. Its schedule is fitted to the hours given.

Like our crops, its tiles keep the pixels of frames scaled to 1216 px. It learns the three classes
directly, which is what is scored. It has no ignored regions, so those are painted grey.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import yaml
from common import peer_detections, peer_environment

from uav_detector.core import boxes, frames
from uav_detector.core.labelled import LabelledFrame, is_held_out, labels_in
from uav_detector.core.labels import class_of
from uav_detector.evaluation.detection import average_precision
from uav_detector.evaluation.scored import scored_frame
from uav_detector.io.sources import read_dataset

LONG_SIDE, TILE = 1216, 320
PEER = """
import json, os, sys, torch
from ultralytics import YOLO
from ultralytics.engine import trainer

folder, hours, tile, long_side = sys.argv[1], float(sys.argv[2]), *map(int, sys.argv[3:])
model = YOLO("yolo11n.yaml")
# It would leave a core idle, where our training takes all that it may.
model.add_callback("on_train_start", lambda _: torch.set_num_threads(len(os.sched_getaffinity(0))))
# Like ours, it gets bfloat16 and channels-last tensors where the CPU is faster with them.
if torch.cpu.get_capabilities().get("avx512_bf16"):
    trainer.autocast = lambda *_, **__: torch.autocast("cpu", torch.bfloat16)
model.add_callback("on_train_start", lambda run: run.model.to(memory_format=torch.channels_last))
model.train(
    data=f"{folder}/data.yaml", project=folder, name="run", exist_ok=True, time=hours, imgsz=tile,
    batch=16, nbs=16, optimizer="AdamW", lr0=0.003, warmup_epochs=1, warmup_bias_lr=0, scale=0.3,
    close_mosaic=2, pretrained=False, cache="ram", val=False, plots=False, amp=False, patience=0,
)
results = YOLO(f"{folder}/run/weights/last.pt").predict(
    f"{folder}/scored", imgsz=long_side, conf=0.01, iou=0.5, max_det=500, stream=True, verbose=False
)
with open(f"{folder}/found.json", "w") as file:
    json.dump([result.boxes.data.tolist() for result in results], file)
"""


def _write(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image, [cv2.IMWRITE_JPEG_QUALITY, 98])


def _write_tiles(frame: LabelledFrame, name: str, classes: list[str], folder: Path) -> None:
    image = frame.load()
    image, factors = frames.rescale(image, frames.fit_scale(frames.size_of(image), LONG_SIDE))
    for x, y, w, h in np.rint(frame.ignored * factors).astype(int).clip(0):
        image[y : y + h, x : x + w] = frames.PADDING
    lefts, tops = (
        np.linspace(0, n - TILE, -(-n // TILE)).astype(int) for n in frames.size_of(image)
    )
    for index, (x, y) in enumerate((x, y) for y in tops for x in lefts):
        whole = frame.boxes * factors - (x, y, 0, 0)
        cut = boxes.clip(whole, (TILE, TILE))
        kept = np.flatnonzero(boxes.areas(cut) >= 0.45 * boxes.areas(whole))
        if len(kept) or index % 8 == 0:  # as in our crops, a little bare ground
            _write(folder / "images" / f"{name}_{index}.jpg", image[y : y + TILE, x : x + TILE])
            shares = np.hstack([boxes.centres(cut), cut[:, 2:]]) / TILE
            lines = (
                " ".join(map(str, [classes.index(class_of(frame.labels[row])), *shares[row]]))
                for row in kept
            )
            (folder / "labels").mkdir(exist_ok=True)
            (folder / "labels" / f"{name}_{index}.txt").write_text("\n".join(lines))


def main(python: str, train: str, val: str, where: str, hours: str = "2") -> None:
    """Print the peer's class scores."""
    folder, scored = Path(where).resolve(), read_dataset(Path(val), "val")
    taught = [frame for frame in read_dataset(Path(train), "train") if not is_held_out(frame.clip)]
    classes = sorted({class_of(label) for label in labels_in(taught)})
    for index, frame in enumerate(taught):
        _write_tiles(frame, str(index), classes, folder / "train")
    _write_tiles(taught[0], "0", classes, folder / "unused")  # it insists on a validation set
    for index, frame in enumerate(scored):
        _write(folder / "scored" / f"{index:06}.jpg", frame.load())
    data = {"path": str(folder), "train": "train/images", "val": "unused/images", "names": classes}
    (folder / "data.yaml").write_text(yaml.safe_dump(data))

    command = [python, "-c", PEER, str(folder), hours, str(TILE), str(LONG_SIDE)]
    subprocess.run(command, env=peer_environment(folder), cwd=folder, stdout=sys.stderr, check=True)
    results = [
        scored_frame(frame, peer_detections(frames.size_of(frame.load()), rows, classes))
        for frame, rows in zip(scored, json.loads((folder / "found.json").read_text()))
    ]
    print(average_precision(results, [frame.found.labels for frame in results], class_of))


if __name__ == "__main__":
    main(*sys.argv[1:])
