"""A flight's alerts on disk, from which a restarted classifier takes the flight up again.

The file is named after the detector's run, so a classifier that finds one knows that it has been
restarted.
"""

from __future__ import annotations

import json
import logging
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from uav_detector.alerting.alert import Alert
from uav_detector.core.storage import user_folder

_FLIGHTS_KEPT = 20
_KEYS = {"class_name": "kind", "appearance": "look"}  # as the file names these fields
_log = logging.getLogger(__name__)


class Journal:
    """Lines of JSON. Where they cannot be written, the flight goes on without them."""

    def __init__(self, run: int) -> None:
        self._folder, self.run = user_folder("state") / "flights", run
        self.fault = ""
        first = next(self.read(), {})
        self.resumed = "flight" in first
        self.flight: str = first.get("flight") or uuid.uuid4().hex[:8]
        self.started: float = first.get("started", time.monotonic())
        if not self.resumed:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                flights = sorted(self._folder.glob("*.jsonl"), key=lambda p: p.stat().st_mtime)
                for old in flights[:-_FLIGHTS_KEPT]:
                    old.unlink()
            self.write({"flight": self.flight, "started": self.started})

    @property
    def _path(self) -> Path:
        return self._folder / f"{self.run:08x}.jsonl"

    def follow(self, run: int) -> None:
        """Go on under a restarted detector."""
        before, self.run = self._path, run
        with suppress(OSError):
            before.rename(self._path)

    def write(self, record: Mapping[str, Any]) -> None:
        """Add a record. It begins its own line, whatever a kill left of the last."""
        try:
            with self._path.open("a") as file:
                file.write("\n" + json.dumps(record))
            self.fault = ""
        except OSError as error:
            if not self.fault:
                _log.warning("Alerts are not being journalled: %s", error)
            self.fault = "alerts are not being journalled; check the disk"

    def send(self, alert: Alert, new: bool) -> None:  # noqa: ARG002
        """See `AlertSink.send`. The latest record of a track holds."""
        self.write({"alert": {_KEYS.get(name, name): v for name, v in asdict(alert).items()}})

    def read(self) -> Iterator[dict[str, Any]]:
        """Yield the whole records."""
        with suppress(OSError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    yield json.loads(line)


def stored_alert(record: Mapping[str, Any]) -> Alert:
    """Return the alert that `Journal.send` wrote."""
    names = {key: name for name, key in _KEYS.items()}
    return Alert(**{names.get(key, key): value for key, value in record.items()})
