"""Where a simulated flight goes: east, or to and fro in lanes, each north of the last."""

from __future__ import annotations

import math

from uav_detector.simulation.settings import SPEED, FlightSettings


def on_route(settings: FlightSettings, time: float) -> tuple[float, float, float]:
    """Return x, y and the heading in degrees from east. A turn is a half circle."""
    length, radius = settings.lane_length, settings.lane_spacing / 2
    lane, along = divmod(SPEED * time, length + math.pi * radius)
    turned = max(along - length, 0) / radius
    x = min(along, length) + radius * math.sin(turned)
    y = lane * settings.lane_spacing + radius * (1 - math.cos(turned))
    return (length - x, y, 180 - math.degrees(turned)) if lane % 2 else (x, y, math.degrees(turned))
