"""Make test/released/VERSION/files.tar.xz with that release's own code, from this clone's history.

    python tools/make_released.py VERSION...

Run it once for each release. The files are the release's own, but for two things that keep them
small: its demo flies fewer and smaller frames, and its training holds most weights at zero.
"""

from __future__ import annotations

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import torch

COMMITS = {"0.1.0": "3be61f8", "0.2.0": "f96eaef", "0.3.0": "24e0234", "0.4.0": "17d683c"}
ROOT = Path(__file__).resolve().parents[1]
_CAMERA = {"width": 512, "altitude": 45.0}
_STEPS, _STOPPED_AT = 160, 158
_LIVE_WEIGHTS = 600  # of each tensor
_UNWANTED = "pedestrian people bicycle car van truck tricycle motor"  # of the shipped ten


def old(module: str) -> Any:
    """Return a module of the release."""
    return import_module(f"uav_detector.{module}")


def run(command: str, answer: str = "") -> None:
    """Run one of its commands, and keep its figures in the file `answer`."""
    print(command, flush=True)
    with redirect_stdout(io.StringIO()) as printed, patch.object(
        sys, "argv", ["uav-detector", *command.split(), *["--json"] * bool(answer)]
    ):
        try:
            old("cli.main").main()
        except SystemExit as end:
            if end.code:
                raise
    if answer:
        Path(answer).write_text(printed.getvalue())


def fly(version: str) -> None:
    """Write the bags, the demo's gallery and journal, and labelled pictures of its fleet."""
    demo = old("cli.demo")
    small = partial(demo.FlightSettings, **_CAMERA)
    enrolment = small(seed=1, duration=30, rate=0.1, strangers=False)
    run("simulate -o flight --seed 2 --duration 1.6 --rate 5 --width 512 --altitude 45")
    with patch.multiple(demo, _ENROLMENT=enrolment, FlightSettings=partial(small, rate=5)):
        run("demo -o ../demo --duration 1.6")
    shutil.move("../demo/recording", "recording")
    shutil.move("../demo/fleet.gallery", "built.gallery")
    write_stills([view for *_, view in old("simulation.flight").fly(enrolment)])
    run("gallery build ../demo/enrolment -o bare.gallery --no-patches")
    if version >= "0.2.0":
        shutil.move("../demo/uav_detector/flights", "journals")
        run("evaluate recording --recorded", "recording.json")
        run("detect flight -o ../found --gallery built.gallery --bag results")
        Path("found").mkdir()
        for name in ("detections.jsonl", "alerts.geojson"):
            shutil.move(f"../found/{name}", "found")
    if version >= "0.3.0":
        run("extract flight -o extracted --frames 2 --gallery built.gallery")


def write_stills(views: list[Any]) -> None:
    """Write rendered views as a COCO set, which every release trains on."""
    labels = sorted({str(label) for view in views for label in view.labels})
    images, objects = [], list[dict[str, Any]]()
    Path("stills").mkdir()
    for number, view in enumerate(views):
        cv2.imwrite(f"stills/{number}.jpg", view.image, [cv2.IMWRITE_JPEG_QUALITY, 85])
        height, width = view.image.shape[:2]
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "width": width, "height": height}
        )
        for row in np.flatnonzero(view.visible >= 0.5):
            what = {"category_id": labels.index(view.labels[row]), "bbox": view.boxes[row].tolist()}
            objects.append({"id": len(objects), "image_id": number, **what})
    categories = [
        dict(zip(("id", "supercategory", "name"), (number, *label.split("/"))))
        for number, label in enumerate(labels)
    ]
    coco = {"images": images, "annotations": objects, "categories": categories}
    Path("stills/labels.json").write_text(json.dumps(coco))


def answer_alerts() -> None:
    """Fly the nodes with naming on; acknowledge the first alert and name the second."""
    flying, topics = import_module("support.flying"), old("messages.topics")
    images, kept = old("messages.images").COMPRESSED_IMAGE, old("ros.runner").kept
    note = old("messages.notes").NOTE
    shutil.copy("built.gallery", "named.gallery")
    Path("../named").mkdir()
    parameters = {"gallery": "named.gallery", "naming": True}
    with old("ros.lockstep").running_nodes(Path("../named/nodes.log"), parameters) as nodes:
        close_ups = nodes.listen(images, topics.ALERT_IMAGE, kept(100))
        replies = nodes.listen(note, topics.REPLIES, kept(10))
        nodes.connect(images)
        flying.Pilot(nodes).fly(flying.frames_of(Path("flight")))
        nodes.wait_for("two close-ups", lambda: len(close_ups) >= 2)
        first, second = (message.header.frame_id for message in close_ups[:2])
        operator = nodes.talk(note, topics.ANSWER)
        for text in (f"ack {first}", f"name {second} ours"):
            operator.publish(old("ros.types").TYPES[note](data=text))
        nodes.wait_for("the replies", lambda: len(replies) == 2)
        print(*(reply.data for reply in replies), sep="\n")
    [journal] = Path("../named/uav_detector/flights").iterdir()
    shutil.move(journal, "journals")


def train() -> None:
    """Write a run that was stopped just before its end, and its model."""
    network, trainer = old("networks.network").Network, old("training.trainer").Trainer
    build, steps = network.__init__, trainer.run

    def sparse(self: Any, *arguments: Any) -> None:
        build(self, *arguments)
        for weights in self.parameters():
            stride = weights.numel() // _LIVE_WEIGHTS // 6 * 6 + 1  # no factor of a layer's width
            dead = (torch.arange(weights.numel()) % stride > 0).reshape(weights.shape)
            weights.data.masked_fill_(dead, 0)
            weights.register_hook(partial(torch.masked_fill, mask=dead, value=0))

    def stopped(self: Any) -> Iterator[Any]:
        for losses in steps(self):
            yield losses
            if self.step == _STOPPED_AT:
                self.save()
                return

    with patch.object(network, "__init__", sparse), patch.object(trainer, "run", stopped):
        run(
            f"train stills/labels.json -o run --steps {_STEPS} --pairs 2 --crop 96 "
            "--long-side 512 --learning-rate 0.01 --simulated-share 0.02"
        )
    for picture in Path("run").glob("*.png"):
        picture.unlink()
    run("export run -o own.onnx")


def enrol(version: str) -> None:
    """Write the other galleries, and what the release makes of its own model."""
    run(f"gallery remove {_UNWANTED} -o removed.gallery")
    coco = json.loads(Path("stills/labels.json").read_text())
    largest = max(coco["annotations"], key=lambda one: min(one["bbox"][2:]))
    box = ",".join(str(round(value)) for value in largest["bbox"])
    run(
        f"gallery add stills/{largest['image_id']}.jpg --box {box} --label vehicle/our-van "
        "--gallery removed.gallery -o added.gallery"
    )
    run("gallery build stills/labels.json -o own.gallery --model own.onnx")
    run("gallery build stills/labels.json -o own-bare.gallery --model own.onnx --no-patches")
    run("detect stills -o ../own --model own.onnx --gallery own.gallery --min-score 0.01")
    shutil.move("../own/detections.jsonl", "own.jsonl")
    if version >= "0.3.0":
        run("gallery carry --gallery own.gallery -o carried.gallery")
        run("engine calibrate stills --model own.onnx -o calibrated.onnx")


def write_files(version: str) -> None:
    """Fill the working folder. The release must be first on the path."""
    if Path(old("cli").__file__).parents[2] != Path.cwd().parent / "release":
        sys.exit("Error: another uav_detector hides the release; use a virtual environment")
    fly(version)
    if version >= "0.2.0":
        answer_alerts()
    train()
    enrol(version)


def pack(folder: Path, target: Path) -> None:
    """Write a folder as an archive that names no user."""

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    target.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(target, "w:xz") as archive:
        for path in sorted(folder.iterdir(), key=lambda path: (path.suffix, path.name)):
            archive.add(path, path.name, filter=anonymous)


def make(version: str, scratch: Path) -> None:
    """Unpack a release, and run this script again under it."""
    release, files = scratch / "release", scratch / "files"
    for folder in (release, files):
        folder.mkdir()
    tree = subprocess.check_output(["git", "archive", COMMITS[version]], cwd=ROOT)
    subprocess.run(["tar", "x"], input=tree, cwd=release, check=True)
    environment = {
        **os.environ,
        **{f"XDG_{kind}_HOME": str(scratch) for kind in ("CACHE", "DATA", "STATE")},
        "PYTHONPATH": os.pathsep.join(map(str, (release, release / "test", ROOT / "tools"))),
    }
    code = f"import make_released; make_released.write_files({version!r})"
    subprocess.run([sys.executable, "-c", code], cwd=files, env=environment, check=True)
    pack(files, ROOT / "test/released" / version / "files.tar.xz")


if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[1:]) - set(COMMITS):
        sys.exit(f"Error: give one or more of {', '.join(COMMITS)}")
    for given in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            make(given, Path(temporary).resolve())
