"""`uav-detector export`."""

from __future__ import annotations

from pathlib import Path

import click

from uav_detector.cli.options import EXISTING, FILE, overwrite_option
from uav_detector.core.errors import UserError


@click.command()
@click.argument("run", type=EXISTING)
@click.option("-o", "--output", type=FILE, required=True, help="The ONNX file to write.")
@click.option("--half", is_flag=True, help="Store the weights in FP16, which halves the file.")
@overwrite_option
def export(run: Path, output: Path, half: bool, overwrite: bool) -> None:
    """Write a training run's folder or checkpoint as a model file."""
    from uav_detector.core.storage import guard_output
    from uav_detector.networks.export import export as export_network
    from uav_detector.training.checkpoint import BACKGROUND, Checkpoint

    if output.suffix.lower() != ".onnx":
        raise UserError(f"{output} is no name for a model; end it in .onnx")
    guard_output(output, "model", overwrite)
    checkpoint = Checkpoint.load(run)
    info = export_network(
        checkpoint.averaged_network(), checkpoint.states[BACKGROUND]["embeddings"], output, half
    )
    click.echo(
        f"Wrote {output}: {info.architecture} after {checkpoint.step} steps "
        f"({checkpoint.done:.0%} of the run), embedder {info.fingerprint}"
    )
