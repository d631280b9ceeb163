"""What `replay.launch.py` plays a bag with: the reader of `detect`, and so every split of it."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from uav_detector.core.clock import SECOND
from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.messages import px4

if TYPE_CHECKING:
    from uav_detector.io.bags.reader import Bag

_log = logging.getLogger(__name__)


def open_bag(given: str) -> Bag:
    """Return the ROS 2 bag in a folder."""
    path = Path(given).expanduser()
    if not (given and path.is_dir()):
        raise UserError(f"bag is {given!r}; give the folder of a ROS 2 bag")
    try:
        from uav_detector.io.bags.reader import Bag
    except ModuleNotFoundError as error:
        raise UserError(
            "a replay needs Python 3.10 or later, and `pip install rosbags mcap zstandard`"
        ) from error
    return Bag(path)


def _records(bag: Bag, kinds: dict[str, str], loop: bool) -> Iterator[tuple[str, int, bytes]]:
    from uav_detector.io.bags.types import BagTypes

    store = BagTypes().store
    while True:
        for record in bag.records(kinds):
            try:
                message = record.decode()
            except BadFrameError as error:
                _log.warning("Skipped a message: %s", error)
                continue
            if bag.types[record.topic] == px4.TYPES["gimbal"]:  # as `px4_node` does
                message.header.stamp.sec, message.header.stamp.nanosec = divmod(record.time, SECOND)
            yield (
                record.topic,
                record.time,
                bytes(store.serialize_cdr(message, kinds[record.topic])),
            )
        if not loop:
            return


@click.command()
@click.argument("folder")
@click.argument("topics", nargs=-1, required=True)
@click.option("--rate", default=1.0, help="How fast to play.")
@click.option("--loop", is_flag=True, help="Start again at the end.")
def play(folder: str, topics: tuple[str, ...], rate: float, loop: bool) -> None:
    """Publish these topics of a bag."""
    from uav_detector.ros.player import publish

    try:
        bag = open_bag(folder)
        kinds = {name: px4.STANDARD.get(bag.types[name], bag.types[name]) for name in topics}
        with suppress(KeyboardInterrupt):
            publish(kinds, _records(bag, kinds, loop), rate)
    except UserError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    play()
