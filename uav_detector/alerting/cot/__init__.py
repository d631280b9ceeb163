"""Cursor-on-Target, by which alerts reach ATAK, WinTAK and TAK Server."""

from __future__ import annotations

from typing import TYPE_CHECKING

from uav_detector.alerting.cot.settings import CotSettings

if TYPE_CHECKING:
    from uav_detector.alerting.cot.sink import CotSink


def open_cot(settings: CotSettings) -> CotSink | None:
    """Return a running sink if the settings give an address. Only then is PyTAK loaded."""
    if not settings.cot_url:
        return None
    from uav_detector.alerting.cot.sink import CotSink

    return CotSink(settings)
