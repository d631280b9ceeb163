"""Fast DDS leaves a killed process's shared memory behind, a segment for each respawn."""

from __future__ import annotations

import fcntl
import time
from contextlib import suppress
from pathlib import Path

_YOUNG = 1.0  # seconds in which an owner may not yet have taken its lock


def remove_orphans(folder: Path = Path("/dev/shm")) -> None:
    """Delete the segments whose owner's lock is free, as `fastdds shm clean` does."""
    for prefix in ("fastrtps", "fastdds"):
        for lock in folder.glob(f"{prefix}_{'[0-9a-f]' * 16}_el"):
            with suppress(OSError), lock.open("rb") as file:
                if abs(time.time() - lock.stat().st_mtime) > _YOUNG:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    lock.with_name(lock.name[: -len("_el")]).unlink(missing_ok=True)
                    lock.unlink()
