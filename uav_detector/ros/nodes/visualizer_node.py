"""`visualizer_node`: the annotated image, its stream for the radio link, and the map's markers."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

import numpy as np

from uav_detector.alerting.store import REMEMBERED
from uav_detector.core.latest import keep_latest
from uav_detector.messages import images, topics
from uav_detector.messages.notes import NOTE, from_note
from uav_detector.messages.operator import SHOWN, Board, Sketch, age_text, map_frame
from uav_detector.messages.stream import Stream
from uav_detector.ros.health import SILENCE, Health
from uav_detector.ros.operator import markers
from uav_detector.ros.runner import run
from uav_detector.ros.settings import StreamSettings
from uav_detector.ros.stage_node import RESULT_QOS, STAGE_QOS, StageNode, kept
from uav_detector.ros.types import TYPES
from uav_detector.visualization.annotate import annotate
from uav_detector.visualization.operator_view import Tile, blank, with_strip

_MARKER_INTERVAL = 0.5  # seconds
_WAITING = 16  # scenes for their previews, and the other way round


class VisualizerNode(StageNode):
    """Draws only while someone listens, and asks nothing of the other nodes otherwise."""

    def __init__(self) -> None:
        super().__init__("visualizer_node")
        self._settings = self.settings(StreamSettings, self._apply)
        self._raw = self.publisher(images.IMAGE, topics.ANNOTATED, STAGE_QOS)
        self._compressed = self.publisher(images.COMPRESSED_IMAGE, topics.STREAM, STAGE_QOS)
        self._markers = self.publisher(markers.MARKER_ARRAY, topics.MARKERS, STAGE_QOS)
        self._stream, self._board = Stream(), Board([])
        self._scenes: deque[Sketch] = deque(maxlen=_WAITING)
        self._previews: deque[Any] = deque(maxlen=_WAITING // 4)
        self._close_ups: dict[str, Any] = {}
        self._wanted: dict[str, Any] = {}
        self._scene_time = self._drawn_time = time.monotonic()
        self.listen(NOTE, topics.BOARD, self._take_board, kept(1))
        self.listen(
            images.COMPRESSED_IMAGE, topics.ALERT_IMAGE, self._take_close_up, kept(5 * SHOWN)
        )
        self.every(_MARKER_INTERVAL, self._tick)
        self.announce()

    def _apply(self, settings: StreamSettings) -> None:
        self._settings = settings

    def _take_board(self, message: Any) -> None:
        self._board = Board.read(from_note(message))

    def _take_close_up(self, message: Any) -> None:
        self._close_ups[message.header.frame_id] = message
        keep_latest(self._close_ups, REMEMBERED)

    def _take_scene(self, message: Any) -> None:
        self._scenes.append(Sketch.read(from_note(message)))
        self._scene_time = time.monotonic()
        self._draw_newest()

    def _take_preview(self, message: Any) -> None:
        self._previews.append(message)
        self._draw_newest()

    def _draw_newest(self) -> None:
        for preview in reversed(self._previews):
            for scene in self._scenes:
                if preview.header.frame_id.startswith(f"{scene.key} "):
                    while self._previews.popleft() is not preview:
                        pass
                    self._draw(scene, preview)
                    return

    def _draw(self, scene: Sketch, preview: Any) -> None:
        with self.meter.timing():
            image = images.decode_image(preview)
            xywh = np.reshape(scene.boxes, (-1, 4)) * image.shape[1] / scene.size_wh[0]
            preview.header.frame_id = preview.header.frame_id[len(scene.key) + 1 :]
            self._send(
                annotate(image, xywh, *map(np.array, (scene.labels, scene.tracks, scene.alerted))),
                preview.header,
            )
        self._drawn_time = time.monotonic()
        self.note_age(preview)

    def _send(self, image: np.ndarray, header: Any) -> None:
        tiles: list[Tile] = []
        for entry in self._board.entries:
            message = self._close_ups.get(str(entry.track))
            picture = images.decode_image(message) if message and len(tiles) < 8 else None
            tiles.append(
                Tile(picture, entry.state, f"#{entry.track}, {age_text(entry.age)}", entry.label)
            )
        image = with_strip(image, tiles)
        if self._raw.get_subscription_count():
            self._raw.publish(images.to_image(TYPES, header, image))
        if self._compressed.get_subscription_count() and (
            jpeg := self._stream.encode(image, self._settings.stream_kbps, time.monotonic())
        ):
            self._compressed.publish(images.jpeg_message(TYPES, header, jpeg))

    def _tick(self) -> None:
        now = time.monotonic()
        watched = self._raw.get_subscription_count() + self._compressed.get_subscription_count()
        mapped = self._markers.get_subscription_count()
        self._want(watched, images.IMAGE, topics.PREVIEW, self._take_preview)
        self._want(watched + mapped, NOTE, topics.SCENE, self._take_scene)
        if not watched:
            self._drawn_time = now
        elif now - self._drawn_time > SILENCE:
            header = TYPES["std_msgs/msg/Header"](stamp=self.get_clock().now().to_msg())
            self._send(blank(f"NOT DETECTING for {age_text(now - self._drawn_time)}"), header)
        if mapped:
            frame = map_frame(self.get_namespace())
            shown = markers.alert_markers(frame, self._board.entries)
            if self._scenes and now - self._scene_time < SILENCE:
                shown += markers.scene_markers(frame, self._scenes[-1])
            self._markers.publish(markers.replacing_all(frame, shown))

    def _want(self, listeners: int, msgtype: str, topic: str, handle: Any) -> None:
        if listeners and topic not in self._wanted:
            self._wanted[topic] = self.listen(msgtype, topic, handle, RESULT_QOS)
        elif topic in self._wanted and not listeners:
            self.destroy_subscription(self._wanted.pop(topic))

    def health(self) -> list[Health]:
        """With nobody watching, drawing nothing is no fault."""
        return super().health() if time.monotonic() - self._drawn_time > SILENCE else []


def main() -> None:
    """Run the node."""
    run(VisualizerNode)


if __name__ == "__main__":
    main()
