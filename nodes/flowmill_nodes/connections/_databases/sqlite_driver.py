from __future__ import annotations

import datetime as dt
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, ClassVar
from urllib.parse import quote

from flowmill import Table, col, pl
from flowmill_nodes._templates import spelled
from flowmill_nodes.connections._databases.base import Batch, Database
from flowmill_nodes.connections._databases.parameters import bind
from flowmill_nodes.connections._databases.values import batches, decimals, moments, texts_of

_SECONDS_FOR_A_LOCK = 60
_DIGITS_OF_A_REAL = 15
_MOMENTS = {
    "DATETIME": "datetime",
    "TIMESTAMP": "datetime",
    "DATE": "date",
    "TIME": "time",
    "DURATION": "duration",
}


class Driver(Database):
    errors = (sqlite3.Error,)
    sql_types: ClassVar[Mapping[str, str]] = {
        **Database.sql_types,
        "number": "REAL",
        "duration": "DURATION",
    }

    def open(self) -> None:
        # SQLite refuses what `as_uri` makes of a Windows network path.
        path = quote(bytes(self.own_file()), safe="")
        address = f"file:{path}?mode={'rwc' if self.writing else 'ro'}"
        self.link = sqlite3.connect(
            address, uri=True, timeout=0.2, isolation_level=None, check_same_thread=False
        )
        self.on_end(self.link.close)
        self.link.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self.execute("BEGIN IMMEDIATE" if self.writing else "BEGIN")
        self.tables()

    def execute(self, statement: str, values: Sequence[Any] | None = None) -> Any:
        # SQLite's own wait for a lock cannot be stopped.
        deadline = time.monotonic() + _SECONDS_FOR_A_LOCK
        while True:
            try:
                return super().execute(statement, values)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                self.context.check_stop()

    def commit(self) -> None:
        self.execute("COMMIT")

    def has_schema(self, name: str) -> bool:
        return False

    def tables(self) -> list[str]:
        found = self.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return [name for (name,) in found if not name.startswith("sqlite_")]

    def columns(self, table: str) -> dict[str, str] | None:
        return dict(self.execute("SELECT name, type FROM pragma_table_info(?)", [table])) or None

    def read(self, query: str, variables: Mapping[str, Any]) -> Iterator[Batch]:
        statement, values = bind(query, "standard", variables, lambda _: "?")
        cursor = self.execute(statement, [_storable(value) for value in values])
        names = [column[0] for column in cursor.description or ()]
        try:
            # Only a view tells the declared types of a query's columns.
            unbound, _ = bind(query, "standard", variables, lambda _: "NULL")
            self.execute(f"CREATE TEMP VIEW flowmill_query AS {unbound}")
            declared = list((self.columns("flowmill_query") or {}).values())
        except sqlite3.OperationalError:
            declared = [""] * len(names)
        yield from batches(
            cursor.fetchmany, names, lambda v, n: _as_declared(v, declared[n].upper())
        )

    def sql_type(self, rows: Table, column: str, is_key: bool) -> str:
        declared = super().sql_type(rows, column, is_key)
        if isinstance(dtype := rows.dtype(column), pl.Decimal):
            digits = col(column).cast(pl.String).str.replace(r"\.", "").str.strip_chars("-0")
            longest = rows.query(lambda frame: frame.select(digits.str.len_bytes().max()))
            if (longest.collect().item() or 0) > _DIGITS_OF_A_REAL:
                # Unless its type's name holds TEXT, a column rounds long numbers.
                return f"DECIMAL_TEXT(38,{dtype.scale})"
        return declared

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        columns = [
            (texts_of(v) if v.dtype.is_temporal() or v.dtype.is_decimal() else v).to_list()
            for v in rows
        ]
        marks = ", ".join("?" * rows.width)
        statement = f"INSERT INTO {table} ({self.listed(rows.columns)}) VALUES ({marks})"
        self.link.executemany(statement, zip(*columns, strict=True))


def _storable(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else spelled(value)
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        # SQLite compares these as text, so they are spelled as an export spells them.
        if isinstance(value, dt.datetime) and value.tzinfo:
            value = value.astimezone(dt.UTC)
        return texts_of(pl.Series([value]))[0]
    return value


def _as_declared(values: pl.Series, declared: str) -> pl.Series:
    """SQLite stores any value in any column, so a declared type is only a hint."""
    if found := re.match(r"(?:DECIMAL|NUMERIC)\w*\s*\(\d+\s*,\s*(\d+)", declared):
        exact = decimals(texts_of(values), int(found[1]))
        return exact if exact.dtype.is_decimal() else values
    if declared.startswith("BOOL") and values.dtype in (pl.Int64, pl.Null):
        return values.cast(pl.Boolean) if values.cast(pl.Int64).is_between(0, 1).all() else values
    kind = next((kind for start, kind in _MOMENTS.items() if declared.startswith(start)), None)
    if kind and values.dtype in (pl.String, pl.Null):
        return moments(values.cast(pl.String), kind)
    if values.dtype == pl.Null and re.search("INT|REAL|FLOA|DOUB", declared):
        return values.cast(pl.Int64 if "INT" in declared else pl.Float64)
    return values
