"""What a user can set in a simulated flight."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.settings import Settings, setting


@dataclass(frozen=True)
class FlightSettings(Settings):
    """What a simulated flight is like."""

    seed: int = setting(0, "The same seed gives the same flight.", 0, 2**32)
    duration: float = setting(20.0, "Length in seconds.", 0.1, 7200)
    rate: float = setting(10.0, "Frames a second.", 0.1, 120)
    width: int = setting(1280, "Frame width in pixels, at 16:9.", 160, 3840)
    altitude: float = setting(60.0, "Mean height above the ground in metres.", 25, 100)
    strangers: bool = setting(True, "Include the sub-classes that are meant to stay unknown.")
    aircraft: bool = setting(False, "Park aircraft, which no shipped model knows, in the fields.")
    position_noise: float = setting(
        0.3, "The pose's standard error on each axis, in metres.", 0, 50
    )
    attitude_noise: float = setting(0.3, "That of its attitude, in degrees.", 0, 20)

    @property
    def frames(self) -> int:
        """The number of frames."""
        return max(1, round(self.duration * self.rate))
