"""One drone's alerts on disk. Where the disk fails, the flight goes on and `fault` says so."""

from __future__ import annotations

import logging
import sqlite3
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.storing import records
from uav_detector.alerting.storing.database import FORMAT_VERSION, Database, salvage
from uav_detector.alerting.storing.journals import journal_records
from uav_detector.alerting.storing.records import ALERT, CLOSE_UP, FIRST_VIEW, PARTS, key_of
from uav_detector.alerting.storing.tally import Tally, read_tally, write_tally
from uav_detector.alerting.views import KEPT_VIEWS
from uav_detector.core.errors import UserError

KEPT_CLOSE_UPS = 2000  # alerts
_BLOCK = 1000  # numbers that are set aside at a time
_FAULTS = (OSError, sqlite3.Error)
_log = logging.getLogger(__name__)


class Archive:
    """Changes gather until `commit`, and those that could not be written stay for the next.

    Attributes:
        alerts: What was on disk at the start, oldest first.
        pictures: Their close-ups and views, by key.
        before: The tally as it was then.
        loss: What was found to be lost.

    """

    def __init__(self, folder: Path, flight: str, journals: Iterable[Path] = ()) -> None:
        self._folder, self._path, self._boot = (
            folder,
            folder / "alerts.db",
            records.BOOT.read_text(),
        )
        self._database: Database | None = None
        self._changes: dict[int, bytes | None] = {}
        self._unmended = sorted(folder.glob("*.damaged"))  # until their records are stored anew
        self.fault = self.loss = ""
        # Without a disk, the clock is all that can tell this start's numbers from the last one's.
        self.before, stored = Tally(int(time.time()) % 10**7 * _BLOCK), {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_tally(folder, tally := read_tally(folder))
            self.before = tally
            stored = self._open()
            stored.update(self._migrate(list(journals), stored))
        except _FAULTS as error:
            self._fail(error)
        self._keys = set(stored)
        alerts = (body for key, body in stored.items() if key % PARTS == ALERT)
        self.alerts = sorted((records.stored_alert(b, self._boot) for b in alerts), key=_raised)
        self.pictures = {key: body for key, body in stored.items() if key % PARTS != ALERT}
        self._pictured = dict.fromkeys(alert.track for alert in self.alerts)  # oldest first
        self._held = len(self.alerts)
        numbers = max([self.before.numbers, *(alert.track for alert in self.alerts)])
        self._tally, self._written = Tally(numbers, self._held, flight), self.before
        self.maintain()

    def _open(self) -> dict[int, bytes]:
        stored = {}
        try:
            self._database = Database(self._path)
            if self._database.version > FORMAT_VERSION:
                raise UserError(f"{self._path} is from a later release; upgrade uav_detector")
            stored = self._database.read()
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError) and "no such" not in str(error):
                raise  # the disk's fault, and not the file's
            if self._database:
                self._database.close()
            self._database = None
            self._unmended.append(
                self._path.rename(self._folder / f"{uuid.uuid4().hex[:8]}.damaged")
            )
            self._path.with_name(f"{self._path.name}-journal").unlink(missing_ok=True)
        for path in self._unmended:
            salvaged = {key: body for key, body in salvage(path).items() if key not in stored}
            stored.update(salvaged)
            self._changes.update(salvaged)
        found = sum(key % PARTS == ALERT for key in stored)
        if self._unmended or found < self.before.alerts:
            lost = max(self.before.alerts - found, 0)
            self.loss = f"the alert store was damaged: {found} alert(s) recovered, {lost} lost"
            _log.warning("%s; see %s", self.loss.capitalize(), self._folder)
        return stored

    def _migrate(self, journals: list[Path], stored: dict[int, bytes]) -> dict[int, bytes]:
        bodies = [body for key, body in stored.items() if journals and key % PARTS == ALERT]
        migrated = journal_records(journals, [records.stored_alert(body, "") for body in bodies])
        if self._database and journals:
            self._database.write(migrated)
            for path in journals:
                path.rename(path.with_suffix(".migrated"))
        return migrated

    @property
    def numbers(self) -> int:
        """The highest number that may have been used."""
        return self._tally.numbers

    def use_numbers(self, highest: int) -> None:
        """Note a number that is about to be published."""
        if highest > self.numbers:
            self._tally = self._tally._replace(numbers=(highest // _BLOCK + 1) * _BLOCK)

    def put(self, alert: Alert) -> None:
        """Store an alert as it is now."""
        self._held += key_of(alert.track) not in self._keys
        self._set(key_of(alert.track), records.alert_record(alert, self._boot, records.boot_time()))

    def put_picture(self, track: int, part: int, body: bytes) -> None:
        """Store a close-up or a view. Those of the oldest alerts make room."""
        self._set(key_of(track, part), body)
        self._pictured[track] = None
        tracks = list(self._pictured)
        for old in tracks[-KEPT_VIEWS - 1 : -KEPT_VIEWS]:
            self._delete(old, FIRST_VIEW)
        for old in tracks[:-KEPT_CLOSE_UPS]:
            self._delete(old, CLOSE_UP)
            del self._pictured[old]

    def forget(self, track: int) -> None:
        """Delete an alert."""
        self._held -= key_of(track) in self._keys
        self._delete(track, ALERT)

    def _set(self, key: int, body: bytes) -> None:
        self._changes[key] = body
        self._keys.add(key)

    def _delete(self, track: int, first_part: int) -> None:
        for key in self._keys.intersection(range(key_of(track, first_part), key_of(track + 1))):
            self._changes[key] = None
            self._keys.remove(key)

    def commit(self) -> None:
        """Return once the changes are on disk, or the disk has refused them."""
        try:
            # The tally never counts more alerts than there are, or a kill would look like a loss.
            self._write_tally(self._tally._replace(alerts=min(self._held, self._written.alerts)))
            self._database = self._database or Database(self._path)
            if self._changes:
                self._database.write(self._changes)
                self._changes, self.fault = {}, ""
            while self._unmended:
                mended = self._unmended.pop()
                mended.rename(mended.with_name(f"damaged-{mended.stem}.db"))
            self._write_tally(self._tally._replace(alerts=self._held))
        except _FAULTS as error:
            self._fail(error)
            for key in [key for key, body in self._changes.items() if body and key % PARTS]:
                del self._changes[key]  # pictures must neither fill the memory nor crowd alerts out

    def _write_tally(self, tally: Tally) -> None:
        if tally != self._written:
            write_tally(self._folder, tally)
            self._written = tally

    def maintain(self) -> None:
        """Commit, and refill the reserve. Call this every few seconds."""
        self.commit()
        if self._database and not self._changes:
            try:
                self._database.top_up()
                self.fault = ""
            except sqlite3.Error:
                self.fault = "the disk is full, and the alerts' reserve is running out"

    def _fail(self, error: Exception) -> None:
        if not self.fault:
            _log.warning("Alerts are not being stored in %s: %s", self._folder, error)
        self.fault = "alerts are not being stored; check the disk"

    def close(self) -> None:
        """Note that the flight has ended in order."""
        self._tally = self._tally._replace(flight="")
        self.commit()
        with suppress(sqlite3.Error):
            if self._database:
                self._database.close()


def _raised(alert: Alert) -> float:
    return alert.raised
