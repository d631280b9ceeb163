"""`uav-detector train-embedder`."""

from __future__ import annotations

from pathlib import Path

import click

from uav_detector.cli.options import EXISTING, FILE, progress, settings_options
from uav_detector.cli.train import mask_option
from uav_detector.core.errors import UserError
from uav_detector.training.settings import EmbedderSettings, MachineSettings

_FAINT = 0.12  # the score from which a detector's mistakes are learnt


@click.command("train-embedder")
@click.argument("datasets", type=EXISTING, nargs=-1, required=True)
@click.option("-o", "--output", type=FILE, required=True, help="A new ONNX file.")
@mask_option
@settings_options("settings", EmbedderSettings)
def train_embedder(
    datasets: tuple[Path, ...], output: Path, mask: tuple[str, ...], settings: EmbedderSettings
) -> None:
    """Train a crop embedder on data sets, or on a YAML file that mixes some."""
    from uav_detector import Pipeline
    from uav_detector.training.embedder.batches import CropBatches
    from uav_detector.training.embedder.export import export_embedder
    from uav_detector.training.embedder.pools import pools_of
    from uav_detector.training.embedder.trainer import first_network, train
    from uav_detector.training.machine import open_machine
    from uav_detector.training.mix import masked, read_sets, without_held_out

    if output.suffix.lower() != ".onnx" or output.exists():
        raise UserError(
            f"{output} is no name for a new embedder; give a new one that ends in .onnx"
        )
    sets = without_held_out(masked(read_sets(datasets), mask))
    for part in sets:
        if part.classes == frozenset():
            raise UserError(f"{part.name} has no labels; give a data set")
    network = first_network(settings)
    with Pipeline.load(model=settings.model, min_score=_FAINT) as pipeline:
        pools = pools_of(sets, settings, lambda image: pipeline.find(image, moving=False).boxes)
    batches = CropBatches(pools, settings.pairs, settings.seed)
    with open_machine(MachineSettings()) as machine:
        for _ in progress(train(network, batches, settings, machine), "Training", settings.steps):
            pass
    clips = sorted({frame.clip for part in sets for frame in part.frames})
    info = export_embedder(network, pools, clips, output)
    click.echo(f"Wrote {output}: embedder {info.fingerprint}. Use it with --embedder {output}")
