"""Time everything that users call, on a small input and on one ten times as large.

`python benchmarks/interfaces.py TRAIN [PATTERN]`. TRAIN is a data set in VisDrone's format, and
PATTERN keeps to the rows that it matches. Each call is a new process, start-up included, with
`adcsp-nano`, so that the network hides little. `soak.py` times the nodes.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import cv2
from common import PROGRAM

from uav_detector.core.shipped import MODEL_VARIABLE
from uav_detector.io.media.panning import panned
from uav_detector.io.media.pictures import read_picture

SMALL, LARGE = 1, 10
PICTURES, FRAMES, SECONDS, STEPS = 4, 10, 2, 2  # of the small input
API = "from uav_detector import *; p = Pipeline.load(); [p(f) for f in open_source('{n}.mp4')]"
TRAINING = "--init adcsp-nano --crop 192 --pairs 4 --simulated-share 0 --steps {steps}"
# A child's peak of memory starts at its parent's, so the parent is this small one.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{seconds:.1f} | {used.ru_utime + used.ru_stime:.1f} | {used.ru_maxrss * 1.024e-3:.0f}")
"""
# In order, as some read what others write. A row without {n} has only one size.
ROWS = {
    "`--help`": "--help",
    "`Pipeline.load`": "-c 'from uav_detector import Pipeline; Pipeline.load()'",
    "`doctor`, engine and gallery": "doctor --only engine --only gallery",
    "`gallery show`": "gallery show",
    f"`Pipeline` on {FRAMES} frames of 1080p video": f'-c "{API}"',
    f"`detect`, {FRAMES} frames of 1080p video": "detect {n}.mp4 -o video{n}",
    f"`detect`, {PICTURES} pictures": "detect set{n}/images -o pictures{n}",
    f"`benchmark`, {FRAMES} frames": "benchmark {n}.mp4 --frames {frames}",
    f"`extract`, {FRAMES} frames": "extract {n}.mp4 -o extracted{n}",
    f"`simulate`, {SECONDS} s at 5 Hz": "simulate -o bag{n} --duration {seconds} --rate 5",
    "`detect`, that bag": "detect bag{n} -o flight{n} --alert-on vehicle",
    "`report`, of that": "report flight{n} -o report{n}",
    f"`evaluate`, {PICTURES} pictures": "evaluate set{n} -o {n}.html",
    f"`gallery build`, {PICTURES} pictures": "gallery build set{n} -o {n}.gallery",
    "`gallery carry`, that one": "gallery carry --gallery {n}.gallery --embedder network -o c{n}",
    f"`engine calibrate`, {PICTURES} pictures": "engine calibrate set{n}/images -o {n}.onnx",
    f"`train`, {STEPS} steps": f"train set{{n}} -o run{{n}} {TRAINING}",
    "`export`": "export run1 -o exported.onnx",
}


def _write_inputs(dataset: Path, folder: Path, size: int) -> None:
    pictures = sorted((dataset / "images").iterdir())
    pictures = pictures[:: len(pictures) // (PICTURES * size)][: PICTURES * size]
    for picture in pictures:
        for path in (picture, dataset / "annotations" / f"{picture.stem}.txt"):
            (target := folder / f"set{size}" / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)
    codec, picture_wh = cv2.VideoWriter.fourcc(*"mp4v"), (1920, 1080)
    video = cv2.VideoWriter(str(folder / f"{size}.mp4"), codec, 30, picture_wh)
    for frame in islice(panned(cv2.resize(read_picture(pictures[0]), picture_wh)), FRAMES * size):
        video.write(frame)
    video.release()


def _run(line: str, size: int, folder: Path) -> str:
    """Return the seconds by the wall clock and of CPU time, and the peak of memory."""
    counts = {"frames": FRAMES * size, "seconds": SECONDS * size, "steps": STEPS * size}
    words = shlex.split(line.format(n=size, **counts))
    program = sys.executable if words[0] == "-c" else PROGRAM
    result = subprocess.run(
        [sys.executable, "-c", METER, program, *words],
        cwd=folder, env={**os.environ, MODEL_VARIABLE: "adcsp-nano"},
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    if result.returncode:
        sys.exit(f"{line} failed: {result.stderr[-2000:]}")
    return result.stdout.strip()


def main(dataset: str, pattern: str = "") -> None:
    """Print the table."""
    print("| | Seconds | CPU seconds | MB | Ten times the input: seconds | CPU seconds | MB |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        for size in (SMALL, LARGE):
            _write_inputs(Path(dataset), Path(name), size)
        for row, line in ROWS.items():
            if re.search(pattern, row):
                small = _run(line, SMALL, Path(name))
                large = _run(line, LARGE, Path(name)) if "{n}" in line else "| |"
                print(f"| {row} | {small} | {large} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
