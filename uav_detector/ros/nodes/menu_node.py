"""`menu_node`, which `operator_node` starts: rviz's menus, where only this machine can click.

It reads what to show from its standard input, and writes each click to its standard output.
"""

from __future__ import annotations

import json
import os
import signal
import threading
from collections import deque

from uav_detector.messages.operator import Entry
from uav_detector.ros.operator.interactive_markers import InteractiveMarkers
from uav_detector.ros.runner import run
from uav_detector.ros.stage_node import StageNode

_LOOK = 0.1  # seconds


class MenuNode(StageNode):
    """Ends when its input does."""

    def __init__(self) -> None:
        super().__init__("menu_node")
        self._clicks = os.fdopen(os.dup(1), "w", 1)
        os.dup2(2, 1)  # DDS logs there too
        self._menus = InteractiveMarkers(self, lambda click: print(click, file=self._clicks))
        self._lines: deque[str] = deque(maxlen=1)
        threading.Thread(target=self._read, daemon=True).start()
        self.every(_LOOK, self._show)

    def _read(self) -> None:
        self._lines.extend(open(0, closefd=False))  # noqa: SIM115
        os.kill(os.getpid(), signal.SIGTERM)

    def _show(self) -> None:
        if self._lines:
            frame, places, entries, names = json.loads(self._lines.pop())
            self._menus.show(frame, places, [Entry(*entry) for entry in entries], names)

    def report(self, fault: str = "") -> None:
        """Send no diagnostics: `operator_node` speaks for it."""


if __name__ == "__main__":
    run(MenuNode)
