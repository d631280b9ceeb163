"""Pairing frames with poses where the camera, the autopilot or the GNSS has a clock of its own."""

from __future__ import annotations

import logging
from collections import defaultdict, deque
from statistics import median_low
from typing import Any

from uav_detector.core.clock import SECOND
from uav_detector.messages.common import stamp_of

CAMERA = "camera"
# Stamps that lag the recorder by more than this, one against another, are of two clocks. Less may
# be a slow link, or is for `camera_delay` to mend.
_SAME_CLOCK, _SUSPECT = 5 * SECOND, SECOND
_REMEMBERED = 3  # messages; so one stray stamp changes nothing
_log = logging.getLogger(__name__)


class Clocks:
    """Moves stamps onto the pose's clock, by way of the times at which the bag recorded them."""

    def __init__(self) -> None:
        self._leads: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self._stamps: dict[str, int] = {}
        self._said: set[tuple[str, bool]] = set()

    def note(self, name: str, stamp: int, time: int) -> bool:
        """Take a message's stamp and recorded time, and tell whether it is a new one."""
        is_new = not stamp or stamp != self._stamps.get(name)
        self._stamps[name] = stamp
        if is_new or name == CAMERA:
            self._leads[name].append((stamp if stamp or name != "pose" else time) - time)
        return is_new

    def on_pose_clock(self, name: str, stamp: int, time: int) -> int:
        """Return a stamp as it is, or else the pose's clock at the time that it was recorded."""
        if not self._leads["pose"] or name == "pose":
            return stamp or time
        lead = median_low(self._leads["pose"])
        behind = lead - median_low(self._leads[name])
        differs = abs(behind) > _SAME_CLOCK or (not stamp and abs(behind) > _SUSPECT)
        if (
            abs(behind) > _SUSPECT
            and (name, differs) not in self._said
            and (differs or name == CAMERA)
        ):
            self._said.add((name, differs))
            _log.warning(
                "The clocks of the %s and the pose %s by %s s; %s",
                name,
                "differ" if differs else "may differ",
                f"{abs(behind) / SECOND:,.{0 if differs else 1}f}",
                "pairing them by the times at which the bag recorded them"
                if differs
                else f"if they do, give --camera-delay {-behind / SECOND:.1f}",
            )
        return time + lead if differs else stamp

    def restamped(self, name: str, message: Any, time: int) -> Any:
        """Return a position input with its stamp on the pose's clock."""
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(self.on_pose_clock(name, stamp_of(message), time), SECOND)
        return message
