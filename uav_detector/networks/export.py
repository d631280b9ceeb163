"""A trained network as one ONNX file, with top-K and the embeddings inside the graph."""

from __future__ import annotations

import hashlib
import io
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from uav_detector.detection.decoding import CANDIDATES, LOG_SIZE_LIMIT
from uav_detector.detection.engine import GIVEN_BOXES, ModelInfo, Outputs
from uav_detector.engines.calibrating import write_calibrated
from uav_detector.engines.half_weights import round_weights
from uav_detector.engines.model_file import BOXES, IMAGE, ModelFile
from uav_detector.networks.network import Network
from uav_detector.recognition.prototypes import condense

_BACKGROUND_SIZE = 384
_OPSET = 17  # from 18, TensorRT 8.5 silently reduces over every axis
# 17 adds layer norm as one operator, which TensorRT 8.5 lacks, and changes nothing. So the graph is
# written in 16, which spells it out, and then marked 17, in which ONNX Runtime fuses it again.
_WRITTEN_OPSET = 16
_NEVER = -1e4  # the objectness logit of rows that fill up a small input's K


class Deployed(nn.Module):
    """The graph that ships: a uint8 frame and given boxes in, `Outputs` out."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.trunk = network.trunk  # `engines.graph.runs_in_half` knows this name
        self.embedder = network.embedder
        self._table, self._info = network.table, network.info

    def forward(self, image: Tensor, given: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        heads, maps = self.trunk(image.float().permute(0, 3, 1, 2))
        table = self._table(heads)[0]
        # Logits are ranked because the sigmoid saturates.
        ranked, rows = torch.cat([table[:, 4], torch.full((CANDIDATES,), _NEVER)]).topk(CANDIDATES)

        input_wh = torch.stack([torch.as_tensor(image.shape[axis]) for axis in (2, 1)])
        strides = torch.tensor(self._info.strides)
        grids = _quotient(input_wh[None], strides[:, None])
        counts = grids[:, 0] * grids[:, 1]
        starts = [torch.zeros((), dtype=torch.long)]
        for index in range(len(self._info.strides)):
            starts.append(starts[-1] + counts[index])
        rows = torch.minimum(rows, starts.pop() - 1)
        anchor = torch.zeros_like(rows)
        for start in starts[1:]:
            anchor = anchor + (rows > start - 1).long()
        within, columns = rows - torch.stack(starts)[anchor], grids[:, 0][anchor]
        y = _quotient(within, columns)
        cells = torch.stack([anchor, within - y * columns, y], 1)

        chosen = table[rows]
        offsets = chosen[:, :4]
        growth = offsets[:, 2:].clamp(-LOG_SIZE_LIMIT, LOG_SIZE_LIMIT).exp()
        size = torch.tensor(self._info.anchors)[anchor] * growth
        centre = (cells[:, 1:].float() + 0.5 + offsets[:, :2]) * strides.float()[anchor, None]
        low = (centre - size / 2).clamp(min=0)
        high = torch.minimum(centre + size / 2, given[0, 2:])
        xywh = torch.cat([torch.cat([low, high - low], 1), given])
        embeddings = self.embedder(self.embedder.sample(maps, xywh[None], input_wh.float())[0])
        return cells.int(), offsets, torch.cat([ranked[:, None], chosen[:, 5:]], 1), embeddings


def _quotient(a: Tensor, b: Tensor) -> Tensor:
    return torch.div(a, b, rounding_mode="trunc")


def fingerprint(network: nn.Module) -> str:
    """Return 16 hexadecimal digits that change whenever the embeddings may."""
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()[:16]


def background_of(learnt: np.ndarray) -> tuple[tuple[float, ...], ...]:
    """Return a summary of the embeddings of training objects."""
    if not len(learnt):
        return ()
    centres, _ = condense(learnt, np.ones(len(learnt)), min(_BACKGROUND_SIZE, len(learnt)))
    return tuple(map(tuple, centres.astype(float).round(4).tolist()))


def traced(
    module: nn.Module, example: tuple[Tensor, ...], outputs: Sequence[str], axes: dict[int, str]
) -> onnx.ModelProto:
    """Return the graph of a module that takes an image, whose `axes` may vary, and maybe boxes."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The TorchScript exporter is deprecated, but the newer one starts at opset 18.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            example,
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_WRITTEN_OPSET,
            input_names=[IMAGE, BOXES][: len(example)],
            output_names=list(outputs),
            dynamic_axes={IMAGE: axes},
        )
    model = onnx.load_model_from_string(buffer.getvalue())
    model.opset_import[0].version = _OPSET
    onnx.checker.check_model(model)
    return model


def export(network: Network, learnt: Tensor, path: Path, half: bool = False) -> ModelInfo:
    """Write the model file, which serves any input whose sides are multiples of 32.

    `learnt` holds embeddings of training objects; the file keeps a summary of them.
    With `half`, the weights are stored in FP16.
    """
    example = (torch.zeros(1, 96, 128, 3, dtype=torch.uint8), torch.ones(GIVEN_BOXES, 4))
    model = traced(Deployed(network), example, Outputs._fields, {1: "height", 2: "width"})
    if half:
        round_weights(model.graph)
    info = replace(
        network.info,
        fingerprint=fingerprint(network),
        background_embeddings=background_of(learnt.numpy()),
    )
    write_calibrated(path, ModelFile(path, model.SerializeToString(), info, {}, None), {})
    return info
