"""Newest frame wins."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any


class NewestWorker:
    """Handles items on a thread of its own. A new item replaces the one that was waiting."""

    def __init__(self, handle: Callable[[Any], None]) -> None:
        self.dropped = 0
        self._handle = handle
        self._waiting: Any = None
        self._stopping = False
        self._failure: Exception | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def offer(self, item: Any) -> None:
        """Leave an item for the thread; this never waits for it."""
        with self._changed:
            self.dropped += self._waiting is not None
            self._waiting = item
            self._changed.notify()

    def check(self) -> None:
        """Raise, in the caller's thread, whatever ended the worker."""
        if self._failure is not None:
            raise self._failure

    def stop(self, patience: float) -> bool:
        """Let the item in hand finish, and tell whether it did within `patience` seconds."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(patience)
        return not self._thread.is_alive()

    def _work(self) -> None:
        while self._failure is None:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or self._waiting is not None)
                if self._stopping:
                    return
                item, self._waiting = self._waiting, None
            try:
                self._handle(item)
            except Exception as error:
                self._failure = error
