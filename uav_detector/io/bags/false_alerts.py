"""The alerts of a recorded flight that the operator closed as false."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from uav_detector.io.bags.alerts import recorded_alerts

if TYPE_CHECKING:
    from uav_detector.io.bags.reader import Bag


def false_alerts(bag: Bag) -> dict[int, list[np.ndarray]]:
    """Return their boxes, by the stamp of the frame that raised them."""
    by_stamp = defaultdict(list)
    for alert in recorded_alerts(bag)[0]:
        if alert.false:
            by_stamp[alert.stamp].append(np.array(alert.box, np.float32))
    return dict(by_stamp)
