"""The gallery: what is known, and how far from it is unknown."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from uav_detector.core.errors import UserError
from uav_detector.core.labels import class_of
from uav_detector.core.limits import EXAMPLES, SUB_CLASSES
from uav_detector.core.storage import read_archive, write_archive
from uav_detector.engines.embedder_file import EmbedderInfo
from uav_detector.recognition.calibration import SIZE_BANDS, Calibration, calibrate
from uav_detector.recognition.examples import NAMED_IN_FLIGHT, Examples

FORMAT_VERSION = 3
_THRESHOLDS_KEY, _SIZES_KEY = "strangeness", "statures"  # as the file names them
_LAYOUT = ["U1", "f2", "f1", "f1", "f1", "U1", "U1", "b1", "b1", "O1", "f2", "b1"]


@dataclass(frozen=True)
class Gallery:
    """Examples as one embedder embeds them, with their thresholds."""

    fingerprint: str
    examples: Examples
    calibration: Calibration

    @classmethod
    def calibrated(cls, examples: Examples, info: EmbedderInfo, rate: float) -> Gallery:
        """Make a gallery that calls about `rate` of the known objects unknown."""
        _check_size(examples)
        return cls(info.fingerprint, examples, calibrate(examples, info, rate))

    def recalibrated(self, examples: Examples, info: EmbedderInfo) -> Gallery:
        """Make a gallery of other examples, at this one's false-unknown rate."""
        return self.calibrated(examples, info, self.calibration.false_unknown_rate)

    def holding(self, examples: Examples) -> Gallery:
        """Return the gallery with other examples, at once: the thresholds stay as they are.

        A new class gets the most lenient of them.
        """
        _check_size(examples)
        limits = self.calibration.thresholds
        lenient = np.max(list(limits.values()), axis=0).tolist()
        classes = {class_of(label) for label in np.unique(examples.labels).tolist()}
        limits = {name: limits.get(name, lenient) for name in sorted(classes)}
        return Gallery(self.fingerprint, examples, replace(self.calibration, thresholds=limits))

    def save(self, path: Path) -> None:
        """Write the file atomically."""
        calibration, arrays = asdict(self.calibration), dict(vars(self.examples))
        calibration[_THRESHOLDS_KEY] = calibration.pop("thresholds")
        arrays[_SIZES_KEY] = arrays.pop("relative_sizes")
        header = {"fingerprint": self.fingerprint, "calibration": calibration}
        jpegs = arrays.pop("jpegs")
        arrays["jpeg_bytes"] = np.frombuffer(b"".join(jpegs), np.uint8)
        arrays["jpeg_ends"] = np.cumsum([len(jpeg) for jpeg in jpegs], dtype=np.int64)
        write_archive(path, "gallery", FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: Path) -> Gallery:
        """Read and check the file."""
        header, arrays = read_archive(path, "gallery", FORMAT_VERSION)
        try:
            if header["format_version"] == 1:
                arrays[_SIZES_KEY] = np.full(len(arrays["labels"]), np.nan)
            if header["format_version"] <= 2:
                arrays["individual"] = _enrolled_singly(arrays)
                header["calibration"]["tail"] = 0.0
            arrays["relative_sizes"], calibration = arrays.pop(_SIZES_KEY), header["calibration"]
            calibration["thresholds"] = calibration.pop(_THRESHOLDS_KEY)
            parts = np.split(arrays.pop("jpeg_bytes"), arrays.pop("jpeg_ends"))[:-1]
            examples = Examples(
                jpegs=np.array([part.tobytes() for part in parts], object), **arrays
            )
            gallery = cls(str(header["fingerprint"]), examples, Calibration(**calibration))
            gallery._check()
        except (LookupError, TypeError, ValueError, OverflowError, AttributeError) as error:
            raise UserError(
                f"{path} is an empty or damaged gallery; restore it or build it again"
            ) from error
        return gallery

    def _check(self) -> None:
        examples, calibration = self.examples, self.calibration
        layout = [f"{array.dtype.kind}{array.ndim}" for array in vars(examples).values()]
        if layout != _LAYOUT:
            raise ValueError("an array is of the wrong kind")
        texts = (examples.labels, examples.clips, examples.tracks)
        if any(text.view(np.uint32).max() > sys.maxunicode for text in texts):
            raise ValueError("a name is no text")
        _check_size(examples)
        limits = np.array(
            [calibration.thresholds[class_of(label)] for label in set(examples.labels)], float
        )
        if not (
            len(examples)
            and np.allclose(np.linalg.norm(examples.embeddings, axis=1), 1, atol=0.01)
            and (np.isfinite(examples.weights) & (examples.weights > 0)).all()
            and not np.isinf(examples.relative_sizes).any()
            and limits.shape[1] == len(SIZE_BANDS) + 1
            and np.isfinite(limits + calibration.distance).all()
            and 0 <= calibration.tail < np.inf
            and 0 < calibration.false_unknown_rate < 1
        ):
            raise ValueError("a value is out of range")


def _enrolled_singly(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Tell it for formats 1 and 2, which mark only what was named in flight."""
    return np.char.startswith(arrays["clips"], NAMED_IN_FLIGHT)


def _check_size(examples: Examples) -> None:
    if len(examples) > EXAMPLES or len(np.unique(examples.labels)) > SUB_CLASSES:
        raise UserError(
            f"a gallery holds at most {EXAMPLES:,} examples of {SUB_CLASSES} sub-classes; "
            "leave some out"
        )
