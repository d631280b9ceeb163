"""Settings are declared once; CLI options and ROS parameters are made from the declaration."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

from uav_detector.core.errors import UserError


def setting(
    default: Any,
    description: str,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> Any:
    """Declare a field with its help text, and its inclusive range or its choices.

    A `live` one may be changed while a node runs.
    """
    metadata = {"description": description, "low": low, "high": high, "choices": choices}
    return field(default=default, metadata={**metadata, "live": live})


@dataclass(frozen=True)
class Settings:
    """A group of `setting` fields, checked when made."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value, kind = declared.name, getattr(self, declared.name), type(declared.default)
            if kind is float and type(value) is int:
                object.__setattr__(self, name, float(value))
            elif kind is str and type(value) is list and all(type(v) is str for v in value):
                object.__setattr__(self, name, ",".join(value))
            elif type(value) is not kind:
                raise UserError(f"{name} is {value!r}; give a value like {declared.default!r}")
            low, high, choices = (declared.metadata[key] for key in ("low", "high", "choices"))
            if low is not None and not low <= value <= high:
                raise UserError(f"{name} is {value}; give a value from {low} to {high}")
            if choices and value not in choices:
                raise UserError(f"{name} is {value!r}; choose from {', '.join(choices)}")


def from_mapping(group: type[Settings], written: Mapping[Any, Any], path: object) -> dict[str, Any]:
    """Return the settings of a group that a YAML file's mapping gives, checked."""
    kinds, values = {declared.name: type(declared.default) for declared in fields(group)}, {}
    for key, value in written.items():
        name = str(key).replace("-", "_")
        if name not in kinds:
            raise UserError(
                f"{path} sets {key}, which is no setting; choose from {', '.join(kinds)}"
            )
        values[name] = value
        if kinds[name] is float and isinstance(value, str):
            with suppress(ValueError):  # to YAML 1.1, 1e-3 is text
                values[name] = float(value)
    try:
        group(**values)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return values


def listed(text: str) -> list[str]:
    """Return the names in a setting that lists some."""
    return [name.strip() for name in text.split(",") if name.strip()]
