"""Keeps the methods that `dataclasses` compiles, which no .pyc file holds: a tenth of a start."""

from __future__ import annotations

import dataclasses
import marshal
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType
from typing import Any

import appdirs


@contextmanager
def cached_dataclasses() -> Iterator[None]:
    folder = Path(appdirs.user_cache_dir("flowmill", appauthor=False))
    file = folder / f"dataclasses-{sys.hexversion:x}"
    compiled: dict[str, CodeType] = {}
    # Packed for the checksum, since two processes may write it at once.
    with suppress(OSError, zlib.error):
        compiled.update(marshal.loads(zlib.decompress(file.read_bytes())))
    known = len(compiled)

    def run(source: str, *namespaces: dict[str, Any]) -> None:
        if source not in compiled:
            compiled[source] = compile(source, "<string>", "exec", dont_inherit=True)
        exec(compiled[source], *namespaces)

    # Within that module alone, this hides the built-in function.
    vars(dataclasses)["exec"] = run
    yield
    if len(compiled) > known:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            file.write_bytes(zlib.compress(marshal.dumps(dict(compiled))))
