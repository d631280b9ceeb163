"""What the stages need of a model and of the runtime that executes it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

GIVEN_BOXES = 64  # boxes that one pass embeds besides its own candidates
SPARE_ROWS = 32  # if one of the last so many candidates passes, so might one that did not fit


@dataclass(frozen=True)
class ModelInfo:
    """The metadata that a model file carries. Lengths are in input pixels."""

    architecture: str
    classes: tuple[str, ...]
    strides: tuple[int, ...]  # one for each anchor
    anchors: tuple[tuple[float, float], ...]
    mmpw_c: float
    long_side: int  # what frames were scaled to in training
    trained_clips: tuple[str, ...]  # their objects are no use for calibration
    # These two are set on export.
    fingerprint: str = ""  # of the weights behind the embeddings
    background_embeddings: tuple[tuple[float, ...], ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class YoloInfo(ModelInfo):
    """That of an Ultralytics export. It has no anchors, and `strides` holds only the coarsest."""

    input_wh: tuple[int, int] = (640, 640)  # as it was exported
    fixed: bool = True  # whether it takes no other size
    nms_iou: float = 1.0  # above which its own NMS drops a box; 1 if it needs none


class Placement(NamedTuple):
    """How a frame becomes an input: it is scaled, put at a corner, and padded all round."""

    frame_wh: tuple[int, int]
    scaled_wh: tuple[int, int]
    corner_xy: tuple[int, int]
    input_wh: tuple[int, int]
    interpolation: int  # OpenCV's


class YoloOutputs(NamedTuple):
    """The output of an Ultralytics graph, once it is adapted."""

    rows: np.ndarray  # (N, 6): left, top, right and bottom in input pixels, score, class


class Outputs(NamedTuple):
    """The graph's outputs by name: K candidates by falling objectness, and the given boxes."""

    cells: np.ndarray  # (K, 3) int32: anchor, column, row
    offsets: np.ndarray  # (K, 4): centre from the cell's centre in cells, log size over anchor
    logits: np.ndarray  # (K, 1 + classes): objectness, then each class
    embeddings: np.ndarray  # (K + GIVEN_BOXES, D), of unit length


class Engine(Protocol):
    """A loaded model."""

    info: ModelInfo
    name: str
    on_gpu: bool  # so that the CPU is free while it runs

    def is_built(self, input_wh: tuple[int, int]) -> bool:
        """Tell whether `prepare` would return at once."""

    def prepare(self, input_wh: tuple[int, int]) -> tuple[int, int]:
        """Get ready for inputs of about this size, and return the size that `run` takes."""

    def resize(self, image: np.ndarray, scaled: np.ndarray, interpolation: int) -> None:
        """Fill `scaled` as `cv2.resize` does. Another thread may be in `run` meanwhile."""

    def run(self, image: np.ndarray, boxes: np.ndarray, floor: float = 0) -> Any:
        """Run a (H, W, 3) uint8 BGR image and (GIVEN_BOXES, 4) float32 boxes in its pixels.

        It returns `Outputs` or, for a YOLO, which takes no boxes, `YoloOutputs`.
        Candidates are embedded as far as they lie within the first box's width and height, so the
        detector gives the frame's own there, without its padding. An engine may leave out all but
        `SPARE_ROWS` of the candidates whose objectness is below `floor`.
        """

    def close(self) -> None:
        """Free the runtime's resources."""
