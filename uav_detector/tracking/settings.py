"""What a user can set in tracking."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.settings import Settings, setting


@dataclass(frozen=True)
class TrackingSettings(Settings):
    """From objects to tracks."""

    tracking: bool = setting(
        True, "Follow objects over frames. Without it, footage raises no alert."
    )
    track_lifetime: float = setting(
        2.0, "Seconds that a track may be missed while in view.", 0, 60, live=True
    )
