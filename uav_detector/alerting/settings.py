"""What a user can set in alerting."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from uav_detector.core.errors import UserError
from uav_detector.core.labels import class_of, subclass_of
from uav_detector.core.settings import Settings, listed, setting


@dataclass(frozen=True)
class AlertSettings(Settings):
    """From tracks to alerts."""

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

    def check_names(self, labels: Collection[str], classes: Collection[str]) -> None:
        """Refuse a name that neither gallery nor model has: misspelt, it would silence alerts."""
        for key, choices in (
            ("alert_on", {*labels, *map(subclass_of, labels)}),
            ("alert_classes", {*map(class_of, labels), *classes}),
        ):
            for name in set(listed(getattr(self, key))) - choices:
                raise UserError(f"{key} names {name!r}; choose from {', '.join(sorted(choices))}")
