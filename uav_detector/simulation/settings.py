"""What a user can set in a simulated flight."""

from __future__ import annotations

import math
from dataclasses import dataclass

from uav_detector.core.errors import UserError
from uav_detector.core.settings import Settings, setting

SPEED = 6.0  # metres a second


@dataclass(frozen=True)
class FlightSettings(Settings):
    """What a simulated flight is like."""

    seed: int = setting(0, "The same seed gives the same flight.", 0, 2**32)
    duration: float = setting(20.0, "Length in seconds.", 0.1, 7200)
    rate: float = setting(10.0, "Frames a second.", 0.1, 120)
    width: int = setting(1280, "Frame width in pixels, at 16:9.", 160, 3840)
    altitude: float = setting(60.0, "Mean height above the ground in metres.", 25, 100)
    hills: float = setting(
        0.0, "The steepest slope; 0.2 is 20%. Their heights go into terrain.tif in the bag.", 0, 0.4
    )
    lanes: int = setting(1, "Fly to and fro in so many lanes, each north of the last.", 1, 20)
    lane_spacing: float = setting(60.0, "Metres from one lane to the next.", 10, 300)
    strangers: bool = setting(True, "Include the sub-classes that are meant to stay unknown.")
    aircraft: bool = setting(False, "Park aircraft, which no shipped model knows, in the fields.")
    position_noise: float = setting(
        0.3, "The pose's standard error on each axis, in metres.", 0, 50
    )
    attitude_noise: float = setting(0.3, "That of its attitude, in degrees.", 0, 20)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lane_length <= 0:
            turns = self.duration - self.lanes * self.lane_length / SPEED
            raise UserError(f"the turns alone take {turns:.0f} s; give a longer duration")

    @property
    def lane_length(self) -> float:
        """Metres: what the turns leave of the way, shared out."""
        turns = (self.lanes - 1) * math.pi * self.lane_spacing / 2
        return (SPEED * self.duration - turns) / self.lanes

    @property
    def frames(self) -> int:
        """The number of frames."""
        return max(1, round(self.duration * self.rate))
