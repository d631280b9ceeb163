"""Options and output that several commands share."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from uav_detector.core.settings import Settings

if TYPE_CHECKING:
    Command = Callable[..., Any]

T = TypeVar("T")

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an earlier output.")
topic_option = click.option("--topic", help="A bag's camera topic, where it has several.")
model_option = click.option(
    "--model", default="", help="A model file, an Ultralytics ONNX, or a shipped model's name."
)


def _frame_size(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    if not (size := re.fullmatch("([1-9][0-9]{1,3})[xX]([1-9][0-9]{1,3})", text)):
        raise click.BadParameter("give a width and a height, such as 1920x1080.")
    return int(size[1]), int(size[2])


camera_option = click.option(
    "--camera",
    default="1920x1080",
    show_default=True,
    callback=_frame_size,
    help="The width and height of the camera's frames.",
)


def settings_options(
    name: str, group: type[Settings], **defaults: Any
) -> Callable[[Command], Command]:
    """Add an option for each field of `group`; the command receives them as the argument `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collect(**arguments: Any) -> Any:
            settings = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
            return command(**arguments, **{name: settings})

        for field in reversed(fields(group)):
            flag, choices = field.name.replace("_", "-"), field.metadata["choices"]
            click.option(
                f"--{flag}/--no-{flag}" if isinstance(field.default, bool) else f"--{flag}",
                type=click.Choice(choices) if choices else type(field.default),
                default=defaults.get(field.name, field.default),
                show_default=True,
                help=field.metadata["description"],
            )(collect)
        return collect

    return decorate


def typed(settings: Settings) -> dict[str, Any]:
    """Return those of the settings that the command line gave."""
    source = click.get_current_context().get_parameter_source
    return {k: v for k, v in vars(settings).items() if source(k) != ParameterSource.DEFAULT}


def progress(items: Iterable[T], label: str, length: int | None = None) -> Iterator[T]:
    """Iterate under a progress bar on standard error."""
    with click.progressbar(items, length, label, show_pos=True, file=sys.stderr) as bar:
        yield from bar


def report(figures: Mapping[str, Any], as_json: bool) -> None:
    """Print figures on standard output."""
    if as_json:
        click.echo(json.dumps(figures))
    else:
        import yaml

        click.echo(yaml.safe_dump(dict(figures), sort_keys=False, allow_unicode=True), nl=False)
