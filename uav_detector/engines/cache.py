"""Built engines, and the timings behind them, on disk."""

from __future__ import annotations

import hashlib

from uav_detector.core.storage import replacing, user_folder

_DIGEST_BYTES = 32


class CacheEntry:
    """The place of one file. `key` must hold everything that it depends on."""

    def __init__(self, kind: str, *key: object) -> None:
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        self.path = user_folder("cache") / f"{name}.{kind}"

    def read(self) -> bytes | None:
        """Return the content, unless it is missing or damaged."""
        stored = self.path.read_bytes() if self.path.is_file() else b""
        digest, plan = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return plan if hashlib.sha256(plan).digest() == digest else None

    def write(self, plan: bytes) -> None:
        """Store the content atomically."""
        with replacing(self.path) as scratch:
            scratch.write_bytes(hashlib.sha256(plan).digest() + plan)
