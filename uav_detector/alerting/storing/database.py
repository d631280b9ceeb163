"""Numbered records in SQLite, which go on being written when the disk is full."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

FORMAT_VERSION = 1
RESERVE = 8 * 2**20  # bytes that the file keeps free within itself: some 700 alerts
_PAGE = 4096
_LEAF = 0x0D  # the first byte of a page that holds a table's rows
_BALLAST = -1  # the key under which the reserve is made
_SCHEMA = f"""
    PRAGMA page_size = {_PAGE};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE records (key INTEGER PRIMARY KEY, crc INTEGER, body BLOB);
"""


class Database:
    """Every method raises `sqlite3.Error` if the disk fails it."""

    def __init__(self, path: Path) -> None:
        self._connection = connection = sqlite3.connect(path)
        # The rollback journal keeps its size, so a commit needs no new block of the disk. Deleted
        # rows are zeroed, so that `salvage` finds no outdated one.
        connection.executescript(
            "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
        )
        if not self._pragma("user_version"):
            connection.executescript(f"BEGIN; {_SCHEMA} COMMIT")
        self.version = self._pragma("user_version")

    def _pragma(self, name: str) -> int:
        return self._connection.execute(f"PRAGMA {name}").fetchone()[0]

    def read(self) -> dict[int, bytes]:
        """Return every record, unless anything is damaged."""
        rows = self._connection.execute("SELECT * FROM records").fetchall()
        [(verdict,)] = self._connection.execute("PRAGMA quick_check(1)")
        if verdict != "ok" or not all(map(_is_whole, rows)):
            raise sqlite3.DatabaseError("a page or a record is damaged")
        return {key: body for key, _, body in rows if key != _BALLAST}

    def write(self, records: Mapping[int, bytes | None]) -> None:
        """Store records, or delete those that are None. All are on disk on return, or none."""
        with self._connection as connection:
            for key, body in records.items():
                if body is None:
                    connection.execute("DELETE FROM records WHERE key = ?", (key,))
                else:
                    row = (key, zlib.crc32(body), body)
                    connection.execute("REPLACE INTO records VALUES (?, ?, ?)", row)

    def top_up(self) -> None:
        """Grow the file, so that it has room within itself."""
        if self._pragma("freelist_count") * _PAGE < RESERVE // 2:
            self.write({_BALLAST: bytes(RESERVE)})
        self.write({_BALLAST: None})

    def close(self) -> None:
        """Close the file."""
        self._connection.close()


def _is_whole(row: tuple[object, object, object]) -> bool:
    return isinstance(row[2], bytes) and zlib.crc32(row[2]) == row[1]


def salvage(path: Path) -> dict[int, bytes]:
    """Return the whole records of a damaged file, which stays as it is.

    A copy gets a sound first page, and each page of rows is then read as a table of its own.
    """
    records: dict[int, bytes] = {}
    with TemporaryDirectory(dir="/dev/shm") as folder:  # the disk may be full
        scratch = Path(folder, "copy.db")
        with closing(sqlite3.connect(scratch)) as empty:
            empty.executescript(_SCHEMA)
        first = bytearray(scratch.read_bytes()[:_PAGE])
        first[28:32] = bytes(4)  # the count of pages, which then follows from the file's size
        scratch.write_bytes(first + path.read_bytes()[_PAGE:])
        for page in _leaves(scratch):
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(scratch)) as copy:
                copy.execute("PRAGMA writable_schema = ON")
                copy.executescript(f"UPDATE sqlite_master SET rootpage = {page}")
            records.update(_whole_rows(scratch))
    records.pop(_BALLAST, None)
    return records


def _leaves(path: Path) -> list[int]:
    kinds = path.read_bytes()[::_PAGE]
    return [number for number, kind in enumerate(kinds, 1) if kind == _LEAF]


def _whole_rows(path: Path) -> Iterator[tuple[int, bytes]]:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as copy:
        copy.text_factory = bytes
        for (key,) in copy.execute("SELECT key FROM records").fetchall():
            with suppress(sqlite3.DatabaseError):  # a long one goes on in other pages
                row = copy.execute("SELECT * FROM records WHERE key = ?", (key,)).fetchone()
                if row and _is_whole(row):
                    yield key, row[2]
