"""A detector as Ultralytics exports it to ONNX: its description, checked."""

from __future__ import annotations

import ast
import hashlib
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.core.labels import is_unknown
from uav_detector.detection.engine import YoloInfo
from uav_detector.engines.yolo_graph import adapt

_USUAL_SIZE = 24.0  # input pixels; tracking's MMPW needs one, and the file does not say
_LONGEST_NAME, _LONGEST_SIDE, _USUAL_STRIDE = 64, 8192, 32
_DETECTION_HEADS = ("Detect", "v10Detect", "WorldDetect", "YOLOEDetect")
EXPECTED = "an Ultralytics detector (YOLOv8, 11 or 26) from `yolo export format=onnx`"


def is_yolo(metadata: Mapping[str, str]) -> bool:
    """Tell whether a model claims to be an Ultralytics export."""
    return "names" in metadata


def take_yolo(path: Path, model: onnx.ModelProto, metadata: Mapping[str, str]) -> YoloInfo:
    """Rewrite the graph for our engines, in place, and return its description."""
    try:
        _check_task(metadata)
        classes = class_names(metadata["names"])
        channels, fixed_wh = _input_of(model.graph)
        width, height = fixed_wh or _exported_size(metadata)
        stride = _literal(metadata.get("stride", str(_USUAL_STRIDE)), "stride")
        if not all(type(n) is int and 0 < n <= _LONGEST_SIDE for n in (width, height, stride)):
            raise ValueError(f"its size or stride is not from 1 to {_LONGEST_SIDE}")
        iou = adapt(model, len(classes), channels)
    except (ValueError, TypeError, LookupError) as error:
        raise UserError(f"{path} cannot be used, as {error}; expected {EXPECTED}") from error
    version = re.search(r"YOLOv?\d{1,2}[a-z]?", metadata.get("description", ""))
    return YoloInfo(
        architecture=version[0] if version else "YOLO",
        classes=classes,
        strides=(stride,),
        anchors=(),
        mmpw_c=_USUAL_SIZE,
        long_side=max(width, height),
        trained_clips=(),
        fingerprint=hashlib.sha256(model.graph.SerializeToString()).hexdigest()[:16],
        input_wh=(width, height),
        fixed=bool(fixed_wh),
        nms_iou=iou,
    )


def class_names(text: str) -> tuple[str, ...]:
    """Read `{0: 'person', ...}`, and spell each name so that it is a plain class in a label."""
    names = _literal(text, "names")
    names = dict(enumerate(names)) if isinstance(names, list) else names
    if not (isinstance(names, dict) and names and set(names) == set(range(len(names)))):
        raise ValueError("its names are not numbered from 0")
    if len(names) > limits.CLASSES:
        raise ValueError(f"it has more than {limits.CLASSES:,} classes")
    return tuple(_plain(str(names[index])) or f"class {index}" for index in range(len(names)))


def _plain(name: str) -> str:
    # A slash would begin a sub-class, a comma end a name in `alert_on`, and `unknown` alert.
    name = unicodedata.normalize("NFC", name[:_LONGEST_NAME]).replace("/", "-").replace(",", " ")
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return f"{name} class" if is_unknown(name) else name


def _literal(text: str, key: str) -> Any:
    """Read numbers and text in Python's notation. Nothing in it is run."""
    if len(text) > limits.METADATA_CHARACTERS:
        raise ValueError(f"its metadata `{key}` is over {limits.METADATA_CHARACTERS:,} characters")
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError(f"its metadata `{key}` is unreadable") from error


def _exported_size(metadata: Mapping[str, str]) -> tuple[Any, Any]:
    size = _literal(metadata.get("imgsz", ""), "imgsz")
    return (
        (size[1], size[0]) if isinstance(size, (list, tuple)) and len(size) == 2 else (size, size)
    )


def _check_task(metadata: Mapping[str, str]) -> None:
    if (task := metadata.get("task", "detect")) != "detect":
        raise ValueError(f"its task is {task[:20]!r}")
    head, description = metadata.get("head", "Detect"), metadata.get("description", "")
    if head not in _DETECTION_HEADS or "detr" in description.lower().partition(" model")[0]:
        raise ValueError("its head is not YOLO's")


def _input_of(graph: onnx.GraphProto) -> tuple[int, tuple[int, int] | None]:
    """Return the channels and, unless they are dynamic, the width and height."""
    if len(graph.input) != 1 or len(graph.output) != 1:
        raise ValueError(f"it has {len(graph.input)} input(s) and {len(graph.output)} output(s)")
    if any(weight.data_location == onnx.TensorProto.EXTERNAL for weight in graph.initializer):
        raise ValueError("its weights are in another file")
    shape = [length.dim_value for length in graph.input[0].type.tensor_type.shape.dim]
    if len(shape) != 4 or shape[1] not in (1, 3):
        raise ValueError("its input is no colour or grey picture")
    batch, channels, height, width = shape
    if batch > 1:
        raise ValueError(f"it takes {batch} pictures at once, not batch=1")
    return channels, (width, height) if width and height else None
