"""The entry point. Each command imports what it needs only when it runs."""

from __future__ import annotations

import logging
import os
import sys

import click

from uav_detector import __version__
from uav_detector.cli import (
    benchmark,
    demo,
    detect,
    doctor,
    engine,
    evaluate,
    export,
    extract,
    gallery,
    operator,
    report,
    simulate,
    train,
    train_embedder,
)
from uav_detector.core.errors import UserError

_DESK = (
    "rosbags", "mcap", "zstandard", "faster_coco_eval", "PIL", "av", "matplotlib", "jinja2",
    "contourpy", "mgrs",
)  # fmt: skip
_REMEDIES = {
    "torch": "install this package with its [train] extra",
    **dict.fromkeys(
        _DESK,
        "install this package with its [desk] extra, on Python 3.10 or later",
    ),
    "rclpy": "source a ROS 2 install, or use the environment from `make setup`",
}


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def commands() -> None:
    """Find tiny objects in drone footage, and tell known sub-classes from unknown ones."""


for _command in (
    detect.detect, report.report, evaluate.evaluate, gallery.gallery,
    train.train, train_embedder.train_embedder, export.export, simulate.simulate, demo.demo,
    engine.engine, benchmark.benchmark, doctor.doctor, extract.extract,
    operator.key, operator.send,
):  # fmt: skip
    commands.add_command(_command)


def main() -> None:
    """Run a command. What the user can mend is one line, not a traceback."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("uav_detector").setLevel(logging.INFO)
    try:
        commands(sys.argv[1:] or ["--help"], "uav-detector", standalone_mode=False)
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        _fail(f"{error.format_message()} See --help.")
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        _fail(f"this needs {package}; {_REMEDIES.get(package, 'install it with pip')}")
    except OSError as error:
        _fail(f"{error}; check the path, its permissions and the free space")
    except UserError as error:
        _fail(str(error))


def _fail(message: str) -> None:
    sys.exit("Error: " + " ".join(message.splitlines()))
