"""The two-level label grammar: `class/sub-class`."""

from __future__ import annotations

UNKNOWN = "unknown"


def class_of(label: str) -> str:
    """Return `vehicle` for `vehicle/van`, `vehicle/unknown` and `vehicle`."""
    return label.partition("/")[0]


def subclass_of(label: str) -> str:
    """Return `van` for `vehicle/van`, and an empty string for `vehicle`."""
    return label.partition("/")[2]


def is_unknown(label: str) -> bool:
    """Tell whether a label reports an unknown class or sub-class."""
    name = subclass_of(label) or label
    stem, _, number = name.rpartition("-")
    return name == UNKNOWN or (stem == UNKNOWN and number.isdigit())
