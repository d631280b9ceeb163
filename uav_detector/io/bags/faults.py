"""The errors that the nodes reported during a recorded flight."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from uav_detector.core.errors import BadFrameError
from uav_detector.messages import topics

if TYPE_CHECKING:
    from uav_detector.io.bags.reader import Bag

_ERROR = 2  # DiagnosticStatus's
_NODES = ("/detector_node", "/postprocess_node", "/classifier_node")


def recorded_faults(bag: Bag) -> Counter[str]:
    """Return how often each was reported, which a node does once a second."""
    faults: Counter[str] = Counter()
    for record in bag.records({topics.DIAGNOSTICS} & set(bag.of_type(topics.DIAGNOSTICS_TYPE))):
        with suppress(BadFrameError):
            ours = (status for status in record.decode().status if status.name.endswith(_NODES))
            faults.update(status.message for status in ours if status.level == _ERROR)
    return faults
