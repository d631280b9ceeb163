"""`uav-detector simulate`."""

from __future__ import annotations

from pathlib import Path

import click

from uav_detector.cli.options import progress, settings_options
from uav_detector.simulation.settings import FlightSettings

ELEVATION = "terrain.tif"


@click.command()
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The new bag.")
@settings_options("settings", FlightSettings)
def simulate(output: Path, settings: FlightSettings) -> None:
    """Render a flight into a bag with images, camera info, pose, fix and exact truth."""
    render_bag(output, settings)
    click.echo(f"Wrote {settings.frames} frames to {output}")
    if settings.hills:
        click.echo(f"Its elevation file is {output / ELEVATION}; give that as --terrain")


def render_bag(path: Path, settings: FlightSettings) -> None:
    """Write the bag under a progress bar."""
    from uav_detector.simulation.bag import write_flight
    from uav_detector.simulation.elevation import write_elevation
    from uav_detector.simulation.flight import PoseNoise, fly

    write_flight(path, progress(fly(settings), "Rendering", settings.frames), PoseNoise(settings))
    if settings.hills:
        write_elevation(path / ELEVATION, settings)
