from __future__ import annotations

import datetime as dt
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import pymysql
from pymysql.constants import FIELD_TYPE

from flowmill import NodeError, Table, pl
from flowmill_nodes.connections._databases.base import Batch, Database, hang_up, scratch_name
from flowmill_nodes.connections._databases.parameters import bind
from flowmill_nodes.connections._databases.values import batches, texts_of
from flowmill_nodes.connections._waiting import unless_stopped

# Strict, so that a value which does not fit is an error, and with texts read in the usual way.
_SESSION = (
    "SET time_zone = '+00:00', sql_mode = CONCAT_WS(',', 'STRICT_ALL_TABLES', NULLIF(REPLACE("
    "REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', 'STRICT_ALL_TABLES'), "
    "'EMPTY_STRING_IS_NULL', 'STRICT_ALL_TABLES'), ''))"
)
_THE_TABLE = "table_schema = COALESCE(NULLIF(%s, ''), DATABASE()) AND table_name = %s"


class Driver(Database):
    errors = (pymysql.Error,)
    sql_types: ClassVar[Mapping[str, str]] = {
        **Database.sql_types,
        "text": "LONGTEXT CHARACTER SET utf8mb4",
        "datetime": "DATETIME(6)",
        "zoned": "TIMESTAMP(6) NULL",
        "time": "TIME(6)",
        "duration": "TIME(6)",
    }
    # The statements that put a new table in its place and drop the one that it replaces.
    _placing: Sequence[str] = ()

    def open(self) -> None:
        self.link = unless_stopped(self.context, self._connect, pymysql.Connection.close)
        self.on_end(self.link.close)
        self._socket = self.link._sock.fileno()
        with self.working(self.connection.timeout):
            self.execute(f"SET SESSION TRANSACTION READ {'WRITE' if self.writing else 'ONLY'}")
            self.link.begin()

    def _connect(self) -> Any:
        server = self.connection
        link = pymysql.connect(
            host=server.host,
            port=server.port or 3306,
            unix_socket=server.host if server.host.startswith("/") else None,
            database=server.database or None,
            user=server.user or None,
            password=self.login.secret.encode(),
            charset="utf8mb4",
            connect_timeout=server.timeout,
            read_timeout=server.timeout,
            init_command=_SESSION,
            ssl=self.login.tls() if server.is_encrypted else None,
            ssl_disabled=not server.is_encrypted,
        )
        # The limit is for logging in. A query may think for longer.
        link._read_timeout = None
        return link

    def interrupt(self) -> None:
        if self.link.open:
            hang_up(self._socket)
            # The server would go on with the statement, and keep its locks meanwhile.
            threading.Thread(target=self._end_on_server, daemon=True).start()

    def _end_on_server(self) -> None:
        with suppress(pymysql.Error), self._connect() as link:
            link.cursor().execute("KILL %s", [self.link.thread_id()])

    def detail(self, error: Exception) -> str:
        return str(error.args[-1]) if error.args else ""

    def execute(self, statement: str, values: Sequence[Any] | None = None) -> Any:
        cursor = self.link.cursor()
        cursor.execute(statement, values)
        return cursor

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def tables(self) -> list[str]:
        found = self.execute(
            "SELECT IF(DATABASE() IS NULL, CONCAT(table_schema, '.', table_name), table_name) FROM "
            "information_schema.tables WHERE table_schema = COALESCE(DATABASE(), table_schema)"
        )
        return [name for (name,) in found]

    def columns(self, table: str) -> dict[str, str] | None:
        found = self.execute(
            "SELECT column_name, column_type FROM information_schema.columns "
            f"WHERE {_THE_TABLE} ORDER BY ordinal_position",
            self.split(table),
        )
        return dict(found.fetchall()) or None

    def check_can_undo(self, table: str) -> None:
        found = self.execute(
            "SELECT engine FROM information_schema.tables JOIN information_schema.engines "
            f"USING (engine) WHERE {_THE_TABLE} AND transactions <> 'YES'",
            self.split(table),
        )
        for (engine,) in found:
            raise NodeError(
                f'Table "{table}" is stored by {engine}, which cannot undo a write that fails.',
                "Have it converted to InnoDB, or write to a new table.",
                setting="table",
            )

    def read(self, query: str, variables: Mapping[str, Any]) -> Iterator[Batch]:
        statement, values = bind(query, "mysql", variables, lambda _: "%s", _doubled)
        cursor = self.link.cursor(pymysql.cursors.SSCursor)
        self.on_end(lambda: _abandon(cursor))
        cursor.execute(statement % tuple(map(self._literal, values)))
        columns = cursor.description or ()
        names = [column[0] for column in columns]
        yield from batches(
            cursor.fetchmany, names, lambda v, n: _typed(v, columns[n][1], columns[n][5])
        )

    def _literal(self, value: Any) -> str:
        """Text is spelled in hexadecimal, so that it is no SQL in any of the server's modes."""
        if isinstance(value, str):
            return f"(_utf8mb4 X'{value.encode().hex()}')"
        if isinstance(value, dt.datetime) and value.tzinfo:
            # The driver would drop the zone, and the session's is UTC.
            value = value.astimezone(dt.UTC)
        return str(self.link.cursor().mogrify("%s", [value]))

    def sql_type(self, rows: Table, column: str, is_key: bool) -> str:
        if is_key and rows.dtype(column) == pl.String:
            return "VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
        return super().sql_type(rows, column, is_key)

    def create(self, table: str, rows: Table, keys: Sequence[str], replacing: bool) -> str:
        """No transaction undoes CREATE or DROP here, so a draft is filled and then renamed."""
        schema, _ = self.split(table)
        prefix = f"{self.quote(schema)}." if schema else ""
        draft, old, final = (
            prefix + scratch_name(),
            prefix + scratch_name(),
            self.quote_table(table),
        )
        self._placing = [f"RENAME TABLE {draft} TO {final}"]
        if replacing:
            self._placing = [
                f"RENAME TABLE {final} TO {old}, {draft} TO {final}",
                f"DROP TABLE {old}",
            ]
        self.on_end(lambda: self._drop_draft(draft))
        self.execute(f"CREATE TABLE {draft} ({self.definition(rows, keys)}) ENGINE = InnoDB")
        return draft

    def _drop_draft(self, draft: str) -> None:
        if self._placing:
            self.interrupt()
            with self._connect() as link:
                link.cursor().execute(f"DROP TABLE IF EXISTS {draft}")

    def update_statement(self, table: str, staged: str, columns: Sequence[str], same: str) -> str:
        changes = ", ".join(f"t.{name} = s.{name}" for name in columns)
        return f"UPDATE {table} AS t JOIN {staged} AS s ON {same} SET {changes}"

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        """Builds the statements itself: the driver's rewriting fails on % or VALUES in a name."""
        start = f"INSERT INTO {table} ({self.listed(rows.columns)}) VALUES "
        literals = pl.DataFrame(
            {str(place): _literals(v.alias("")) for place, v in enumerate(rows)}
        )
        tuples = literals.select(row="(" + pl.concat_str(pl.all(), separator=",") + ")")
        megabyte = (pl.col("row").str.len_bytes().cast(pl.Int64).cum_sum() // 2**20).alias("part")
        parts = tuples.group_by(megabyte, maintain_order=True).agg(pl.col("row").str.join(","))
        for values in parts["row"]:
            self.execute(start + values)

    def commit(self) -> None:
        self.link.commit()
        for statement in self._placing:
            self.execute(statement)
        self._placing = ()


def _doubled(sql: str) -> str:
    return sql.replace("%", "%%")


def _abandon(cursor: Any) -> None:
    """Closing a cursor would otherwise read all the rows that are left."""
    if cursor._result:
        cursor._result.unbuffered_active = False
    cursor.connection = None


def _literals(values: pl.Series) -> pl.Series:
    if getattr(values.dtype, "time_zone", None):
        values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    texts = texts_of(values)
    if values.dtype.is_float() or not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        texts = "'" + texts.str.replace_many(["\\", "'", "\0"], ["\\\\", "''", "\\0"]) + "'"
    return texts.fill_null("NULL")


def _typed(values: pl.Series, code: int, places: int) -> pl.Series:
    if values.dtype == pl.Null:
        whole = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG)
        dtypes: dict[int, Any] = {
            **dict.fromkeys((*whole, FIELD_TYPE.LONGLONG), pl.Int64),
            **dict.fromkeys((FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE), pl.Float64),
            **dict.fromkeys((FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP), pl.Datetime("us")),
            FIELD_TYPE.NEWDECIMAL: pl.Decimal(38, min(places, 38)),
            FIELD_TYPE.DATE: pl.Date,
            FIELD_TYPE.TIME: pl.Duration("us"),
        }
        values = values.cast(dtypes.get(code, pl.String))
    if code == FIELD_TYPE.TIMESTAMP and values.dtype == pl.Datetime:
        return values.dt.replace_time_zone("UTC")
    return values
