"""Opens a text file, packed or not, and gives its content as UTF-8."""

from __future__ import annotations

import codecs
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from flowmill import Fix, NodeError
from flowmill_nodes._io.reading.limits import (
    MOST_ROW_BYTES,
    MOST_UNPACKED_RATIO,
    check_row_size,
    check_unpacked_size,
)
from flowmill_nodes._io.reading.open_errors import cannot_open

# Told the offset and the bytes of each chunk that is read as it stands in the file.
OnChunk = Callable[[int, bytes], None] | None
_MOST_BYTES_TO_SKIM = 8 * 2**20
_LINE_END = re.compile(rb"[\r\n]")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class TextFile:
    """An open text file. UTF-8 is passed on unchecked, to be decoded inside `reading_text`."""

    def __init__(self, path: Path, encoding: str, resources: ExitStack, on_chunk: OnChunk) -> None:
        self._path, self._on_chunk = path, on_chunk
        self._raw = resources.enter_context(path.open("rb"))
        self.size = os.fstat(self._raw.fileno()).st_size
        self._content = _unpacked(path, self._raw, resources)
        self._bytes_read, self._is_measured = 0, self._content is self._raw
        start = self._content.peek(4)
        marked = (name for mark, name in _MARKS.items() if start.startswith(mark))
        self.encoding = next(marked, encoding or "utf-8")
        if start.startswith(codecs.BOM_UTF8):
            self._content.read(3)
        self._text = None
        if codecs.lookup(self.encoding).name != "utf-8":
            self._text = io.TextIOWrapper(self._content, self.encoding, newline="")

    @property
    def progress(self) -> float:
        return min(1.0, self._raw.tell() / max(self.size, 1))

    def ending(self, size: int) -> bytes:
        """Give about the last `size` bytes, or none if that means unpacking a long file."""
        is_wide = codecs.lookup(self.encoding).name.startswith(("utf-16", "utf-32"))
        if self._content is self._raw and not is_wide and self.size > size + self._raw.tell():
            self._raw.seek(self.size - size)
            return bytes(self._raw.read())
        if self.size > _MOST_BYTES_TO_SKIM:
            return b""
        ending = b""
        while chunk := self.read(2**20):
            ending = (ending + chunk)[-size:]
        return ending

    def read(self, size: int, *, lines_are_rows: bool = True) -> bytes:
        """Read about `size` bytes and on to the line's end. Give none at the end of the file.

        A line that is too long for a row is refused or, unless `lines_are_rows`, cut anywhere.
        """
        data: bytes
        if self._text:
            data = (self._text.read(size) + self._text.readline(MOST_ROW_BYTES)).encode()
        elif self._content is self._raw:
            # Finding the end first saves a copy of the chunk.
            start = self._raw.tell()
            self._raw.seek(min(start + size, max(self.size, start)))
            _rest_of_line(self._raw)
            end = self._raw.tell()
            self._raw.seek(start)
            data = self._raw.read(end - start)
            if self._on_chunk:
                self._on_chunk(start, data)
        else:
            data = self._content.read(size) + _rest_of_line(self._content)
        if lines_are_rows and len(data) >= MOST_ROW_BYTES and not data.endswith((b"\n", b"\r")):
            check_row_size(len(data) - max(data.rfind(b"\n"), data.rfind(b"\r")))
        self._bytes_read += len(data)
        if not self._is_measured and self._bytes_read > self._raw.tell() * MOST_UNPACKED_RATIO:
            self._is_measured = True
            _measure(self._path)
        return data


@contextmanager
def open_text(path: Path, encoding: str, on_chunk: OnChunk = None) -> Iterator[TextFile]:
    with ExitStack() as resources, reading_text(path, encoding):
        try:
            file = TextFile(path, encoding, resources, on_chunk)
        except LookupError:
            remedy = "Use a name such as utf-8, cp1252 or shift_jis."
            problem = f'"{encoding}" is not an encoding.'
            raise NodeError(problem, remedy, setting="encoding") from None
        yield file


@contextmanager
def reading_text(path: Path, encoding: str) -> Iterator[None]:
    """Explain what goes wrong while a file's text is read or decoded."""
    try:
        yield
    except UnicodeError as error:
        raise wrong_encoding(path, encoding) from error
    except OSError as error:
        raise cannot_open(path, error) from error
    except Exception as error:
        if isinstance(error, EOFError) or type(error).__module__ in ("zipfile", "zlib"):
            problem = f'"{path.name}" is a damaged archive: {error}.'
            raise NodeError(problem, "Get a new copy of it.", setting="path") from error
        raise


def wrong_encoding(path: Path, encoding: str) -> NodeError:
    return NodeError(
        f'"{path.name}" is not {encoding or "UTF-8"} text.',
        'Set "encoding" to the one it was saved in. Excel on Windows often uses cp1252.',
        setting="encoding",
        fix=None if encoding else Fix("Read as Windows-1252", {"encoding": "cp1252"}),
    )


def _rest_of_line(content: io.BufferedReader) -> bytes:
    """Read like `readline`, except that a lone carriage return ends a line too."""
    parts: list[bytes] = []
    size = 0
    while size < MOST_ROW_BYTES and (ahead := content.peek(1)):
        end = _LINE_END.search(ahead)
        parts.append(content.read(end.end() if end else len(ahead)))
        size += len(parts[-1])
        if end:
            if end[0] == b"\r" and content.peek(1).startswith(b"\n"):
                parts.append(content.read(1))
            break
    return b"".join(parts)


def _measure(path: Path) -> None:
    """Refuse a file that unpacks to too much, in far less time than parsing up to the limit."""
    with ExitStack() as resources:
        raw = resources.enter_context(path.open("rb"))
        content, size = _unpacked(path, raw, resources), 0
        while chunk := content.read(2**18):
            size += len(chunk)
            check_unpacked_size(path.name, raw.tell(), size)


def _unpacked(path: Path, raw: io.BufferedReader, resources: ExitStack) -> Any:
    if path.suffix.lower() == ".gz":
        import gzip

        return resources.enter_context(gzip.GzipFile(fileobj=raw))
    if path.suffix.lower() != ".zip":
        return raw
    import zipfile

    archive = resources.enter_context(zipfile.ZipFile(raw))
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    tables = [m for m in members if m.filename.lower().endswith((".csv", ".tsv"))] or members
    if len(tables) != 1:
        problem = f'"{path.name}" holds {len(tables)} files, not one.'
        raise NodeError(problem, "Unpack it, and read it with Folder Source.", setting="path")
    try:
        return resources.enter_context(archive.open(tables[0]))
    except RuntimeError as error:
        problem = f'"{path.name}" needs a password, or is packed in an unusual way.'
        raise NodeError(problem, "Unpack it first.", setting="path") from error
