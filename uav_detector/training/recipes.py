"""Recipes: training settings in a YAML file."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import fields
from typing import Any

from uav_detector.errors import UserError
from uav_detector.shipped import named_file
from uav_detector.storage import read_yaml
from uav_detector.training.settings import TrainingSettings


def read_recipe(given: str) -> dict[str, Any]:
    """Return the settings in a file, or in the shipped recipe of that name."""
    path = named_file(given, "config/recipes", ".yaml")
    kinds = {field.name: type(field.default) for field in fields(TrainingSettings)}
    recipe = {}
    for key, value in read_yaml(path).items():
        name = str(key).replace("-", "_")
        if name not in kinds:
            raise UserError(f"{path} sets {key}, which is no setting; see `uav-detector train -h`")
        recipe[name] = value
        if kinds[name] is float and isinstance(value, str):
            with suppress(ValueError):  # to YAML 1.1, 1e-3 is text
                recipe[name] = float(value)
    try:
        TrainingSettings(**recipe)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return recipe
