"""Teach the default model a new class, as docs/tutorial.md does, with the simulator as labeller.

`python benchmarks/fine_tuning.py TRAIN VAL FOLDER`. It takes 15 minutes to train.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from common import command

from uav_detector.io.media.frame_names import origin
from uav_detector.io.sources import open_labelled, open_source


def correct(labels: Path, bag: Path) -> None:
    """Replace a COCO file's pre-labels by the bag's truth."""
    stamps = (frame.stamp for frame in open_source(bag).frames)
    truths = dict(zip(stamps, open_labelled(bag, None, "")()))
    images, rows = json.loads(labels.read_text())["images"], []
    for image in images:
        truth = truths[(origin(image["file_name"]) or (None, None))[1]]
        names = [*truth.labels.tolist(), *["ignored"] * len(truth.ignored)]
        for name, box in zip(names, [*truth.boxes.tolist(), *truth.ignored.tolist()]):
            rows.append({"image_id": image["id"], "category_id": name, "bbox": box})
    categories = [{"id": name, "name": name} for name in {row["category_id"] for row in rows}]
    labels.write_text(json.dumps({"images": images, "annotations": rows, "categories": categories}))


def main(train: str, val: str, where: str) -> None:
    """Print the new model's AP50 by class, on another flight and on real pictures."""
    folder = Path(where)
    learnt, other, model, gallery = (folder / n for n in ("learnt", "other", "m.onnx", "gallery"))
    labels = folder / "frames/annotations/instances_train.json"
    command("simulate", "-o", learnt, "--seed", 1, "--duration", 200, "--rate", 1, "--aircraft")
    command("simulate", "-o", other, "--seed", 2, "--duration", 120, "--rate", 0.5, "--aircraft")
    print(command("extract", learnt, "-o", folder / "frames"))
    correct(labels, learnt)
    print(command("train", labels, train, "--recipe", "fine-tune", "-o", folder / "run"))
    command("export", folder / "run", "-o", model)
    command("engine", "calibrate", folder / "frames/images/train", "--model", model)
    command("gallery", "add", labels, "--model", model, "-o", gallery)
    for source in (other, val):
        scores = command("evaluate", source, "--model", model, "--gallery", gallery, "--json")
        print(source, json.loads(scores)["class"])


if __name__ == "__main__":
    main(*sys.argv[1:])
