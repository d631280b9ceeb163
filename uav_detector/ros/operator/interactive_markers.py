"""A menu on each alert in rviz: the server's side of the interactive marker protocol."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from rclpy.qos import QoSProfile
from visualization_msgs import msg
from visualization_msgs.srv import GetInteractiveMarkers

from uav_detector.core.labels import class_of, is_unknown, subclass_of
from uav_detector.core.latest import keep_latest
from uav_detector.messages import topics
from uav_detector.messages.common import pose
from uav_detector.messages.operator import Entry
from uav_detector.ros.operator.markers import marker
from uav_detector.ros.stage_node import StageNode
from uav_detector.ros.types import TYPES
from uav_detector.visualization.operator_view import STATE_COLOURS

_QOS = QoSProfile(depth=100)
_ANSWERS_KEPT = 10_000


def menu(entry: Entry, names: Sequence[str]) -> dict[str, str]:
    """Return each answer that an alert can be given, with its title."""
    track, group = entry.track, subclass_of(entry.label)
    answers = {f"ack {track}": f"Acknowledge {track}", "ack all": "Acknowledge all"}
    if entry.state == "false":
        answers[f"undo {track}"] = "It is not false"
    else:
        answers[f"false {track}"] = "False alert"
    if entry.state == "named":
        answers[f"undo {track}"] = "Undo its name"
    if names:
        answers[f"name {track} ours-{track}"] = "This one is ours"
        if is_unknown(entry.label) and group[-1:].isdigit():
            answers[f"name {entry.label} ours-{track}"] = f"All of {group} are ours"
        for name in names:
            if class_of(name) == class_of(entry.label) or not group:
                answers[f"name {track} {name}"] = f"It is a {subclass_of(name)}"
    return answers


class InteractiveMarkers:
    """Calls `send` with the answer that the operator clicks."""

    def __init__(self, node: StageNode, send: Callable[[str], None]) -> None:
        self._send = send
        self._shown: dict[str, Any] = {}
        # An answer keeps its number, so a menu that was opened before a change still means it.
        self._numbers: dict[str, int] = defaultdict(count(1).__next__)
        self._sequence = 0
        base = topics.INTERACTIVE_MARKERS
        self._updates = node.create_publisher(msg.InteractiveMarkerUpdate, f"{base}/update", _QOS)
        node.create_subscription(
            msg.InteractiveMarkerFeedback, f"{base}/feedback", self._click, _QOS
        )
        node.create_service(GetInteractiveMarkers, f"{base}/get_interactive_markers", self._all)

    def show(
        self,
        frame: str,
        places: Sequence[Sequence[float]],
        entries: Sequence[Entry],
        names: Sequence[str],
    ) -> None:
        """Bring the markers up to date. `places` has each entry's position."""
        wanted = {str(e.track): self._button(e, names, frame, at) for e, at in zip(entries, places)}
        update = msg.InteractiveMarkerUpdate(type=msg.InteractiveMarkerUpdate.UPDATE)
        update.erases = [name for name in self._shown if name not in wanted]
        for name, button in wanted.items():
            old = self._shown.get(name)
            # Sending a whole button again would close its menu under the operator's hand.
            if old is None or (old.menu_entries, old.controls) != (
                button.menu_entries,
                button.controls,
            ):
                update.markers.append(button)
            elif (old.header, old.pose) != (button.header, button.pose):
                update.poses.append(
                    msg.InteractiveMarkerPose(header=button.header, pose=button.pose, name=name)
                )
        self._shown = wanted
        keep_latest(self._numbers, _ANSWERS_KEPT)
        if update.erases or update.markers or update.poses:
            self._sequence += 1
            update.seq_num = self._sequence
            self._updates.publish(update)

    def _button(self, entry: Entry, names: Sequence[str], frame: str, at: Sequence[float]) -> Any:
        control = msg.InteractiveMarkerControl(
            name="answer",
            interaction_mode=msg.InteractiveMarkerControl.MENU,
            always_visible=True,
            markers=[marker("", "", "SPHERE", (5, 5, 5), STATE_COLOURS[entry.state])],
        )
        entries = [
            msg.MenuEntry(id=self._numbers[answer], title=title)
            for answer, title in menu(entry, names).items()
        ]
        button = msg.InteractiveMarker(
            name=str(entry.track),
            pose=pose(TYPES, at),
            scale=5.0,
            controls=[control],
            menu_entries=entries,
        )
        button.header.frame_id = frame
        return button

    def _all(self, _: Any, response: Any) -> Any:
        response.sequence_number, response.markers = self._sequence, list(self._shown.values())
        return response

    def _click(self, feedback: Any) -> None:
        if feedback.event_type == feedback.MENU_SELECT:
            for answer, number in self._numbers.items():
                if number == feedback.menu_entry_id:
                    self._send(answer)
