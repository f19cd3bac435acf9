"""What every database can do, in standard SQL. Drivers override where theirs differs."""

from __future__ import annotations

import os
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

from flowmill import Context, NodeError, Table, pl
from flowmill.connections import Login
from flowmill.values.types import type_name
from flowmill_nodes.connections._waiting import GLANCE, interrupting

BATCH_ROWS = 50_000
# A query's columns, whose names may repeat. A batch's types may differ from the next one's.
Batch = list["pl.Series"]

_CAUSES = (
    (
        "password authentication|access denied for user.*using password|no password supplied",
        "refused the user name or the password",
        "Correct them under Connections.",
    ),
    (
        "certificate|server does not support ssl|ssl is required",
        "offers no encryption that can be verified",
        "Give the connection the server's certificate, or set its encryption to none.",
    ),
    ("timeout expired|timed out", "timed out", "Check its address and the network."),
    (
        "connection refused|can't connect|resolve host|translate host|unreachable",
        "cannot be reached",
        "Check that the server is running, and its host and port.",
    ),
    (
        "closed the connection|lost connection|gone away|terminating connection|connection is "
        "(lost|closed)|connection was killed|connection reset|connection not open",
        "dropped the connection",
        "Nothing was kept. Execute again once the server is back.",
    ),
    (
        "database is locked|could not set lock",
        "is locked by another program",
        "Close it there, then execute again.",
    ),
)
_file_locks: dict[str, threading.Lock] = {}


class Database:
    # What the driver raises.
    errors: ClassVar[tuple[type[Exception], ...]]
    sql_types: ClassVar[Mapping[str, str]] = {
        "text": "TEXT",
        "integer": "BIGINT",
        "number": "DOUBLE PRECISION",
        "decimal": "DECIMAL(38,{scale})",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "datetime": "TIMESTAMP",
        "zoned": "TIMESTAMPTZ",
        "time": "TIME",
        "duration": "INTERVAL",
    }
    link: Any

    def __init__(self, context: Context, login: Login, writing: bool) -> None:
        self.context, self.login, self.writing = context, login, writing
        self.connection = login.connection
        self.ending = context.cleanup.enter_context(ExitStack())

    def close(self) -> None:
        self.ending.close()

    def open(self) -> None:
        raise NotImplementedError

    def interrupt(self) -> None:
        self.link.interrupt()

    def tables(self) -> list[str]:
        raise NotImplementedError

    def read(self, query: str, variables: Mapping[str, Any]) -> Iterator[Batch]:
        """Gives at least one batch."""
        raise NotImplementedError

    def columns(self, table: str) -> dict[str, str] | None:
        """The declared type of each column, or None if there is no such table."""
        raise NotImplementedError

    def has_rows(self, table: str) -> bool:
        first = f"SELECT 1 FROM {self.quote_table(table)} LIMIT 1"
        return bool(self.columns(table) and self.execute(first).fetchall())

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        """`table` is quoted already, as for the other methods that write."""
        raise NotImplementedError

    def execute(self, statement: str, values: Sequence[Any] | None = None) -> Any:
        return self.link.execute(statement, *([values] if values else []))

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def listed(self, names: Sequence[str]) -> str:
        return ", ".join(map(self.quote, names))

    def split(self, table: str) -> tuple[str, str]:
        """The schema ("" for the usual one) and the name. A dot parts them only after a schema."""
        schema, dot, name = table.partition(".")
        return (schema, name) if dot and self.has_schema(schema) else ("", table)

    def has_schema(self, name: str) -> bool:
        found = self.execute("SELECT schema_name FROM information_schema.schemata").fetchall()
        return (name,) in found

    def quote_table(self, table: str) -> str:
        return ".".join(self.quote(part) for part in self.split(table) if part)

    def sql_type(self, rows: Table, column: str, is_key: bool) -> str:
        dtype = rows.dtype(column)
        name = "zoned" if getattr(dtype, "time_zone", None) else type_name(dtype)
        return self.sql_types[name].format(scale=getattr(dtype, "scale", 0))

    def create(self, table: str, rows: Table, keys: Sequence[str], replacing: bool) -> str:
        """Takes the table's name as typed, and gives the quoted one to insert into."""
        quoted = self.quote_table(table)
        if replacing:
            self.execute(f"DROP TABLE {quoted}")
        self.execute(f"CREATE TABLE {quoted} ({self.definition(rows, keys)})")
        return quoted

    def definition(self, rows: Table, keys: Sequence[str]) -> str:
        parts = [f"{self.quote(n)} {self.sql_type(rows, n, n in keys)}" for n in rows.columns]
        return ", ".join(parts + [f"PRIMARY KEY ({self.listed(keys)})"] * bool(keys))

    def check_can_undo(self, table: str) -> None:
        """Refuses an existing table whose changes a rollback would not undo."""

    def stage(self, table: str, columns: Sequence[str], keys: Sequence[str]) -> str:
        """An empty temporary table with some of a table's columns."""
        staged = self.quote(scratch_name())
        like = f"SELECT {self.listed(columns)} FROM {table} WHERE 1 = 0"
        self.execute(f"CREATE TEMPORARY TABLE {staged} AS {like}")
        return staged

    def merge(self, table: str, staged: str, columns: Sequence[str], keys: Sequence[str]) -> None:
        same = " AND ".join(f"t.{key} = s.{key}" for key in map(self.quote, keys))
        if others := [self.quote(name) for name in columns if name not in keys]:
            self.execute(self.update_statement(table, staged, others, same))
        values = ", ".join(f"s.{self.quote(name)}" for name in columns)
        self.execute(
            f"INSERT INTO {table} ({self.listed(columns)}) SELECT {values} FROM {staged} AS s "
            f"LEFT JOIN {table} AS t ON {same} WHERE t.{self.quote(keys[0])} IS NULL"
        )

    def update_statement(self, table: str, staged: str, columns: Sequence[str], same: str) -> str:
        changes = ", ".join(f"{name} = s.{name}" for name in columns)
        return f"UPDATE {table} AS t SET {changes} FROM {staged} AS s WHERE {same}"

    def commit(self) -> None:
        self.link.commit()

    def detail(self, error: Exception) -> str:
        return str(error)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        with self.login.guarded():
            try:
                yield
            except self.errors as error:
                detail = " ".join(self.login.redact(self.detail(error)).split())[:500].rstrip(".")
                cause, remedy = next(
                    (said for pattern, *said in _CAUSES if re.search(pattern, detail.lower())),
                    ("refused", "Check the node's settings against the database."),
                )
                problem = f'The database "{self.connection.name}" {cause}: {detail}.'
                raise NodeError(problem, remedy) from None

    @contextmanager
    def working(self, timeout: float | None) -> Iterator[None]:
        with interrupting(self.context, self.interrupt, timeout), self.explaining():
            yield

    def on_end(self, step: Callable[[], object]) -> None:
        """Errors in closing a broken connection would hide the one that broke it."""

        def quietly() -> None:
            with suppress(Exception):
                step()

        self.ending.callback(quietly)

    def own_file(self) -> Path:
        """The database's file, once no other node of this process is using it."""
        path = Path(os.path.realpath(os.path.expanduser(self.connection.path)))
        lock = _file_locks.setdefault(str(path), threading.Lock())
        while not lock.acquire(timeout=GLANCE):
            self.context.check_stop()
        self.ending.callback(lock.release)
        if self.writing:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.is_file():
            problem = f'There is no file "{path}".'
            raise NodeError(problem, "Choose the database's file.", setting="path")
        return path


def scratch_name() -> str:
    return f"flowmill_{secrets.token_hex(6)}"


def hang_up(descriptor: int) -> None:
    """Ends a call that waits on a socket, even if the server no longer answers."""
    line = socket.socket(fileno=descriptor)
    try:
        line.shutdown(socket.SHUT_RDWR)
    finally:
        line.detach()
