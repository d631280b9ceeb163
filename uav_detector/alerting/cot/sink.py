"""The sink that keeps a TAK map up to date, from a thread of its own."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
import uuid
from collections.abc import Awaitable, Callable
from datetime import datetime, timezone

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.cot import link
from uav_detector.alerting.cot.events import to_event
from uav_detector.alerting.cot.settings import CotSettings
from uav_detector.alerting.store import MOST_UNANSWERED
from uav_detector.core.latest import keep_latest

ROUND = 10.0  # seconds from one round of repeats to the next
RETRY = 1.0  # from a failure to the next try
_PACE = 0.05  # between repeats, and between looks for news
_CLOSING = 3.0  # that closing waits, besides the time that its events take
_log = logging.getLogger(__name__)


class CotSink:
    """Sends each alert when it is news, and all of them again and again: TAK confirms nothing.

    Attributes:
        fault: Why nothing is being sent, if that is known.

    """

    def __init__(self, settings: CotSettings) -> None:
        self._settings, self._config = settings, link.configuration(settings)
        self.fault, self._run = "", uuid.uuid4().hex[:8]
        self._alerts: dict[int, Alert] = {}
        self._news: dict[int, Alert] = {}
        self._lock, self._closing, self._abandoned = threading.Lock(), False, False
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    def send(self, alert: Alert, new: bool) -> None:
        """See `AlertSink.send`. Of an earlier flight's alert, only that it is false is news."""
        if new or alert.false or alert.track in self._alerts:
            with self._lock:
                for held in (self._alerts, self._news):
                    held[alert.track] = alert
                    keep_latest(held, MOST_UNANSWERED)

    def close(self) -> None:
        """Send every alert's last place, if that can be done within seconds, and stop."""
        if self._closing:
            return
        self._make_news()
        self._closing = True
        self._thread.join(_CLOSING + 2 * link.GAP * len(self._news))
        self._abandoned = True
        if self._alerts and (self.fault or self._thread.is_alive()):
            _log.warning("Alerts may not have reached TAK: %s", self.fault or "it does not answer")
        if unplaced := sum(not alert.latitude_longitude for alert in self._alerts.values()):
            _log.warning("%d alert(s) have no latitude, so TAK was not sent them", unplaced)

    def _make_news(self) -> None:
        with self._lock:
            self._news = {**self._news, **self._alerts}

    async def _serve(self) -> None:
        while True:
            last_try = self._closing
            try:
                async with link.connected(self._config) as send:
                    await self._feed(send)
                return
            except Exception as error:  # PyTAK raises a SyntaxError for a wrong certificate
                cause = str(error.__cause__ or error) or "no answer"
                if not self.fault:
                    _log.warning("Cannot send to %s (%s); trying on", self._settings.cot_url, cause)
                self.fault = f"cannot send to {self._settings.cot_url} ({cause})"
            self._make_news()
            if last_try or self._abandoned:
                return
            await asyncio.sleep(RETRY)

    async def _feed(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        repeats: list[Alert] = []
        began = round_began = time.monotonic()
        while not self._abandoned:
            closing = self._closing
            with self._lock:
                news = self._news.pop(next(iter(self._news))) if self._news else None
                if not repeats and time.monotonic() > round_began + ROUND:
                    repeats, round_began = list(self._alerts.values()), time.monotonic()
            if closing and not news:
                self.fault = ""
                return
            alert = news or (repeats.pop() if repeats else None)
            if alert and alert.latitude_longitude:
                uid = f"uav_detector.{alert.flight or self._run}.{alert.track}"
                await send(to_event(alert, uid, self._settings, datetime.now(timezone.utc)))
            # A refusal shows only with a later event, so a fault stands until a round has gone by.
            if self.fault and round_began > began and not repeats:
                self.fault = ""
                _log.info("Sending to %s again", self._settings.cot_url)
            if not news:
                await asyncio.sleep(_PACE)
