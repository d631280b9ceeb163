"""Ground errors of alerts on simulated hills, with their elevation file and without it.

python benchmarks/terrain.py [--model NAME] [--slope 0.2] [--seconds 60] [SEED ...]
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from uav_detector import Pipeline, open_source
from uav_detector.cli.simulate import ELEVATION, render_bag
from uav_detector.core import boxes
from uav_detector.io.bags.reader import Bag
from uav_detector.io.bags.truth import TRUTH_TOPIC
from uav_detector.messages.detection_array import from_detection_array
from uav_detector.simulation.settings import FlightSettings


def alert_errors(bag: Path, **parameters: object) -> dict[str, list[tuple[float, float]]]:
    """Return each alert's true and stated error as it is raised, by the kind of ground."""
    every = {"alert_on": "person,vehicle", **parameters}
    errors: dict[str, list[tuple[float, float]]] = {"file": [], "flat": []}
    with Pipeline.load(terrain=bag / ELEVATION, **every) as file, Pipeline.load(**every) as flat:
        for frame, message in zip(open_source(bag), Bag(bag).messages(TRUTH_TOPIC)):
            truth, image = from_detection_array(message), frame.load()
            objects = file.find(image, moving=True)
            for kind, pipeline in (("file", file), ("flat", flat)):
                pipeline.take_inputs(frame)
                for alert in pipeline.analyse(objects, image, frame.stamp).alerts:
                    overlaps = boxes.iou(truth.boxes, np.array(alert.box))
                    if overlaps.max(initial=0) > 0.25 and truth.positions is not None:
                        off = truth.positions[overlaps.argmax()] - (alert.position or np.inf)
                        errors[kind].append((float(np.hypot(*off[:2])), alert.error_m or 0))
    return errors


def summary(errors: list[tuple[float, float]]) -> dict[str, float]:
    """Return the medians, and the share of alerts whose stated error covers the true one."""
    true, stated = np.transpose(errors)
    return {
        "alerts": len(errors),
        "median_m": round(float(np.median(true)), 2),
        "stated_median_m": round(float(np.median(stated)), 2),
        "covered": round(float(np.mean(true <= stated)), 3),
    }


def main() -> None:
    """Print the figures of all the flights together."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[21, 22, 23, 24])
    parser.add_argument("--model", default="adcsp-nano")
    parser.add_argument("--slope", type=float, default=0.2)
    parser.add_argument("--seconds", type=float, default=60.0)
    given, flights = parser.parse_args(), []
    for seed in given.seeds:
        with tempfile.TemporaryDirectory() as folder:
            flight = FlightSettings(seed, given.seconds, rate=3.0, hills=given.slope)
            render_bag(Path(folder, "bag"), flight)
            flights.append(alert_errors(Path(folder, "bag"), model=given.model))
    print(json.dumps({k: summary([e for f in flights for e in f[k]]) for k in flights[0]}))


if __name__ == "__main__":
    main()
