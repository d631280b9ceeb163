"""`uav-detector train`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from uav_detector.cli.options import EXISTING, FOLDER, progress, settings_options
from uav_detector.training.settings import TrainingSettings

_LOG_INTERVAL = 20  # steps


@click.command()
@click.argument("dataset", type=EXISTING)
@click.option("-o", "--output", type=FOLDER, required=True, help="The run's folder.")
@click.option(
    "--mask", multiple=True, metavar="SUBCLASS", help="Teach nothing about these objects."
)
@settings_options("settings", TrainingSettings)
def train(dataset: Path, output: Path, mask: tuple[str, ...], settings: TrainingSettings) -> None:
    """Train on a VisDrone folder or a COCO JSON file. The same command again resumes."""
    from uav_detector.data.labelled import labels_in, resolve_labels
    from uav_detector.data.sources import read_dataset
    from uav_detector.training.trainer import Trainer

    frames = read_dataset(dataset)
    trainer = Trainer(frames, settings, output, resolve_labels(mask, labels_in(frames)))
    output.mkdir(parents=True, exist_ok=True)
    with (output / "losses.jsonl").open("a", buffering=1) as log:
        for losses in progress(trainer.run(), "Training", settings.steps - trainer.step):
            if trainer.step % _LOG_INTERVAL == 0:
                print(json.dumps({"step": trainer.step, **losses}), file=log)
    click.echo(f"Trained {trainer.step} steps. Next: uav-detector export {output} -o MODEL.onnx")
