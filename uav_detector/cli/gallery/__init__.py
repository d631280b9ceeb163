"""`uav-detector gallery`."""

import click

from uav_detector.cli.gallery.add import add
from uav_detector.cli.gallery.build import build
from uav_detector.cli.gallery.carry import carry
from uav_detector.cli.gallery.remove import remove
from uav_detector.cli.gallery.show import show

gallery = click.Group("gallery", [build, add, remove, carry, show], help="Manage what is known.")
