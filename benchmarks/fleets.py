"""Enrol vehicles by track, and look for them again. A part of `scoreboard.py --alerts`."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from common import command, zoomed

from uav_detector import Pipeline, open_source
from uav_detector.core import boxes, frames
from uav_detector.core.detections import Detections
from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.pairing import pair
from uav_detector.io.media.video import video_writer
from uav_detector.simulation.bodies import FLEET, UNKNOWNS
from uav_detector.simulation.camera import Camera, attitude
from uav_detector.simulation.render import render
from uav_detector.simulation.world import World

RATE, FRAMES = 5, 20
HALVES = np.split(np.geomspace(1, 1.6, 2 * FRAMES), 2)
Clip = Iterable["tuple[np.ndarray, np.ndarray, np.ndarray]"]  # true boxes, their names, a picture


def _play(clip: Clip, video: Path, **parameters: str) -> Iterator[tuple[np.ndarray, Detections]]:
    """Write and run a clip, and yield each frame's found objects under their true names."""
    truths = []
    with video_writer(video, RATE) as add:
        for xywh, names, image in clip:
            truths.append((xywh, names))
            add(image)
    with Pipeline.load(**parameters) as pipeline:
        for (xywh, names), frame in zip(truths, open_source(video)):
            found = pipeline(frame).detections
            rows = pair(xywh, found.boxes, found.scores)
            yield names[rows >= 0], found.take(rows[rows >= 0])


def _score(passes: Sequence[tuple[Clip, Clip]], model: str) -> dict[str, float]:
    """Each pair of clips names its vehicle `own`, and those that differ from it `other`."""
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        gallery, video = Path(folder, "fleet.gallery"), Path(folder, "pass.mp4")
        for number, (first, _) in enumerate(passes):
            video = video.with_name(f"{number}.mp4")
            played = _play(first, video, model=model)
            seen = Counter(t for names, found in played for t in found.tracks[names == "own"] if t)
            own = ("--track", seen.most_common(1)[0][0], "--label", f"vehicle/ours-{number}")
            target = ("--gallery" if number else "-o", gallery)
            command("gallery", "add", video, *own, *target, "--model", model)
        for number, (_, later) in enumerate(passes):
            for names, found in _play(
                later, video.with_name("later.mp4"), model=model, gallery=str(gallery)
            ):
                ours, others = (found.labels[names == name] for name in ("own", "other"))
                counts.update(seen=len(ours), named=int((ours == f"vehicle/ours-{number}").sum()))
                counts.update(others=len(others), taken=sum("/ours-" in name for name in others))
    return {
        "named": round(100 * counts["named"] / counts["seen"], 1),
        "taken": round(100 * counts["taken"] / counts["others"], 1),
    }


def zoomed_stills(pictures: Sequence[LabelledFrame], model: str) -> dict[str, float]:
    """Enrol five cars, each from the first half of a clip that zooms into a real picture.

    Each is the one nearest to the middle that is detected at a score of 0.5.
    """
    pipeline = Pipeline.load(model=model, min_score=0.5)

    def cars(still: LabelledFrame) -> np.ndarray:
        return np.flatnonzero((still.labels == "vehicle/car") & (boxes.sizes(still.boxes) >= 30))

    def clip(still: LabelledFrame, zooms: np.ndarray) -> Clip:
        found = pipeline(still.load()).detections
        rows = cars(still)[pair(still.boxes[cars(still)], found.boxes, found.scores) >= 0]
        away = boxes.centres(still.boxes[rows]) / frames.size_of(still.load()) - 0.5
        names = np.where(np.char.startswith(still.labels, "vehicle/"), "other", "")
        names[rows[np.linalg.norm(away, axis=1).argmin()]] = "own"
        return ((xywh, names, image) for xywh, image in zoomed(still, np.full(2, 0.5), zooms))

    # One picture of a clip, or an enrolled car might be another picture's other.
    busy = list({still.clip: still for still in pictures if len(cars(still)) >= 8}.values())
    stills = [busy[n] for n in np.linspace(0, len(busy) - 1, 5).astype(int)]
    return _score([(clip(still, HALVES[0]), clip(still, HALVES[1])) for still in stills], model)


def another_heading(seed: int, model: str) -> dict[str, float]:
    """Enrol three parked vehicles in a simulated pass, and meet each at 120° to that."""
    rng, enrolled = np.random.default_rng(seed), ("vehicle/red-car", *UNKNOWNS[:2])
    world = World(rng, 600, FLEET, UNKNOWNS)
    places = world.positions(0)
    parked = (places == world.positions(1)).all(axis=1)

    def clip(own: int, heading: float) -> Clip:
        ahead = np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading)), 0])
        for index in range(FRAMES):
            position = places[own] + ahead * (6 * index / RATE - 38) + (0, 0, 60)
            camera = Camera((1280, 720), position, attitude(heading, 24, 0))
            view = render(world, camera, index / RATE, rng)
            # Rendered vehicles of one label are twins, which nothing could tell apart.
            other = np.char.startswith(view.labels, "vehicle/") & ~np.isin(view.labels, enrolled)
            names = np.where(view.ids == own, "own", np.where(other, "other", ""))
            yield view.boxes, names, view.image

    owns = [int(np.flatnonzero(parked & (world.labels == label))[0]) for label in enrolled]
    return _score([(clip(own, 0), clip(own, 120)) for own in owns], model)
