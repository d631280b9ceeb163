"""`uav-detector demo`."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from uav_detector.alerting.settings import AlertSettings
from uav_detector.alerting.store import REMEMBERED
from uav_detector.cli.gallery.build import build
from uav_detector.cli.options import FOLDER, progress, report
from uav_detector.cli.report import report as mission_report
from uav_detector.cli.simulate import render_bag
from uav_detector.core.errors import UserError
from uav_detector.core.labels import is_unknown
from uav_detector.simulation.settings import FlightSettings

_ALTITUDE = 40.0  # metres, from which a person is large enough
_ENROLMENT = FlightSettings(seed=1, duration=120.0, rate=0.5, altitude=_ALTITUDE, strangers=False)
# The lanes are further apart than the camera sees, so that the report has a gap to show.
_FLIGHT = FlightSettings(seed=2, duration=45.0, rate=5.0, altitude=_ALTITUDE, lane_spacing=90.0)
_THERE_AND_BACK = 30.0  # seconds that leave time for a second lane
_ALERTS = AlertSettings(alert_on="person")


@click.command()
@click.option("-o", "--output", type=FOLDER, required=True, help="A new folder for the results.")
@click.option("--duration", default=_FLIGHT.duration, show_default=True, help="Seconds of flight.")
@click.pass_context
def demo(context: click.Context, output: Path, duration: float) -> None:
    """Enrol a simulated fleet, search another flight with the three nodes, and report on it."""
    flight = replace(_FLIGHT, duration=duration, lanes=1 + (duration >= _THERE_AND_BACK))
    if output.exists() and any(output.iterdir()):
        raise UserError(f"{output} is not empty; choose a new folder")
    render_bag(output / "enrolment", _ENROLMENT)
    context.invoke(build, source=output / "enrolment", output=output / "fleet.gallery")
    render_bag(output / "flight", flight)
    _play(output, flight)
    summary = _review(output, flight)
    (output / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    report({key: summary[key] for key in ("alerts", "alert_counts", "ground_error_m")}, False)
    arguments = ["--title", "A simulated search", "-o", str(output), "--", f"{output}/recording"]
    mission_report.main(arguments, standalone_mode=False)
    right = sum(line.endswith("(right)") for line in summary["alerts"])
    click.echo(f"See also annotated.mp4, evaluation.html and summary.json in {output}")
    click.echo(
        f"{right} of the {len(summary['alerts'])} alerts were right. "
        f"Open the report: {(output / 'report.html').resolve().as_uri()}"
    )


def _play(output: Path, flight: FlightSettings) -> None:
    from uav_detector.io.bags.reader import Bag
    from uav_detector.io.bags.writer import BagWriter
    from uav_detector.messages import topics
    from uav_detector.messages.detection_array import DETECTION_ARRAY
    from uav_detector.messages.images import COMPRESSED_IMAGE
    from uav_detector.messages.navigation import INPUTS
    from uav_detector.messages.notes import NOTE
    from uav_detector.ros.harness import running_nodes
    from uav_detector.ros.stage_node import kept
    from uav_detector.simulation.bag import IMAGE_TOPIC

    source, ours = Bag(output / "flight"), f"/{topics.NAMESPACE}/"
    parameters = {
        "gallery": str((output / "fleet.gallery").resolve()),
        "alert_on": _ALERTS.alert_on,
        "ground_slope": 0.0,  # the simulated ground is level
    }
    kinds = {
        topics.ALERTS: DETECTION_ARRAY,
        topics.ALERT_IMAGE: COMPRESSED_IMAGE,
        topics.ALERT_FIX: INPUTS["fix"],
        topics.CONFIGURATION: NOTE,
    }
    with running_nodes(output / "nodes.log", parameters) as nodes, BagWriter(
        output / "recording"
    ) as bag:
        heard = {
            name: nodes.listen(kind, name, kept(REMEMBERED), raw=True)
            for name, kind in kinds.items()
        }
        nodes.connect(COMPRESSED_IMAGE)
        inputs = {f"/camera/{n}": nodes.talk(INPUTS[n], n) for n in ("camera_info", "pose", "fix")}
        stamp = 0
        for record in progress(source.records(source.topics), "Flying", 5 * flight.frames):
            stamp, msgtype = record.time, source.topics[record.topic].msgtype
            data = bytes(bag.types.store.serialize_cdr(record.decode(), msgtype))
            bag.write_serialised(record.topic, msgtype, stamp, data)
            if record.topic == IMAGE_TOPIC:
                found = nodes.process(data)[1]
                bag.write_serialised(ours + topics.DETECTIONS, DETECTION_ARRAY, stamp, found)
            elif record.topic in inputs:
                inputs[record.topic].publish(data)
        nodes.prove()  # by which time the last alert and its close-up have come
        for name, messages in heard.items():
            for data in messages:
                bag.write_serialised(ours + name, kinds[name], stamp, data)


def _review(output: Path, flight: FlightSettings) -> dict[str, Any]:
    """Draw the recorded detections on the flight, and score them and the alerts."""
    import numpy as np

    from uav_detector.core.pairing import pair
    from uav_detector.evaluation.assessment import Assessment, Run
    from uav_detector.evaluation.report import write_report
    from uav_detector.evaluation.steps import recorded_steps
    from uav_detector.io.bags.reader import Bag
    from uav_detector.io.bags.truth import Truths, labelled_frames
    from uav_detector.io.media.video import video_writer
    from uav_detector.simulation.bodies import FLEET, UNKNOWNS
    from uav_detector.visualization.annotate import annotate

    outcomes: dict[str, Counter[str]] = {}
    alerted: set[int] = set()
    recording = Bag(output / "recording")
    scores = Assessment(FLEET, _ALERTS, 0)
    steps = recorded_steps(recording, Truths.of(recording))
    with video_writer(output / "annotated.mp4", flight.rate) as add:
        for truth, step in zip(labelled_frames(Bag(output / "flight"), None), steps):
            found, image = step.found(), truth.load()
            scores.add(step._replace(image=image))
            raised = () if step.alerts is None or step.alerts.ids is None else step.alerts.ids
            alerted.update(map(int, raised))
            marked = np.isin(found.tracks, list(alerted))
            add(annotate(image, found.boxes, found.labels, found.tracks, marked))
            for label, row in zip(
                truth.labels.tolist(), pair(truth.boxes, found.boxes, found.scores)
            ):
                outcome = str(found.labels[row]) if row >= 0 else "missed"
                unnumbered = outcome.partition("-")[0] if is_unknown(outcome) else outcome
                outcomes.setdefault(label, Counter())[unnumbered] += 1
    figures = scores.figures()
    write_report(
        output / "evaluation.html",
        "A simulated flight",
        [Run("As recorded", scores, figures, None)],
    )
    called = {label: dict(outcomes[label].most_common()) for label in sorted(outcomes)}
    return {
        "simulated_frames": figures["flight"]["frames"],
        "enrolled_were_called": {k: v for k, v in called.items() if k not in UNKNOWNS},
        "strangers_were_called": {k: v for k, v in called.items() if k in UNKNOWNS},
        **{key: figures[key] for key in ("idf1", "ground_error_m", "alert_counts")},
        "alerts": [f"{a.rank:.1f} s, track {a.caption} ({a.outcome})" for a in scores.alerts],
    }
