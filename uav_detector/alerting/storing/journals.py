"""The journals of 0.2.0 to 0.4.0, JSON lines for each flight, as the database's records."""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.storing.records import CLOSE_UP, alert_record, key_of

_FIELDS = {"kind": "class_name", "look": "appearance"}


def journal_records(paths: Sequence[Path], stored: Collection[Alert]) -> dict[int, bytes]:
    """Return their alerts and close-ups.

    Each flight counted from 1, so where numbers clash the latest flight's alert keeps its own.
    A flight that is among the `stored` alerts was migrated by a start that was then killed.
    """
    flights = [(path, *_read(path)) for path in sorted(paths, key=lambda p: -p.stat().st_mtime)]
    used, records = {alert.track for alert in stored}, {}
    done = {(alert.flight, alert.stamp, alert.raised) for alert in stored}
    spare = max([0, *used, *(track for _, alerts, _ in flights for track in alerts)])
    for path, alerts, close_ups in flights:
        booted = path.stat().st_mtime - max((a.raised for a in alerts.values()), default=0)
        for track, alert in alerts.items():
            if (alert.flight, alert.stamp, alert.raised) in done:
                continue
            if track in used:
                alert.track = spare = spare + 1
            used.add(alert.track)
            alert.placed = alert.raised
            records[key_of(alert.track)] = alert_record(alert, "", booted)
            if track in close_ups:
                records[key_of(alert.track, CLOSE_UP)] = close_ups[track]
    return records


def _read(path: Path) -> tuple[dict[int, Alert], dict[int, bytes]]:
    alerts, close_ups, flight = {}, {}, ""
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, TypeError, KeyError, AttributeError):  # cut short by a kill
            record = json.loads(line)
            if "flight" in record:
                flight = str(record["flight"])
            elif "alert" in record:
                alert = Alert(**{_FIELDS.get(k, k): v for k, v in record["alert"].items()})
                alerts[alert.track], alert.flight = alert, flight
            elif (track := record["crop"]["track"]) not in close_ups:
                close_ups[track] = b64decode(record["crop"]["close_up"])
    return alerts, close_ups
