"""`uav-detector key` and `uav-detector send`."""

from __future__ import annotations

import click

from uav_detector.core.errors import UserError
from uav_detector.messages.topics import NAMESPACE


@click.command()
@click.argument("given", metavar="[KEY]", required=False)
def key(given: str | None) -> None:
    """On the drone, print the operator's key. On the laptop, store the KEY that it printed."""
    from uav_detector.messages.signing import key_path, own_key, write_key

    if given is None:
        click.echo(own_key())
    else:
        write_key(given.strip().lower())
        click.echo(f"Wrote {key_path()}")


@click.command(context_settings={"ignore_unknown_options": True})  # such as a negative value
@click.argument("words", nargs=-1, required=True)
@click.option("--namespace", default=NAMESPACE, show_default=True, help="The drone's.")
def send(words: tuple[str, ...], namespace: str) -> None:
    """Send the drone a signed command, such as `ack 12` or `set min_score 0.4`."""
    from uav_detector.ros.operator.sender import send_once

    reply = send_once(" ".join(" ".join(words).splitlines()), namespace)
    if reply.startswith("refused: "):
        raise UserError(reply)
    click.echo(reply)
