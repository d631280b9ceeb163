"""Reading a source frame by frame, as the nodes would get it, and saying what is left out."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.frame import Frame
from uav_detector.frame_result import FrameResult

_log = logging.getLogger(__name__)


class Player:
    """Decodes frames and passes their position inputs on. A bad frame is named and skipped."""

    def __init__(self, take_inputs: Callable[[Frame], None] | None = None) -> None:
        self._take_inputs = take_inputs
        self.played = self.skipped = 0

    def __call__(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
        """Yield each readable frame with its picture."""
        run: list[str | int] = []  # frames in a row that share a cause, which is said once
        cause = ""
        try:
            for frame in frames:
                if self._take_inputs:
                    self._take_inputs(frame)
                try:
                    image = frame.load()
                except BadFrameError as error:
                    if str(error) != cause:
                        _name_skipped(run, cause)
                    run[1:] = [frame.name]
                    cause, self.skipped = str(error), self.skipped + 1
                    continue
                _name_skipped(run, cause)
                yield frame, image
                self.played += 1
        finally:
            _name_skipped(run, cause)


def _name_skipped(run: list[str | int], cause: str) -> None:
    if run:
        frames = "frames {} to {}".format(*run) if run[1:] else f"frame {run[0]}"
        _log.warning("Skipped %s: %s", frames, cause)
        run.clear()


def check_whole(skipped: int, losses: Sequence[str], outcome: str) -> None:
    """End a run that has left something out with an error. `outcome` says what it did do."""
    if skipped:
        raise UserError(f"{skipped} frame(s) were unreadable; {outcome}")
    if losses:
        raise UserError(f"{losses[0]}; {outcome}")


class Unlocated:
    """Counts what gets no position although its source has position inputs, and says why."""

    def __init__(self) -> None:
        self.frames = self.detections = 0
        self._causes: dict[str, tuple[str | int, str | int, int]] = {}  # first, last, how many
        self._near_horizon = 0

    def add(self, frame: Frame, result: FrameResult, cause: str) -> None:
        """Count a frame. `cause` is the pose buffer's `omission` for it."""
        missing = int(np.isnan(result.detections.positions[:, 0]).sum())
        if result.camera_pose or cause:
            self.detections += missing
        self._near_horizon += missing if result.camera_pose else 0
        if cause:
            self.frames += result.camera_pose is None
            what = "latitude" if result.camera_pose else "position"
            first, _, count = self._causes.get(key := f"{what}: {cause}", (frame.name, "", 0))
            self._causes[key] = (first, frame.name, count + 1)

    def summarise(self) -> dict[str, dict[str, int]]:
        """Log how far each cause reached, and return the figures if there are any."""
        for key, (first, last, count) in self._causes.items():
            frames = (
                f"{count} frames from {first} to {last} have" if count > 1 else f"Frame {first} has"
            )
            _log.warning("%s no %s", frames, key)
        if self._near_horizon:
            _log.warning(
                "%d detection(s) have no position: they are within --min-depression of the "
                "horizon, or the camera is not above --ground-height",
                self._near_horizon,
            )
        counts = {"frames": self.frames, "detections": self.detections}
        return {"without_position": counts} if any(counts.values()) else {}
