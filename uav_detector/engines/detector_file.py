"""The file that `model` names: one of ours, or an Ultralytics export."""

from __future__ import annotations

from pathlib import Path

from uav_detector.core.errors import UserError
from uav_detector.engines.model_file import METADATA_KEY, ModelFile, own_model, read_onnx
from uav_detector.engines.yolo_file import EXPECTED, is_yolo, take_yolo


def read_detector(path: Path) -> ModelFile:
    """Read a model of either kind."""
    model, metadata = read_onnx(path)
    if METADATA_KEY in metadata:
        return own_model(path, model, metadata)
    if not is_yolo(metadata):
        raise UserError(
            f"{path} is damaged or not a uav_detector model; expected one from "
            f"`uav-detector export`, or {EXPECTED} with its metadata"
        )
    info = take_yolo(path, model, metadata)
    return ModelFile(path, model.SerializeToString(), info, {}, None)
