"""`operator_node`, on the laptop: the stream, under a banner that says whether to trust it."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy

from uav_detector.core.errors import UserError
from uav_detector.messages import images, topics
from uav_detector.messages.notes import NOTE, from_note
from uav_detector.messages.operator import Board, Entry, age_text, map_frame
from uav_detector.ros.health import ERROR, OK, WARN, Health
from uav_detector.ros.operator import markers
from uav_detector.ros.operator.link import Link
from uav_detector.ros.operator.menus import Menus
from uav_detector.ros.operator.sender import Sender
from uav_detector.ros.runner import run
from uav_detector.ros.stage_node import RESULT_QOS, STAGE_QOS, StageNode, kept
from uav_detector.ros.types import TYPES
from uav_detector.visualization import operator_view as drawing

# Over a radio, a late picture is worth less than the next one.
_LOSSY = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
_LISTED = 5  # alerts under the picture
_REPLY_SHOWN = 15.0  # seconds
_TF = "tf2_msgs/msg/TFMessage"


class OperatorNode(StageNode):
    """Needs nothing from the drone to keep showing the alerts that it has heard of."""

    def __init__(self) -> None:
        super().__init__("operator_node")
        self._link, self._picture, self._board = Link(), drawing.blank("NO PICTURE"), Board([])
        self._picture_time = self._board_time = self._reply_time = -1e9
        self._reply, self._centre = "", [0.0, 0.0]
        self._map = map_frame(self.get_namespace())
        self._view = self.publisher(images.IMAGE, topics.VIEW, STAGE_QOS)
        self._markers = self.publisher(markers.MARKER_ARRAY, topics.VIEW_MARKERS, STAGE_QOS)
        self._send = Sender(self)
        self._transforms = self.publisher(_TF, "/tf", RESULT_QOS)
        self._menus = Menus(self.get_namespace())
        self.listen(topics.DIAGNOSTICS_TYPE, topics.DIAGNOSTICS, self._take_diagnostics, _LOSSY)
        self.listen(images.COMPRESSED_IMAGE, topics.STREAM, self._take_picture, _LOSSY)
        self.listen(markers.MARKER_ARRAY, topics.MARKERS, self._take_markers, _LOSSY)
        self.listen(NOTE, topics.BOARD, self._take_board, kept(1))
        self.listen(NOTE, topics.REPLIES, lambda message: self._say(message.data), RESULT_QOS)
        self._live: list[Any] = []
        self.every(0.5, self._show)
        self.every(0.1, self._answer)

    def _take_diagnostics(self, message: Any) -> None:
        for status in message.status:
            if status.hardware_id == self.get_namespace():
                health = Health(ord(status.level), status.message)
                self._link.hear(status.name.rpartition("/")[2], health, time.monotonic())

    def _take_picture(self, message: Any) -> None:
        with self.meter.timing():
            self._picture, self._picture_time = images.decode_image(message), time.monotonic()
            self._show_picture()

    def _take_markers(self, message: Any) -> None:
        self._live = [m for m in message.markers if m.ns not in ("alerts", "")]
        for marker in self._live:
            if marker.ns == "footprint":
                self._centre = np.median([(p.x, p.y) for p in marker.points], axis=0).tolist()

    def _take_board(self, message: Any) -> None:
        self._board, self._board_time = Board.read(from_note(message)), time.monotonic()

    def _answer(self) -> None:
        for click in self._menus.clicks():
            try:
                self._send(f"{click} {self._board.raised}" if click == "ack all" else click)
                self._say(f"sent `{click}`; no reply yet")
            except UserError as error:
                self._say(f"not sent: {error}")

    def _say(self, reply: str) -> None:
        self._reply, self._reply_time = reply, time.monotonic()

    def health(self) -> list[Health]:
        """See `StageNode.health`."""
        now = time.monotonic()
        return [self._link.health(now, now - self._picture_time)]

    def _entries(self) -> list[Entry]:
        return self._board.later(time.monotonic() - self._board_time).entries

    def _show_picture(self) -> None:
        [(level, headline)] = self.health()
        if self._board.unanswered:
            headline += f"  |  {self._board.unanswered} unanswered"
            level = max(level, WARN)
        lines = [_line(entry) for entry in self._entries()[:_LISTED]]
        lines += [""] * (_LISTED - len(lines))
        lines.append(self._reply if time.monotonic() - self._reply_time < _REPLY_SHOWN else "")
        colour = {OK: drawing.FINE, ERROR: drawing.FAULT}.get(level, drawing.WARNING)
        image = drawing.with_banner(self._picture, headline, colour, lines)
        header = TYPES["std_msgs/msg/Header"](
            stamp=self.get_clock().now().to_msg(), frame_id=self._map
        )
        self._view.publish(images.to_image(TYPES, header, image))

    def _show(self) -> None:
        self._show_picture()
        [(level, headline)] = self.health()
        entries, (east, north) = self._entries(), self._centre
        shown = [] if level == ERROR else list(self._live)
        if level != OK:
            shown.append(
                markers.text(
                    self._map,
                    "health",
                    headline,
                    drawing.STATE_COLOURS["new"],
                    (east, north + 45, 80),
                )
            )
        places = []
        for index, entry in enumerate(entries):
            # An alert without a position waits in a column at the side, so that it can be clicked.
            x, y, z = entry.position or (east - 45, north + 40 - 8 * index, 0)
            places.append((x, y, z))
            words = f"#{entry.track} ({age_text(entry.age)})" + (
                "" if entry.position else " no position"
            )
            shown.append(
                markers.text(self._map, "ages", words, markers.WHITE, (x, y + 4.5, z + 8), id=index)
            )
        self._markers.publish(markers.replacing_all(self._map, shown))
        self._menus.show(self._map, places, entries, self._board.names)
        # The map's view follows this frame.
        follow = TYPES["geometry_msgs/msg/TransformStamped"](child_frame_id=f"{self._map}_in_view")
        follow.header.frame_id, follow.header.stamp = self._map, self.get_clock().now().to_msg()
        follow.transform.translation.x, follow.transform.translation.y = east, north
        self._transforms.publish(TYPES[_TF](transforms=[follow]))

    def destroy_node(self) -> None:
        """Stop the menus' process too."""
        self._menus.close()
        super().destroy_node()


def _line(entry: Entry) -> str:
    where = "no known position"
    if entry.latitude_longitude:
        where = "{:.6f}, {:.6f}".format(*entry.latitude_longitude)
    elif entry.position:
        where = "{:.0f} m east, {:.0f} m north".format(*entry.position)
    if entry.place_age is not None:
        where += f" ({age_text(entry.place_age)} ago)"
    return f"#{entry.track}  {entry.label},  {entry.state},  {age_text(entry.age)} ago,  at {where}"


def main() -> None:
    """Run the node."""
    run(OperatorNode)


if __name__ == "__main__":
    main()
