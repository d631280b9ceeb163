"""What a user can set in alerting."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.settings import Settings, setting


@dataclass(frozen=True)
class WatchSettings(Settings):
    """From labels to tracks and alerts."""

    tracking: bool = setting(True, "Follow objects over frames. Without it nothing alerts.")
    track_lifetime: float = setting(
        2.0, "Seconds that a track may be missed while in view.", 0, 60, live=True
    )
    alert_seconds: float = setting(
        0.8,
        "Seconds for which an object must have been classified before it alerts.",
        0.01,
        60,
        live=True,
    )
    alert_novelty: float = setting(
        0.7, "A track's novelty above which it alerts.", 0.5, 1, live=True
    )
    alert_score: float = setting(
        0.5, "A track's mean score below which it never alerts.", 0, 1, live=True
    )
    alert_on: str = setting(
        "", "Known sub-classes that alert as well, with commas between.", live=True
    )
    alert_classes: str = setting("", "The only classes that may alert; empty for all.", live=True)
