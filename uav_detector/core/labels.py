"""The two-level label grammar: `class/sub-class`."""

from __future__ import annotations

import unicodedata

from uav_detector.core.errors import UserError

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


def checked_label(text: str) -> str:
    """Return a user's label in the one spelling that is stored, or refuse it."""
    # macOS spells a folder's accents in two code points, and a keyboard in one.
    parts = [part.strip() for part in unicodedata.normalize("NFC", text).split("/")]
    if len(parts) > 2 or not all(p and p.isprintable() and not is_unknown(p) for p in parts):
        raise UserError(
            f"{text!r} is no label; write CLASS/SUBCLASS or SUBCLASS, with neither named {UNKNOWN}"
        )
    return "/".join(parts)
