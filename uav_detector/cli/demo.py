"""`uav-detector demo`."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import Any

import click

from uav_detector.cli.gallery.build import build
from uav_detector.cli.options import FOLDER, progress, report
from uav_detector.cli.simulate import render_bag
from uav_detector.errors import UserError
from uav_detector.perception.labels import is_unknown
from uav_detector.simulation.settings import FlightSettings

_ENROLMENT = FlightSettings(seed=1, duration=120.0, rate=0.5, strangers=False)
_FLIGHT_SEED = 2


@click.command()
@click.option("-o", "--output", type=FOLDER, required=True, help="A new folder for the results.")
@click.option("--duration", default=20.0, show_default=True, help="Seconds of flight.")
@click.pass_context
def demo(context: click.Context, output: Path, duration: float) -> None:
    """Enrol a simulated fleet, then fly another flight through the three nodes over DDS."""
    flight = FlightSettings(seed=_FLIGHT_SEED, duration=duration)
    if output.exists() and any(output.iterdir()):
        raise UserError(f"{output} is not empty; choose a new folder")
    render_bag(output / "enrolment", _ENROLMENT)
    context.invoke(build, source=output / "enrolment", output=output / "fleet.gallery")
    render_bag(output / "flight", flight)
    _play(output, flight)
    summary = _review(output, flight)
    (output / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    report(summary, as_json=False)
    click.echo(f"Watch {output / 'annotated.mp4'}; the nodes' output is in {output / 'recording'}")


def _play(output: Path, flight: FlightSettings) -> None:
    from uav_detector.data.bag_reader import Bag
    from uav_detector.data.bag_writer import BagWriter
    from uav_detector.messages.common import header, stamp_of
    from uav_detector.messages.detection_array import DETECTION_ARRAY
    from uav_detector.messages.images import IMAGE, decode_image, to_image
    from uav_detector.ros.launching import DETECTIONS_TOPIC
    from uav_detector.ros.lockstep import running_nodes
    from uav_detector.ros.types import TYPES
    from uav_detector.simulation.bag import IMAGE_TOPIC

    parameters = {"gallery": str((output / "fleet.gallery").resolve())}
    with running_nodes(output / "nodes.log", parameters) as nodes, BagWriter(
        output / "recording"
    ) as bag:
        nodes.connect(IMAGE)
        for stored in progress(
            Bag(output / "flight").messages(IMAGE_TOPIC), "Flying", flight.frames
        ):
            stamp = stamp_of(stored)
            image = to_image(
                TYPES, header(TYPES, stamp, stored.header.frame_id), decode_image(stored)
            )
            bag.write_serialised(DETECTIONS_TOPIC, DETECTION_ARRAY, stamp, nodes.process(image)[1])


def _review(output: Path, flight: FlightSettings) -> dict[str, Any]:
    """Draw the recorded detections on the flight, and count what each true object was called."""
    from uav_detector.data.bag_reader import Bag
    from uav_detector.data.video import video_writer
    from uav_detector.drawing.annotate import annotate
    from uav_detector.messages.detection_array import from_detection_array
    from uav_detector.perception.pairing import pair
    from uav_detector.ros.launching import DETECTIONS_TOPIC
    from uav_detector.simulation.bodies import STRANGERS

    verdicts: dict[str, Counter[str]] = {}
    recorded = Bag(output / "recording").messages(DETECTIONS_TOPIC)
    frames = 0
    with video_writer(output / "annotated.mp4", flight.rate) as add:
        for truth, message in zip(Bag(output / "flight").labelled_frames(None), recorded):
            found = from_detection_array(message)
            add(annotate(truth.load(), found.boxes, found.labels))
            for label, row in zip(
                truth.labels.tolist(), pair(truth.boxes, found.boxes, found.scores)
            ):
                verdict = str(found.labels[row]) if row >= 0 else "missed"
                unnumbered = verdict.partition("-")[0] if is_unknown(verdict) else verdict
                verdicts.setdefault(label, Counter())[unnumbered] += 1
            frames += 1
    called = {label: dict(verdicts[label].most_common()) for label in sorted(verdicts)}
    return {
        "simulated_frames": frames,
        "enrolled_were_called": {k: v for k, v in called.items() if k not in STRANGERS},
        "strangers_were_called": {k: v for k, v in called.items() if k in STRANGERS},
    }
