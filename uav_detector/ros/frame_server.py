"""All that other nodes get of the detector's pixels: crops, a preview, and a copy to record."""

from __future__ import annotations

import shutil
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.detections import FrameFacts
from uav_detector.messages import stream, topics
from uav_detector.messages.crops import Crop, Request
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE, to_compressed_image, to_image
from uav_detector.messages.notes import NOTE, from_note, to_note
from uav_detector.messages.operator import frame_key
from uav_detector.recognition.embedders import CropRequest
from uav_detector.recognition.patches import cut_patches
from uav_detector.ros.settings import RecordingSettings
from uav_detector.ros.stage_node import CROP_QOS, RESULT_QOS, STAGE_QOS, StageNode
from uav_detector.ros.types import TYPES
from uav_detector.ros.worker import NewestWorker
from uav_detector.visualization.close_up import close_up
from uav_detector.visualization.operator_view import WIDTH

# Frames are held until the classifier has asked for what it wants of them, up to these limits.
_HELD_BYTES, _FEWEST_HELD, _MOST_HELD = 200 * 10**6, 4, 30
_PREVIEW_WH = (WIDTH, WIDTH * 3 // 4)  # at most


class _Frame(NamedTuple):
    message: Any
    image: np.ndarray
    facts: FrameFacts


class FrameServer:
    """Holds the last few frames. Nothing here runs on the engine's thread."""

    def __init__(self, node: StageNode, settings: RecordingSettings) -> None:
        self._settings = settings
        self._held: list[tuple[np.ndarray, FrameFacts]] = []
        self._asked = -1  # the sequence of the frame that was last asked about
        self.to_embed: deque[tuple[CropRequest, np.ndarray]] = deque(maxlen=2)
        self._crops = node.publisher(NOTE, topics.CROPS, CROP_QOS)
        self._preview = node.publisher(IMAGE, topics.PREVIEW, STAGE_QOS)
        self._copy = node.publisher(COMPRESSED_IMAGE, topics.CAMERA_COPY, RESULT_QOS)
        # In a replay the copy is the camera.
        self._replaying = node.resolve_topic_name(topics.IMAGE) == node.resolve_topic_name(
            topics.CAMERA_COPY
        )
        node.listen(NOTE, topics.CROP_REQUESTS, self._cut, RESULT_QOS)
        self._previewed = 0.0
        self.disk_is_full = False
        self.worker = NewestWorker(self._publish)

    def hold(self, message: Any, image: np.ndarray, facts: FrameFacts) -> None:
        """Take a frame that has been through the engine."""
        count = int(np.clip(_HELD_BYTES // image.nbytes, _FEWEST_HELD, _MOST_HELD))
        waiting = (held for held in self._held[1 - count :] if held[1].sequence > self._asked)
        self._held = [*waiting, (image, facts)]
        self.worker.offer(_Frame(message, image, facts))

    def check_disk(self) -> None:
        """Stop the copy while the disk is nearly full, which leaves the rest for alerts."""
        with suppress(OSError):  # the recorder has yet to make the folder
            free = shutil.disk_usage(Path(self._settings.bag_dir).expanduser()).free
            self.disk_is_full = free < self._settings.disk_reserve_mb * 10**6

    def _publish(self, held: _Frame) -> None:
        message, image, facts = held
        if self._preview.get_subscription_count() and time.monotonic() >= self._previewed:
            self._previewed = max(self._previewed + 1 / stream.RATE, time.monotonic())
            scale = float(np.divide(_PREVIEW_WH, facts.size_wh).min())
            size = frames.scaled_size(facts.size_wh, scale)
            key = frame_key(facts.run, facts.sequence)
            header = TYPES["std_msgs/msg/Header"](
                stamp=message.header.stamp, frame_id=f"{key} {message.header.frame_id}"
            )
            small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            self._preview.publish(to_image(TYPES, header, small))
        if self._copy.get_subscription_count() and not (self._replaying or self.disk_is_full):
            compressed = hasattr(message, "format")
            self._copy.publish(
                message if compressed else to_compressed_image(TYPES, message.header, image)
            )

    def _cut(self, message: Any) -> None:
        request = Request.read(from_note(message))
        for image, facts in self._held:
            if (facts.run, facts.sequence) == request[:2]:
                self._asked = facts.sequence
                if request.embed:
                    wanted = CropRequest(facts.run, facts.sequence, request.embed)
                    self.to_embed.append((wanted, wanted.crops(image)))
                if request.boxes:
                    self._send_crops(request.boxes, image, facts)

    def _send_crops(
        self, wanted: dict[int, list[float]], image: np.ndarray, facts: FrameFacts
    ) -> None:
        xywh = boxes.clip(np.array(list(wanted.values())), facts.size_wh)
        for track, box, patch in zip(wanted, xywh, cut_patches(image, xywh, facts.scale)):
            crop = Crop(track, facts.sequence, close_up(image, box), patch)
            self._crops.publish(to_note(TYPES, crop.record()))
