"""Where alerts go."""

from __future__ import annotations

from typing import Protocol

from uav_detector.alerting.alert import Alert


class AlertSink(Protocol):
    """Anything with this `send` method, once it is added to `Pipeline.sinks`.

    Example:
        >>> class Printer:
        ...     def send(self, alert, new):
        ...         print(alert.track, alert.label)
        >>> pipeline.sinks.append(Printer())

    """

    def send(self, alert: Alert, new: bool) -> None:
        """Take an alert. The frame waits for this, so hand anything slow to a thread.

        Args:
            alert: The store's own record; do not change it.
            new: Whether it has just been raised. If not, the operator has answered it, or it has
                gained a place, moved by 10 m or halved its error.

        """
