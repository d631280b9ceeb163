"""What a user can set in recognition."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.settings import Settings, setting


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """From objects to labels."""

    gallery: str = setting("", "The gallery file; empty for the shipped one.")
