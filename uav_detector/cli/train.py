"""`uav-detector train`."""

from __future__ import annotations

from pathlib import Path

import click

from uav_detector.cli.options import EXISTING, FOLDER, progress, settings_options, typed
from uav_detector.training.settings import MachineSettings, TrainingSettings

_LENGTHS = ("steps", "epochs", "minutes")  # one on the command line replaces the recipe's

mask_option = click.option(
    "--mask", multiple=True, metavar="SUBCLASS", help="Teach nothing about these objects."
)


@click.command()
@click.argument("datasets", type=EXISTING, nargs=-1, required=True)
@click.option("-o", "--output", type=FOLDER, required=True, help="The run's folder.")
@click.option("--recipe", help="A YAML file of the options below, or a shipped one by name.")
@mask_option
@settings_options("options", TrainingSettings)
@settings_options("resources", MachineSettings)
def train(
    datasets: tuple[Path, ...],
    output: Path,
    recipe: str | None,
    mask: tuple[str, ...],
    options: TrainingSettings,
    resources: MachineSettings,
) -> None:
    """Train on data sets, or on a YAML file that mixes some. Run it again to resume.

    A data set is a VisDrone folder, a COCO JSON file or a YOLO YAML file. With --teacher it may
    also be a video, a bag or a folder of pictures.
    """
    from uav_detector.training.checkpoint import stored_settings
    from uav_detector.training.machine import open_machine
    from uav_detector.training.mix import masked, read_sets
    from uav_detector.training.recipes import read_recipe
    from uav_detector.training.teacher import taught
    from uav_detector.training.trainer import Trainer

    given = typed(options)
    written = read_recipe(recipe) if recipe else {}
    if given.keys() & set(_LENGTHS):
        written = {name: value for name, value in written.items() if name not in _LENGTHS}
    settings = TrainingSettings(**{**stored_settings(output), **written, **given})
    sets = read_sets(datasets)
    with open_machine(resources) as machine:
        if settings.teacher:
            sets = taught(sets, settings.teacher, settings.long_side, output / "teacher")
        trainer = Trainer(masked(sets, mask), settings, machine, output)
        steps = trainer.run()
        if machine.rank == 0:
            steps = progress(steps, "Training", trainer.steps and trainer.steps - trainer.step)
        for _ in steps:
            pass
    if machine.rank == 0:
        click.echo(
            f"Trained {trainer.step} steps. Next: uav-detector export {output} -o MODEL.onnx"
        )
