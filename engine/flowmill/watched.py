"""Tells whether a file, or the list of files in a folder, differs from when it was read."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Watched:
    path: Path
    pattern: str
    stamp: str

    @classmethod
    def now(cls, path: Path, pattern: str = "") -> Watched:
        return cls(path, pattern, _stamp(path, pattern))

    def has_changed(self) -> bool:
        return _stamp(self.path, self.pattern) != self.stamp


def _stamp(path: Path, pattern: str) -> str:
    try:
        if pattern:
            names = sorted(os.fsencode(file.relative_to(path)) for file in path.glob(pattern))
            return hashlib.sha256(b"\0".join(names)).hexdigest()
        status = path.stat()
    except (OSError, ValueError, NotImplementedError):
        return "absent"
    return f"{status.st_size}:{status.st_mtime_ns}"
