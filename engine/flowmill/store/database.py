"""The SQLite file in a data folder, which holds results' records and the history of runs."""

from __future__ import annotations

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flowmill._util.messages import FlowmillError
from flowmill._util.network_share import is_on_network_share

VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE results (
    serial INTEGER PRIMARY KEY, id TEXT UNIQUE, node TEXT, iteration INTEGER, state TEXT,
    record TEXT, checksum INTEGER, archived INTEGER DEFAULT 0, dropped INTEGER DEFAULT 0);
CREATE INDEX results_by_iteration ON results (iteration);
CREATE INDEX results_by_node ON results (node, iteration);
CREATE INDEX results_running ON results (state) WHERE state = 'running';
CREATE TABLE latest (key TEXT PRIMARY KEY, node TEXT, result TEXT) WITHOUT ROWID;
CREATE INDEX latest_by_node ON latest (node);
CREATE INDEX latest_by_result ON latest (result);
CREATE TABLE blocks (id TEXT PRIMARY KEY, parts INTEGER, bytes INTEGER) WITHOUT ROWID;
CREATE TABLE uses (result TEXT, block TEXT, PRIMARY KEY (result, block)) WITHOUT ROWID;
CREATE INDEX uses_by_block ON uses (block);
CREATE TABLE notes (node TEXT PRIMARY KEY, notes TEXT) WITHOUT ROWID;
CREATE TABLE flowcharts (digest TEXT PRIMARY KEY, project TEXT);
CREATE TABLE iterations (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, archive TEXT DEFAULT '', number INTEGER,
    cause TEXT, label TEXT, state TEXT, started REAL, finished REAL, variables TEXT,
    flowchart TEXT, nodes TEXT);
CREATE INDEX iterations_by_archive ON iterations (archive, number);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# They would run whatever queries their author chose.
_VIEWS_AND_TRIGGERS = "SELECT 1 FROM sqlite_master WHERE type NOT IN ('table', 'index')"
# A rollback journal begins with this once it is whole, and ends with it if it names another file.
_JOURNAL_MARK = bytes.fromhex("d9d505f920a163d7")


class DamagedDatabase(FlowmillError):
    """The error for a history file that SQLite cannot read, or that Flowmill did not write."""


class Database:
    """A SQLite file that the first write creates. Until then, reads give no rows."""

    schema = _SCHEMA
    # True if a commit must outlast a power cut.
    is_durable = False

    def __init__(self, path: Path) -> None:
        self.path = path
        # Why the file cannot be read, if so.
        self.problem: FlowmillError | None = None
        self._connection: sqlite3.Connection | None = None
        # Also held by those who act on what they have read.
        self.lock = threading.RLock()

    def read(self, query: str, *values: Any) -> list[Any]:
        """Give a query's rows. If the file cannot be read, give none and set `problem`."""
        with self.lock:
            if self.problem or not (self._connection or os.path.exists(self.path)):
                return []
            try:
                connection = self._connect(create=False)
                return connection.execute(query, values).fetchall() if connection else []
            except (sqlite3.Error, UnicodeError, OSError) as error:
                self.problem = self._explain(error)
            except FlowmillError as error:
                self.problem = error
            return []

    def value(self, query: str, *values: Any) -> Any:
        """Give the first value of a query's first row, or None if it has no rows."""
        return next((row[0] for row in self.read(query, *values)), None)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self.lock:
            try:
                connection = self._connect(create=True)
                assert connection
                with connection:
                    yield connection
            except (sqlite3.Error, UnicodeError) as error:
                problem = self._explain(error)
                if isinstance(problem, DamagedDatabase):
                    self.problem = problem
                raise problem from error

    def close(self) -> None:
        with self.lock:
            if self._connection:
                self._connection.close()
            self._connection, self.problem = None, None

    def copy_to(self, copy: Database) -> None:
        with self.lock, copy.writing() as target:
            if self.read("SELECT 1") and self._connection:
                self._connection.backup(target)

    def set_aside(self) -> None:
        self.close()
        files = map(self._beside, ("", "-wal", "-shm", "-journal"))
        try:
            for file in filter(os.path.lexists, files):
                file.replace(file.with_name(f"damaged-{file.name}"))
        except OSError as error:
            raise FlowmillError(
                f'The damaged history database "{self.path}" cannot be set aside: '
                f"{error.strerror}. Close other programs that have this project open."
            ) from error

    def check_for_links(self) -> None:
        """Refuse a data folder with links, which could lead to the user's other files."""
        folder = self.path.parent
        if folder.is_symlink() or (folder.is_dir() and any(map(Path.is_symlink, folder.iterdir()))):
            raise FlowmillError(
                f'"{folder}" holds links to other places, so Flowmill will not use it. Delete '
                "it and execute again. The preferences can keep results in another folder."
            )

    def _beside(self, ending: str) -> Path:
        return self.path.with_name(self.path.name + ending)

    def _connect(self, create: bool) -> sqlite3.Connection | None:
        if self._connection:
            return self._connection
        self.check_for_links()
        if _is_foreign_journal(self._beside("-journal")):
            raise self._damaged()
        # In a read-only folder SQLite cannot make the index of its log.
        writable = os.access(self.path.parent, os.W_OK)
        options = "" if writable else "?immutable=1"
        # Unlike `as_uri`, this spells Windows' network paths in a way that SQLite accepts.
        address = f"file:{quote(os.fsencode(self.path.absolute()), safe='')}{options}"
        connection = sqlite3.connect(address, uri=True, check_same_thread=False, timeout=10)
        try:
            connection.execute("PRAGMA trusted_schema = OFF")
            # SQLite does not notice a changed byte inside a value.
            connection.create_function("crc32", 1, lambda text: zlib.crc32(str(text).encode()))
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise FlowmillError(
                    f'The results in "{self.path.parent}" are from a newer Flowmill. '
                    "Update Flowmill, or delete that folder and execute again."
                )
            if connection.execute(_VIEWS_AND_TRIGGERS).fetchone():
                raise self._damaged()
            if writable and (version or create):
                choose_journal(connection, self.path, is_new=version == 0)
            if self.is_durable:
                connection.execute("PRAGMA synchronous = EXTRA")
            if version == 0 and create:
                connection.executescript(self.schema)
            if version or create:
                self._connection = connection
        finally:
            if not self._connection:
                connection.close()
        return self._connection

    def _damaged(self) -> DamagedDatabase:
        return DamagedDatabase(
            f'The history database "{self.path}" is damaged, so stored results cannot be '
            "found. The flowchart is intact: execute it to start a new history."
        )

    def _explain(self, error: Exception) -> FlowmillError:
        name = getattr(error, "sqlite_errorname", "")
        garbled = isinstance(error, UnicodeDecodeError) or "Could not decode" in str(error)
        if garbled or name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return self._damaged()
        return FlowmillError(
            f'"{self.path}" cannot be used: {error}. '
            "Check that its disk has room and that its folder may be written to."
        )


def choose_journal(connection: sqlite3.Connection, path: Path, is_new: bool) -> None:
    """Use WAL mode on a local disk, and a rollback journal on a network share.

    WAL mode needs memory that all users of the file share, which two computers do not. A file that
    has left it never returns to it, since the computer that serves the share sees a local disk.
    """
    if is_on_network_share(path):
        connection.execute("PRAGMA journal_mode = DELETE")
    elif is_new:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("PRAGMA journal_mode = WAL")
    in_wal_mode = connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
    connection.execute(f"PRAGMA synchronous = {'NORMAL' if in_wal_mode else 'FULL'}")


def _is_foreign_journal(path: Path) -> bool:
    """Tell whether a journal is not Flowmill's. Playing one back deletes any file that it names."""
    if not path.is_file():
        return path.exists()
    with suppress(FileNotFoundError), path.open("rb") as journal:
        start = journal.read(len(_JOURNAL_MARK))
        journal.seek(max(journal.seek(0, os.SEEK_END) - len(_JOURNAL_MARK), 0))
        return journal.read() == _JOURNAL_MARK or (any(start) and start != _JOURNAL_MARK)
    return False
