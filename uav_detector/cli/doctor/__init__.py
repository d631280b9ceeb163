"""`uav-detector doctor`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from uav_detector.cli.doctor.height import LensSettings, height
from uav_detector.cli.options import camera_option, json_option, report, settings_options
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.report.settings import SearchSettings
from uav_detector.ros.settings import RecordingSettings

_CHECKS = ("versions", "dds", "camera", "engine", "gallery", "height", "power", "disk")


@click.command()
@click.option("--topic", default="/camera/image_raw", show_default=True, help="The camera.")
@camera_option
@settings_options("model", ModelSettings)
@settings_options("classifier", ClassifierSettings)
@settings_options("detector", DetectorSettings)
@settings_options("recording", RecordingSettings)
@settings_options("lens", LensSettings)
@settings_options("search", SearchSettings)
@click.option("--only", type=click.Choice(_CHECKS), multiple=True, help="Make just this check.")
@json_option
def doctor(
    topic: str,
    camera: tuple[int, int],
    model: ModelSettings,
    classifier: ClassifierSettings,
    detector: DetectorSettings,
    recording: RecordingSettings,
    lens: LensSettings,
    search: SearchSettings,
    only: tuple[str, ...],
    as_json: bool,
) -> None:
    """Check this machine before a flight. --camera stands in if no frame is heard."""
    from uav_detector.cli.doctor import machine, software
    from uav_detector.cli.doctor.finding import FAULT, checked
    from uav_detector.recognition.loading import model_for

    root, heard = Path("/"), software.Camera(topic, camera)
    checks = (
        software.versions,
        lambda: machine.dds(root, software.middleware()),
        heard.check,
        lambda: software.engine(classifier, model, detector, heard.size_wh),
        lambda: software.gallery(classifier, model),
        lambda: height(model_for(classifier, model), detector, heard.size_wh, lens, search),
        lambda: machine.power(root),
        lambda: machine.disk(recording),
    )
    findings = {n: checked(check) for n, check in zip(_CHECKS, checks) if n in (only or _CHECKS)}
    if as_json:
        report({name: finding._asdict() for name, finding in findings.items()}, as_json)
    else:
        for name, (state, found, remedy) in findings.items():
            click.echo(f"{state:8}{name:9}{found}")
            if remedy:
                click.echo(f"{'':17}To mend: {remedy}")
    sys.exit(int(any(finding.state == FAULT for finding in findings.values())))
