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

    false_alert_rate: float = setting(
        0.008, "The share of known objects that may alert as unknown.", 1e-6, 0.5, live=True
    )
    alert_seconds: float = setting(
        0.4,
        "Seconds for which an object must have been detected before it alerts.",
        0.01,
        60,
        live=True,
    )
    alert_novelty: float = setting(
        0.5, "A track's novelty below which it is never unknown.", 0.5, 1, live=True
    )
    alert_score: float = setting(
        0.0, "A track's mean score below which it never alerts.", 0, 1, live=True
    )
    alert_on: str = setting(
        "", "Classes or known sub-classes that alert as well, with commas between.", live=True
    )
    alert_classes: str = setting("", "The only classes that may alert; empty for all.", live=True)
    include_zones: str = setting("", "A GeoJSON, KML or KMZ file: alert only inside its polygons.")
    exclude_zones: str = setting("", "Another such file: never alert inside its polygons.")

    def check_names(self, labels: Collection[str], classes: Collection[str]) -> None:
        """Refuse a name that neither gallery nor model has: misspelt, it would silence alerts."""
        classes = {*map(class_of, labels), *classes}
        for key, choices in (
            ("alert_on", {*classes, *labels, *map(subclass_of, labels)}),
            ("alert_classes", classes),
        ):
            for name in set(listed(getattr(self, key))) - choices:
                raise UserError(f"{key} names {name!r}; choose from {', '.join(sorted(choices))}")
