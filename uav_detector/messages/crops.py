"""How the classifier gets pixels and embeddings from the detector, which alone holds frames."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from uav_detector.alerting.views import MOST_A_FRAME
from uav_detector.core.errors import BadFrameError
from uav_detector.engines.embedder_file import BATCH, Embedded
from uav_detector.recognition.embedders import TrackEmbeddings
from uav_detector.recognition.patches import Patch

_FAULTS = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


class Crop(NamedTuple):
    """An alert's object in one frame."""

    track: int
    sequence: int
    close_up: bytes
    patch: Patch

    def record(self) -> dict[str, Any]:
        """Return it as JSON holds it."""
        return {
            "track": self.track,
            "sequence": self.sequence,
            "close_up": b64encode(self.close_up).decode(),
            "patch": b64encode(self.patch.jpeg).decode(),
            "box": self.patch.box.tolist(),
        }

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Crop:
        """Read what `record` gave."""
        try:
            patch = Patch(
                b64decode(record["patch"]), np.array(record["box"], np.float32).reshape(4)
            )
            return cls(
                int(record["track"]), int(record["sequence"]), b64decode(record["close_up"]), patch
            )
        except _FAULTS as error:
            raise BadFrameError("it is no crop; check the topic's publisher") from error


class Request(NamedTuple):
    """Boxes by track, in one frame of one run of the detector."""

    run: int
    sequence: int
    boxes: dict[int, list[float]]  # to be sent as `Crop`s
    embed: dict[int, list[float]]

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Request:
        """Read what `_asdict` gave."""
        try:
            wanted = _boxes(record["boxes"], MOST_A_FRAME), _boxes(record["embed"], BATCH)
            return cls(int(record["run"]), int(record["sequence"]), *wanted)
        except _FAULTS as error:
            raise BadFrameError("it is no crop request; check the topic's publisher") from error


def _boxes(by_track: Mapping[str, Any], most: int) -> dict[int, list[float]]:
    xywh = np.array(list(by_track.values()), float).reshape(len(by_track), 4)
    if len(xywh) > most or not (abs(xywh) < 1e6).all():
        raise ValueError("too many or too large")
    return dict(zip(map(int, by_track), xywh.tolist()))


def embeddings_record(answer: TrackEmbeddings) -> dict[str, Any]:
    """Return it as JSON holds it."""
    arrays = {
        name: b64encode(array.astype("<f4").tobytes()).decode()
        for name, array in answer.embedded._asdict().items()
    }
    return {"fingerprint": answer.fingerprint, "tracks": answer.tracks.tolist(), **arrays}


def read_embeddings(record: Mapping[str, Any]) -> TrackEmbeddings:
    """Read what `embeddings_record` gave."""
    try:
        tracks = np.array(record["tracks"], np.int64).ravel()
        embeddings, logits = (np.frombuffer(b64decode(record[n]), "<f4") for n in Embedded._fields)
        if not np.isfinite(logits).all():
            raise ValueError("a logit is no number")
        embedded = Embedded(embeddings.reshape(len(tracks), -1), logits.reshape(len(tracks), 2))
        return TrackEmbeddings(str(record["fingerprint"]), tracks, embedded)
    except _FAULTS as error:
        raise BadFrameError("it holds no embeddings; check the topic's publisher") from error
