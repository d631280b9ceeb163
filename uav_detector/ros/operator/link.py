"""What the laptop makes of the drone's diagnostics. Silence is never all clear."""

from __future__ import annotations

from uav_detector.ros.health import ERROR, OK, SILENCE, Health
from uav_detector.ros.launch.planning import ONBOARD_NODES


class Link:
    """Times are seconds on the laptop's monotonic clock, as the drone's may be anything."""

    def __init__(self) -> None:
        self._heard: dict[str, tuple[float, Health]] = {}

    def hear(self, node: str, health: Health, now: float) -> None:
        """Take a node's report."""
        if node in ONBOARD_NODES:
            self._heard[node] = (now, health)

    def health(self, now: float, picture_age: float) -> Health:
        """Return the one thing that the operator most needs to know, causes before effects."""
        if not self._heard:
            return Health(ERROR, "NO LINK: nothing has been heard from the drone")
        silence = now - max(when for when, _ in self._heard.values())
        if silence > SILENCE:
            return Health(ERROR, f"LINK LOST for {silence:.0f} s")
        found = []
        for node in ONBOARD_NODES:
            when, health = self._heard.get(node, (-float("inf"), Health(OK, "")))
            lead = "NO PICTURE" if node == "visualizer_node" else "NOT DETECTING"
            if now - when > SILENCE:
                found.append(Health(ERROR, f"{lead}: {node} is silent"))
            elif health.level >= ERROR:
                found.append(Health(ERROR, f"{lead}: {health.message}"))
            elif health.level:
                found.append(health)
        if picture_age > SILENCE:
            found.append(Health(ERROR, "NO PICTURE: the link does not carry it"))
        return max(found, key=lambda health: health.level, default=Health(OK, "Detecting"))
