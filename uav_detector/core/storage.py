"""Files that are either whole or untouched, whenever the power goes."""

from __future__ import annotations

import fcntl
import hashlib
import json
import mmap
import os
import shutil
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from uav_detector.core import limits
from uav_detector.core.errors import UserError

# How the files that we write begin, and what they have in them. Archives state their kind.
_MARKS = {
    "model": (b"\x08", b"\n\x0cuav_detector\x12"),  # our key in ONNX's metadata
    "report": (b"", " · uav_detector</title>".encode()),
}


def guard_output(path: Path, kind: str, overwrite: bool) -> None:
    """Refuse to write over a file of another kind or, without `overwrite`, over any.

    Args:
        path: The file to be written. An empty one, as `mktemp` leaves, counts as none.
        kind: `model`, `report`, `gallery` or `checkpoint`.
        overwrite: Whether the user has asked to replace the file.

    """
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if not (path.is_file() and _is_of_kind(path, kind)):
        raise UserError(f"{path} exists and is not a uav_detector {kind}; choose another name")
    if not overwrite:
        raise UserError(f"{path} exists already; choose another name, or give --overwrite")


def _is_of_kind(path: Path, kind: str) -> bool:
    if kind not in _MARKS:
        with suppress(Exception), zipfile.ZipFile(path) as archive, archive.open(
            "header.npy"
        ) as header:
            return json.dumps({"kind": kind})[:-1].encode() in header.read(1024)
        return False
    start, mark = _MARKS[kind]
    if path.stat().st_size > limits.MODEL_BYTES:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content[: len(start)] == start and content.find(mark) >= 0


@contextmanager
def replacing_files(folder: Path, earlier: Callable[[], list[Path]]) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block succeeds.

    `earlier` lists the files that they replace, or refuses. It is asked before the block, and
    again after it, as another run may have finished meanwhile.
    """
    earlier()
    scratch, is_new = folder / f".{uuid.uuid4().hex}.partial", not folder.exists()
    scratch.mkdir(parents=True)
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        if is_new:
            with suppress(OSError):  # something else has been put there
                folder.rmdir()
        raise
    with locked(folder):
        try:
            stale = earlier()
        except UserError as error:
            raise UserError(f"{error}. This run's results are in {scratch}") from error
        for file in stale:
            file.unlink(missing_ok=True)
            for parent in file.relative_to(folder).parents:
                with suppress(OSError):  # only an empty folder goes
                    (folder / parent).rmdir()
        for file in [path for path in scratch.rglob("*") if path.is_file()]:
            target = folder / file.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(str(file), target)
        shutil.rmtree(scratch)
        sync(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path`, synced to disk, if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        if path.exists():
            shutil.copymode(path, scratch)
        sync(scratch)
        scratch.replace(path)
        sync(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch(folder: Path) -> None:
    """Delete what `replacing` left in a folder when it was killed."""
    for path in filter(Path.is_file, folder.glob(f".{'[0-9a-f]' * 32}.*")):
        path.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process holds the folder. The lock dies with its holder."""
    folder.mkdir(parents=True, exist_ok=True)
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def sync(path: Path) -> None:
    """Wait until a file, or a folder's names, are on disk."""
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def user_folder(kind: str) -> Path:
    """Return our folder for `cache`, `data` or `state`, by the XDG rules."""
    usual = {"cache": ".cache", "data": ".local/share", "state": ".local/state"}[kind]
    return Path(os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / usual, "uav_detector")


def sha256(path: Path) -> str:
    """Return a file's hash, as `sha256sum` prints it."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_bounded(path: Path, limit: int) -> bytes:
    """Return a file's content, unless it is larger than any real one of its kind."""
    if path.stat().st_size > limit:
        raise UserError(f"{path} is over the limit of {limit // 10**6} MB; check it, or split it")
    return path.read_bytes()


def read_text(path: Path, limit: int = limits.TEXT_BYTES) -> str:
    """Return a user's text file. What is not Unicode is left for its parser to point at."""
    content = read_bounded(path, limit)
    return content.decode(json.detect_encoding(content), "replace")


def read_yaml(path: Path, as_text: bool = False) -> dict[Any, Any]:
    """Return the mapping in a YAML file. With `as_text`, `no` and `010` stay as written."""
    content = read_bounded(path, limits.TEXT_BYTES)
    try:
        # A few lines of aliases can stand for gigabytes.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(content)):
            raise ValueError("it uses an alias, *name; write the value out")
        document = yaml.load(content, yaml.BaseLoader if as_text else yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "").split())
        raise UserError(f"{path} is not valid YAML ({cause}); mend it") from error
    if not isinstance(document, dict):
        raise UserError(f"{path} holds no settings; write lines of `name: value`")
    return document


def write_archive(
    path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Store arrays and a JSON header as an .npz file that needs no unpickling."""
    text = json.dumps({"kind": kind, "format_version": version, **header})
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_archive(
    path: Path, kind: str, version: int, header_only: bool = False
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and arrays of a file from `write_archive`, up to this version."""
    if not path.is_file():
        raise UserError(f"{path}: no such {kind} file; check the path")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            members = archive.zip.infolist() if archive.zip else []
            if sum(member.file_size for member in members) > limits.ARCHIVE_BYTES:
                raise UserError(f"{path} is over the limit of {limits.ARCHIVE_BYTES // 10**9} GB")
            names = ["header"] if header_only else archive.files
            arrays = {name: archive[name] for name in names}
        header = json.loads(arrays.pop("header").tobytes())
        found_kind, found_version = header.pop("kind"), header["format_version"]
    except UserError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        raise UserError(
            f"{path} is cut short, damaged or not a {kind}; restore it or make it again"
        ) from error
    if found_kind != kind:
        raise UserError(f"{path} is a {found_kind}; give a {kind} instead")
    if found_version not in range(1, version + 1):
        raise UserError(
            f"{path} has {kind} format {found_version} and this release reads {version}; "
            "upgrade uav_detector"
        )
    return header, arrays
