"""The model file: an ONNX graph that carries its own description."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_bounded, replacing
from uav_detector.detection.engine import ModelInfo, Outputs
from uav_detector.engines.half_weights import narrow, widen

FORMAT_VERSION = 1
IMAGE, BOXES = "image", "boxes"  # the graph's inputs
METADATA_KEY = "uav_detector"
_BACKGROUND_KEY = "cohort"
_REMEDY = "make one with `uav-detector export`"


@dataclass(frozen=True)
class ModelFile:
    """A model as it was read; `content` has all of its weights in FP32."""

    path: Path
    content: bytes
    info: ModelInfo
    ranges: Mapping[str, tuple[float, float]]  # of the trunk's tensors; empty if not measured
    reference: Outputs | None  # as `reference.reference_outputs` gives it


def write_model(
    path: Path,
    model: onnx.ModelProto,
    info: ModelInfo,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    reference: Outputs | None = None,
) -> None:
    """Store the rest in the model, and write it atomically."""
    measured = {
        "ranges": ranges or {},
        "reference": reference and [array.astype(float).round(4).tolist() for array in reference],
    }
    text = json.dumps({"format_version": FORMAT_VERSION, **info_record(info), **measured})
    onnx.helper.set_model_props(model, {METADATA_KEY: text})
    narrow(model.graph)
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def read_onnx(path: Path) -> tuple[onnx.ModelProto, dict[str, str]]:
    """Read any ONNX file, and its metadata."""
    if not path.is_file():
        raise UserError(f"{path}: no such model file; check the path or {_REMEDY}")
    try:
        model = onnx.load_model_from_string(read_bounded(path, limits.MODEL_BYTES))
    except DecodeError as error:
        raise UserError(
            f"{path} is damaged or not a uav_detector model; expected ONNX, from "
            "`uav-detector export` or `yolo export format=onnx`"
        ) from error
    return model, {p.key: p.value for p in model.metadata_props if isinstance(p.value, str)}


def read_model(path: Path) -> ModelFile:
    """Read a model and check that it is one of ours."""
    return own_model(path, *read_onnx(path))


def own_model(path: Path, model: onnx.ModelProto, properties: Mapping[str, str]) -> ModelFile:
    """Check what `read_onnx` gave."""
    try:
        metadata = json.loads(properties[METADATA_KEY])
        version = metadata["format_version"]
        widen(model.graph)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged or not a uav_detector model; {_REMEDY}") from error
    if version != FORMAT_VERSION:
        raise UserError(
            f"{path} has model format {version} and this release reads {FORMAT_VERSION}; "
            "upgrade uav_detector"
        )
    if tuple(output.name for output in model.graph.output) != Outputs._fields:
        raise UserError(f"{path} lacks the outputs of a uav_detector model; {_REMEDY}")
    info = parse_info(metadata, path)
    if not re.fullmatch("[0-9a-f]{16}", info.fingerprint):
        raise UserError(f"{path} has no embedder fingerprint; {_REMEDY}")
    content = model.SerializeToString()
    try:
        ranges, reference = metadata.get("ranges", {}), metadata.get("reference")
        return ModelFile(path, content, info, _ranges(ranges), _reference(reference, info))
    except (AttributeError, TypeError, ValueError, OverflowError, IndexError) as error:
        raise UserError(f"{path} has damaged model metadata; {_REMEDY}") from error


def _ranges(stored: Any) -> dict[str, tuple[float, float]]:
    ranges = {name: (float(low), float(high)) for name, (low, high) in stored.items()}
    if not all(-1e30 < low <= high < 1e30 for low, high in ranges.values()):
        raise ValueError("a range is not one")
    return ranges


def _reference(stored: Any, info: ModelInfo) -> Outputs | None:
    if stored is None:
        return None
    arrays = Outputs(*(np.array(part, float) for part in stored))
    widths = (3, 4, 1 + len(info.classes), arrays.embeddings.shape[1])
    if not all(
        a.shape == (len(arrays.cells), w) and abs(a).max() < 1e6 for a, w in zip(arrays, widths)
    ):
        raise ValueError("the arrays do not fit the model")
    return arrays._replace(cells=arrays.cells.astype(np.int32))


def info_record(info: ModelInfo) -> dict[str, Any]:
    """Return the metadata as a file stores it, for `parse_info`."""
    record = asdict(info)
    record[_BACKGROUND_KEY] = record.pop("background_embeddings")
    return record


def parse_info(metadata: Any, path: Path) -> ModelInfo:
    """Check and convert the metadata, as JSON gives it, that was found in `path`."""
    damaged = UserError(f"{path} has damaged model metadata; {_REMEDY}")
    try:
        info = ModelInfo(
            architecture=str(metadata["architecture"]),
            classes=tuple(map(str, metadata["classes"])),
            strides=tuple(map(int, metadata["strides"])),
            anchors=tuple((float(w), float(h)) for w, h in metadata["anchors"]),
            mmpw_c=float(metadata["mmpw_c"]),
            long_side=int(metadata["long_side"]),
            trained_clips=tuple(map(str, metadata["trained_clips"])),
            fingerprint=str(metadata["fingerprint"]),
            background_embeddings=tuple(
                tuple(map(float, row)) for row in metadata.get(_BACKGROUND_KEY, ())
            ),
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged from error
    lengths = (info.mmpw_c, info.long_side, *info.strides, *(s for a in info.anchors for s in a))
    if not (
        info.classes
        and info.long_side <= 8192
        and len(info.anchors) == len(info.strides) > 0
        and len(set(map(len, info.background_embeddings))) <= 1
        and (np.abs(info.background_embeddings) <= 1).all()
        and all(0 < length < math.inf for length in lengths)
    ):
        raise damaged
    return info
