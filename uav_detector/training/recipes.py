"""Recipes: training settings in a YAML file."""

from __future__ import annotations

from typing import Any

from uav_detector.core.settings import from_mapping
from uav_detector.core.shipped import named_file
from uav_detector.core.storage import read_yaml
from uav_detector.training.settings import TrainingSettings


def read_recipe(given: str) -> dict[str, Any]:
    """Return the settings in a file, or in the shipped recipe of that name."""
    path = named_file(given, "config/recipes", ".yaml")
    return from_mapping(TrainingSettings, read_yaml(path), path)
