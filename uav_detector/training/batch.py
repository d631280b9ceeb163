"""Crops as the tensors that the losses take. Workers make them, so that a GPU need not wait."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uav_detector.core import boxes
from uav_detector.core.labels import class_of
from uav_detector.detection.engine import ModelInfo
from uav_detector.training.assignment import assign, background_mask
from uav_detector.training.crops import Crop
from uav_detector.training.settings import TrainingSettings

_OBJECTS_A_CROP = 32  # the largest are embedded


class Batch(NamedTuple):
    """A step's pictures and what is to be learnt from them."""

    pixels: Tensor  # (B, H, W, 3) uint8
    background: Tensor  # for each prediction, whether it is clear of ignored regions
    labelled: Tensor  # (B, classes): whether a picture's data set labels the class

    # One row for each prediction that has an object.
    rows: Tensor  # into the flattened `Network.table`
    priors: Tensor
    objectness: Tensor
    owners: Tensor  # the object's number, which is below the count of rows
    truth: Tensor
    classes: Tensor

    # The objects to embed: a (B, N, 4) table of boxes, and a row for each slot that is in use.
    boxes: Tensor
    slots: Tensor
    labels: Tensor
    identities: Tensor

    @property
    def images(self) -> Tensor:
        """The pictures as the trunk takes them."""
        return self.pixels.permute(0, 3, 1, 2).float()

    def to(self, device: torch.device) -> Batch:
        """Return the batch on a device."""
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))


def class_numbers(labels: Sequence[str], info: ModelInfo) -> np.ndarray:
    """Return the model's class for each label."""
    return np.array([info.classes.index(class_of(label)) for label in labels])


def collate(
    crops: Sequence[Crop], class_of_label: np.ndarray, info: ModelInfo, settings: TrainingSettings
) -> Batch:
    """Assign the crops' objects to predictions, and choose those to embed."""
    side = len(crops[0].image)
    background = np.stack([background_mask(crop.ignored, side, info) for crop in crops])
    table = np.ones((len(crops), _OBJECTS_A_CROP, 4), np.float32)
    positives, embedded = [], []
    for index, crop in enumerate(crops):
        found = assign(crop.boxes, side, info, settings)
        positives.append(
            (
                found.rows + index * background.shape[1],
                found.priors.astype(np.float32),
                found.objectness.astype(np.float32),
                found.objects * len(crops) + index,
                crop.boxes[found.objects].astype(np.float32),
                class_of_label[crop.labels[found.objects]],
            )
        )
        largest = np.argsort(-boxes.areas(crop.boxes))[: 0 if crop.blended else _OBJECTS_A_CROP]
        table[index, : len(largest)] = crop.boxes[largest]
        slots = index * _OBJECTS_A_CROP + np.arange(len(largest))
        embedded.append((slots, crop.labels[largest], crop.identities[largest]))
    rows, priors, objectness, owners, truth, classes = map(np.concatenate, zip(*positives))
    arrays = (
        *(np.stack([crop.image for crop in crops]), background.ravel()),
        np.array([[c.classes is None or n in c.classes for n in info.classes] for c in crops]),
        *(rows, priors, objectness, np.unique(owners, return_inverse=True)[1], truth, classes),
        *(table, *map(np.concatenate, zip(*embedded))),
    )
    return Batch(*map(torch.from_numpy, arrays))
