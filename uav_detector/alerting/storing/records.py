"""What is stored of an alert, and under which keys."""

from __future__ import annotations

import json
import time
from dataclasses import asdict
from pathlib import Path

from uav_detector.alerting.alert import Alert

PARTS = 8  # keys for each alert: itself, its close-up, and its views
ALERT, CLOSE_UP, FIRST_VIEW = range(3)
BOOT = Path("/proc/sys/kernel/random/boot_id")


def key_of(track: int, part: int = ALERT) -> int:
    """Return a record's key."""
    return track * PARTS + part


def alert_record(alert: Alert, boot: str, booted: float) -> bytes:
    """Return an alert, whose monotonic times count from this boot, at this time of the clock."""
    return json.dumps({"alert": asdict(alert), "boot": boot, "booted": booted}).encode()


def stored_alert(body: bytes, boot: str) -> Alert:
    """Return the alert, with its times on this boot's monotonic clock."""
    record = json.loads(body)
    alert = Alert(**record["alert"])
    if record["boot"] != boot:  # and so before 0, even if the drone has no clock battery
        shift = record["booted"] - boot_time()
        alert.raised, alert.placed = (min(t + shift, -1e-3) for t in (alert.raised, alert.placed))
    return alert


def boot_time() -> float:
    """Return when the monotonic clock was at 0, by the machine's clock as it is set now."""
    return time.time() - time.monotonic()
