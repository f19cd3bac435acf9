"""Tells whether a file, or the list of files in a folder, differs from when it was read."""

from __future__ import annotations

import functools
import hashlib
import os
import stat
import sys
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import xxhash

from flowmill._util.ignored_files import is_ignored

ABSENT = "absent"
_CHUNK_BYTES = 1 << 18
# Some file systems keep times to two seconds, so a second write may leave them as they are.
_SETTLED_SECONDS = 2


@dataclass(frozen=True)
class Watched:
    """A file that a node has read or, with a pattern, a folder that it has listed."""

    path: Path
    pattern: str
    # A file's size and time, or a hash of all names that match.
    stamp: str
    # XXH3-128 of a file's bytes, or of the names but for clutter. Empty in a preview and in
    # results that version 0.1 stored, where the stamp must do.
    digest: str = ""
    # When the system last noted a change, which no program can set back. It is not stored.
    touched: int = field(default=0, compare=False)

    @classmethod
    def now(cls, path: Path, pattern: str = "") -> Watched:
        """Take the stamp, without reading any file."""
        try:
            if pattern:
                return _listing(path, pattern)
            status = path.stat()
        except (OSError, ValueError, NotImplementedError):
            return cls(path, pattern, ABSENT)
        return cls(path, "", f"{status.st_size}:{status.st_mtime_ns}", touched=status.st_ctime_ns)

    @property
    def size(self) -> int:
        """The file's bytes, or 0 for a folder and for a file that is absent."""
        return 0 if self.pattern or self.stamp == ABSENT else int(self.stamp.partition(":")[0])

    def with_digest(self, begun: RunningDigest | None = None) -> Watched:
        """Add the hash of the file's bytes, unless it has changed since the stamp was taken."""
        digest = self.digest or file_digest(self.path, afresh=True, begun=begun)
        is_same = self.pattern or Watched.now(self.path).stamp == self.stamp
        return replace(self, digest=digest) if is_same else self

    def has_changed(self, *, afresh: bool = False) -> bool:
        """Compare the bytes with those that were read. `afresh` is as in `file_digest`."""
        now = Watched.now(self.path, self.pattern)
        if not self.digest:
            return now.stamp != self.stamp
        if not now.may_equal(self):
            return True
        return not self.pattern and file_digest(self.path, afresh=afresh) != self.digest

    def may_equal(self, other: Watched) -> bool:
        """Compare what takes no reading: the files' sizes, or the folders' names."""
        if self.pattern:
            return self.digest == other.digest
        return self.stamp.partition(":")[0] == other.stamp.partition(":")[0]

    def was_touched(self) -> bool:
        """Tell whether a file may have been written since `now`, even with its time put back."""
        if self.pattern:
            return False
        now = Watched.now(self.path)
        return (now.stamp, now.touched) != (self.stamp, self.touched)


class RunningDigest:
    """The hash of a file's bytes so far, fed by a node that reads the file anyway.

    Chunks may come twice, from several threads, or not at all: each byte is hashed once, and
    those that are left out are read from the file.
    """

    def __init__(self, path: Path) -> None:
        self.started = time.time()
        self._path, self._hash, self._end = path, xxhash.xxh3_128(), 0
        self._lock = threading.Lock()

    def add(self, offset: int, chunk: bytes) -> None:
        with self._lock:
            if offset > self._end:
                self._read_up_to(offset)
            if offset <= self._end:
                self._update(memoryview(chunk)[self._end - offset :])

    def finish(self) -> str:
        with self._lock:
            self._read_up_to(sys.maxsize)
            return self._hash.hexdigest()

    def _read_up_to(self, end: int) -> None:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._end)
            while chunk := file.read(min(_CHUNK_BYTES, end - self._end)):
                self._update(chunk)

    def _update(self, chunk: bytes | memoryview) -> None:
        self._hash.update(chunk)
        self._end += len(chunk)


def file_digest(path: Path, *, afresh: bool = False, begun: RunningDigest | None = None) -> str:
    """Give the XXH3-128 hash of a file's bytes, or "" if it is no file that can be read.

    Unless `afresh`, it is remembered while the system's record of the file stays the same. That
    is good enough for a display, but no proof: Windows keeps no time that a program cannot set.
    """
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return ""
        cached = _digest_cache(
            path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )
        if cached and not afresh:
            return cached[0]
        running = begun or RunningDigest(path)
        digest = running.finish()
    except (OSError, ValueError):
        return ""
    cached[:] = [digest] if running.started - status.st_ctime > _SETTLED_SECONDS else []
    return digest


@functools.lru_cache(maxsize=100_000)
def _digest_cache(path: Path, *status: int) -> list[str]:
    """Give the list that holds the digest of a file in this state, once it is known."""
    return []


def fingerprint(path: Path, check_stop: Callable[[], None], size: int = sys.maxsize) -> str:
    """Checksum a file's first `size` bytes, since copying or syncing changes its times."""
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(min(1 << 22, size - file.tell())):
            check_stop()
            checksum = zlib.crc32(chunk, checksum)
        return f"{file.tell()}:{checksum:08x}"


def _listing(folder: Path, pattern: str) -> Watched:
    paths = sorted((file.relative_to(folder) for file in folder.glob(pattern)), key=os.fsencode)
    stamp = hashlib.sha256(b"\0".join(map(os.fsencode, paths))).hexdigest()
    files = (path.as_posix() for path in paths if (folder / path).is_file())
    inputs = (os.fsencode(name) for name in files if not is_ignored(name))
    return Watched(folder, pattern, stamp, xxhash.xxh3_128_hexdigest(b"\0".join(inputs)))
