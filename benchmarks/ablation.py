"""What each published idea gives: short, equal runs of mmpw-nano, each with one idea taken out.

`python benchmarks/ablation.py TRAIN VAL FOLDER [NAME...]`. Run it again to resume; runs with
different names may go side by side. The second seed shows how large a difference is chance.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from common import command

COMMON = ["--arch", "mmpw-nano", "--steps", "2000", "--pairs", "4", "--crop", "192"]
COMMON += ["--simulated-share", "0", "--positives", "four", "--edge-noise", "0.2"]
RUNS = {
    "everything": [],
    "iou-assignment": ["--assignment", "iou"],
    "iou-loss": ["--box-loss", "iou"],
    "no-context": ["--arch", "mmpw-nano-local"],
    "one-positive": ["--positives", "one"],
    "no-background-replacement": ["--background-replacement", "0"],
    "no-edge-noise": ["--edge-noise", "0"],
    "second-seed": ["--seed", "1"],
}


def _model(run: Path) -> tuple[object, ...]:
    return "--model", run / "model.onnx", "--embedder", "network"


def _score(run: Path, val: str, nms: str) -> None:
    result = run / f"{nms}-nms.json"
    if not result.exists():
        files = (*_model(run), "--gallery", run / "gallery")
        result.write_text(command("evaluate", val, *files, "--nms", nms, "--json"))
    scores = json.loads(result.read_text())["class"]
    tiny = scores["ap50_by_size"]["under_20_px"]
    print(f"{run.name}, {nms} NMS: AP50 {scores['ap50']}, AP {scores['ap']}, under 20 px {tiny}")


def main(train: str, val: str, folder: str, *names: str) -> None:
    """Train what is not yet trained, and print each run's class scores."""
    for name in names or RUNS:
        run = Path(folder, name)
        if not (run / "gallery").exists():
            command("train", train, "-o", run, *COMMON, *RUNS[name])
            command("export", run, "-o", run / "model.onnx", "--overwrite")
            command("gallery", "build", train, "-o", run / "gallery", *_model(run))
        for nms in ("mmpw", "iou") if name == "everything" else ("mmpw",):
            _score(run, val, nms)


if __name__ == "__main__":
    main(*sys.argv[1:])
