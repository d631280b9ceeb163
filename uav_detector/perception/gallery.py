"""The gallery file: what is known, and how far from it is unknown."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from uav_detector.errors import UserError
from uav_detector.perception.calibration import Calibration
from uav_detector.perception.examples import Examples
from uav_detector.storage import read_archive, write_archive

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Gallery:
    """Examples as one model embeds them, with thresholds for one false-unknown rate."""

    fingerprint: str
    false_unknown_rate: float
    examples: Examples
    calibration: Calibration

    def save(self, path: Path) -> None:
        """Write the file atomically."""
        header = {
            "fingerprint": self.fingerprint,
            "false_unknown_rate": self.false_unknown_rate,
            "calibration": asdict(self.calibration),
        }
        arrays = dict(vars(self.examples))
        jpegs = arrays.pop("jpegs")
        arrays["jpeg_bytes"] = np.frombuffer(b"".join(jpegs), np.uint8)
        arrays["jpeg_ends"] = np.cumsum([len(jpeg) for jpeg in jpegs])
        write_archive(path, "gallery", FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: Path) -> Gallery:
        """Read and check the file."""
        header, arrays = read_archive(path, "gallery", FORMAT_VERSION)
        damaged = UserError(f"{path} is a damaged gallery; restore it or build it again")
        try:
            parts = np.split(arrays.pop("jpeg_bytes"), arrays.pop("jpeg_ends"))[:-1]
            jpegs = np.array([part.tobytes() for part in parts], object)
            examples = Examples(jpegs=jpegs, **arrays)
            unit = np.allclose(np.linalg.norm(examples.embeddings, axis=1), 1, atol=0.01)
            gallery = cls(
                str(header["fingerprint"]),
                float(header["false_unknown_rate"]),
                examples,
                Calibration(**header["calibration"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise damaged from error
        if not (unit and len(examples) and examples.labels.dtype.kind == "U"):
            raise damaged
        return gallery
