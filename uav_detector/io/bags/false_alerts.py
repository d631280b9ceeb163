"""The alerts of a recorded flight that the operator closed as false."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY, from_detection_array
from uav_detector.messages.notes import NOTE, from_note

if TYPE_CHECKING:
    from uav_detector.io.bags.reader import Bag


def false_alerts(bag: Bag) -> dict[int, list[np.ndarray]]:
    """Return their boxes, by the stamp of the frame that raised them."""
    answers, alerts = bag.named(topics.STATES, NOTE), bag.named(topics.ALERTS, DETECTION_ARRAY)
    if not (answers and alerts):
        return {}
    states = {str(n.get("track")): n.get("state") for n in map(from_note, bag.messages(answers))}
    by_stamp = defaultdict(list)
    for message in bag.messages(alerts):
        found = from_detection_array(message)
        for track, box in zip(np.asarray(found.ids).tolist(), found.boxes):
            if states.pop(track, "") == "false":  # a restart publishes an alert again
                by_stamp[stamp_of(message)].append(box)
    return dict(by_stamp)
