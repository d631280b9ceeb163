"""`operator_node`'s end of `menu_node`.

A click is an ordinary message, which any host could publish. The node that signs commands must
therefore take clicks only from a process that no other host can reach.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from uav_detector.messages.operator import Entry
from uav_detector.ros.launch.planning import loopback_environment

_PATIENCE = 5.0  # seconds


class Menus:
    """Starts the process, and again if it has died."""

    def __init__(self, namespace: str) -> None:
        module = "uav_detector.ros.nodes.menu_node"
        self._command = [sys.executable, "-m", module, "--ros-args", "-r", f"__ns:={namespace}"]
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **loopback_environment(os.environ)},
        )
        assert process.stdout
        os.set_blocking(process.stdout.fileno(), False)
        return process

    def show(
        self,
        frame: str,
        places: Sequence[Sequence[float]],
        entries: Sequence[Entry],
        names: Sequence[str],
    ) -> None:
        """See `InteractiveMarkers.show`."""
        if self._process.poll() is not None:
            self._process = self._start()
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps([frame, places, entries, names]).encode() + b"\n")
            self._process.stdin.flush()

    def clicks(self) -> list[str]:
        """Return the commands that have been clicked since the last call."""
        assert self._process.stdout
        return (self._process.stdout.read() or b"").decode().splitlines()

    def close(self) -> None:
        """Stop the process."""
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE)
