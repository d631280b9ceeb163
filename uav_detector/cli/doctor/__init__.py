"""`uav-detector doctor`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from uav_detector.cli.options import camera_option, json_option, report, settings_options
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.ros.settings import RecordingSettings


@click.command()
@click.option("--topic", default="/camera/image_raw", show_default=True, help="The camera.")
@camera_option
@settings_options("model", ModelSettings)
@settings_options("classifier", ClassifierSettings)
@settings_options("detector", DetectorSettings)
@settings_options("recording", RecordingSettings)
@json_option
def doctor(
    topic: str,
    camera: tuple[int, int],
    model: ModelSettings,
    classifier: ClassifierSettings,
    detector: DetectorSettings,
    recording: RecordingSettings,
    as_json: bool,
) -> None:
    """Check this machine before a flight. --camera stands in if no frame is heard."""
    from uav_detector.cli.doctor import machine, software
    from uav_detector.cli.doctor.finding import FAULT, checked

    root, heard = Path("/"), software.Camera(topic, camera)
    findings = {
        "versions": checked(software.versions),
        "dds": checked(lambda: machine.dds(root, software.middleware())),
        "camera": checked(heard.check),
        "engine": checked(lambda: software.engine(classifier, model, detector, heard.size_wh)),
        "gallery": checked(lambda: software.gallery(classifier, model)),
        "power": checked(lambda: machine.power(root)),
        "disk": checked(lambda: machine.disk(recording)),
    }
    if as_json:
        report({name: finding._asdict() for name, finding in findings.items()}, as_json)
    else:
        for name, (state, found, remedy) in findings.items():
            click.echo(f"{state:8}{name:9}{found}")
            if remedy:
                click.echo(f"{'':17}To mend: {remedy}")
    sys.exit(int(any(finding.state == FAULT for finding in findings.values())))
