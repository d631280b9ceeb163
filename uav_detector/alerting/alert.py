"""One alert."""

from __future__ import annotations

import math
from dataclasses import dataclass, field


@dataclass
class Alert:
    """An object as it was when it alerted, and what has been learnt of it since.

    Attributes:
        track: The track that raised it, which is also the alert's number.
        label: Such as `vehicle/unknown-2`.
        class_name: Its class, which the label `unknown` does not give.
        score: The detector's, in that frame.
        stamp: That frame's, in nanoseconds.
        box: x, y, width and height in that frame's pixels.
        appearance: The track's mean embedding.
        position: x, y and z on the ground where it was first placed, in the pose's frame; None
            until there is a pose.
        covariance: xx, xy, yx and yy of `last_position`.
        latitude_longitude: That of `last_position`, in degrees; None until there is a fix.
        last_position: Where it was last seen.
        acknowledged: Whether the operator has done so.
        name: The label that the operator gave it, if any.
        frame_id: The camera's.
        raised: When, in seconds on the machine's monotonic clock.
        first_seen: When it was at `position`, on the pipeline's clock.
        last_seen: When it was at `last_position`.
        last_stamp: The stamp of the frame that showed it there.
        placed: When that was, on the machine's monotonic clock.
        sent_position: Where it was when the sinks last heard of its place.
        false: Whether the operator has called it a false alert.
        flight: On the drone, the launch that raised it.
        sent_error: Its `error_m` at `sent_position`.

    Example:
        >>> [alert.track for alert in result.alerts if alert.latitude_longitude]
        []

    """

    track: int
    label: str
    class_name: str
    score: float
    stamp: int
    box: list[float]
    appearance: list[float] = field(repr=False)
    position: list[float] | None = None
    covariance: list[float] | None = None
    latitude_longitude: list[float] | None = None
    last_position: list[float] | None = None
    acknowledged: bool = False
    name: str = ""
    frame_id: str = ""
    raised: float = 0.0
    first_seen: int = 0
    last_seen: int = 0
    last_stamp: int = 0
    placed: float = 0.0
    sent_position: list[float] | None = field(default=None, repr=False)
    false: bool = False
    flight: str = ""
    sent_error: float = field(default=0.0, repr=False)

    @property
    def error_m(self) -> float | None:
        """The root-mean-square error of `last_position` in metres, the ground's own included."""
        return math.sqrt(self.covariance[0] + self.covariance[3]) if self.covariance else None

    @property
    def state(self) -> str:
        """`new`, `acknowledged`, `named` or `false`."""
        if self.false or self.name:
            return "false" if self.false else "named"
        return "acknowledged" if self.acknowledged else "new"
