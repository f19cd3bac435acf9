"""Moves rows both ways with COPY, as CSV that Polars parses and writes."""

from __future__ import annotations

import io
import math
import selectors
import ssl
from collections.abc import Iterator, Mapping
from typing import Any

import certifi
import psycopg
import psycopg.sql

from flowmill import NodeError, pl
from flowmill_nodes.connections._databases.base import Batch, Database, hang_up
from flowmill_nodes.connections._databases.parameters import bind
from flowmill_nodes.connections._databases.values import decimals, if_complete, texts_of
from flowmill_nodes.connections._waiting import GLANCE, unless_stopped

# Small enough for the server to go on filling the socket while a batch is parsed.
_BATCH_BYTES = 4 << 20
_LONGEST_NAME = 63
_ASCII_AS_CODES = {code: f"\\x{code:02x}" for code in range(128)}
_SENT_AS = {
    "timestamptz": "{0} AT TIME ZONE 'UTC'",
    "bytea": "encode({0}, 'hex')",
    "money": "{0}::numeric",
    # A month has no fixed length, so such a value leaves its column as text.
    "interval": "CASE WHEN date_trunc('month', {0}) = '0' "
    "THEN extract(epoch FROM {0}) || ' seconds' ELSE {0}::text END",
}


class Driver(Database):
    errors = (psycopg.Error,)

    def open(self) -> None:
        server = self.connection
        options: dict[str, Any] = {"sslmode": "disable"}
        if server.is_encrypted:
            # The OpenSSL inside the driver does not know where this system keeps its authorities.
            # Windows keeps them in no file at all.
            own = server.certificate or ssl.get_default_verify_paths().cafile
            authorities = own or certifi.where()
            options = {"sslmode": "verify-full", "sslrootcert": authorities}
        self.link = unless_stopped(
            self.context,
            lambda: psycopg.connect(
                host=server.host,
                port=server.port,
                dbname=server.database or None,
                user=server.user or None,
                password=self.login.secret or None,
                connect_timeout=math.ceil(server.timeout),
                client_encoding="UTF8",
                application_name="Flowmill",
                keepalives_idle=30,
                keepalives_interval=10,
                keepalives_count=3,
                **options,
            ),
            psycopg.Connection.close,
        )
        self.on_end(self.link.close)
        self.link.read_only = not self.writing
        with self.working(server.timeout):
            self.execute(
                "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; "
                "SET LOCAL standard_conforming_strings = on"
            )

    def interrupt(self) -> None:
        try:
            self.link.cancel_safe(timeout=0.4)
        finally:
            hang_up(self.link.fileno())

    def detail(self, error: Exception) -> str:
        said = getattr(error, "diag", None)
        if not said or not said.message_primary:
            return str(error)
        return ". ".join(filter(None, (said.message_primary, said.message_detail)))

    def quote(self, name: str) -> str:
        if len(name.encode()) > _LONGEST_NAME:
            problem = f'PostgreSQL would cut the name "{name}" to {_LONGEST_NAME} bytes.'
            raise NodeError(problem, "Choose a shorter name.")
        return super().quote(name)

    def tables(self) -> list[str]:
        found = self.execute(
            "SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END "
            "|| relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND nspname !~ '^(pg_|information_schema)'"
        )
        return [name for (name,) in found]

    def columns(self, table: str) -> dict[str, str] | None:
        found = self.execute(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
            "WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            [self.quote_table(table)],
        )
        return dict(found.fetchall()) or None

    def read(self, query: str, variables: Mapping[str, Any]) -> Iterator[Batch]:
        statement, values = bind(
            query, "postgresql", variables, lambda _: "(%s)", lambda sql: sql.replace("%", "%%")
        )
        # COPY takes no parameters.
        inner = statement % tuple(map(self._literal, values))
        # Asking for binary rows rules out a second statement.
        columns = self.link.execute(
            f"SELECT * FROM (\n{inner}\n) q LIMIT 0", binary=True
        ).description
        kinds = [self._type_name(column.type_code) for column in columns]
        names = [f"c{place}" for place in range(len(columns))]
        sent = (_SENT_AS.get(k, "{0}").format(name) for k, name in zip(kinds, names, strict=True))
        rows = f"SELECT {', '.join(sent)} FROM (\n{inner}\n) q({', '.join(names)})"
        schema = {name: _parsed_as(kind) for name, kind in zip(names, kinds, strict=True)}
        for text in self._copy_out(f"COPY ({rows}) TO STDOUT (FORMAT csv)", ",".join(names)):
            frame = pl.read_csv(text, schema=schema)
            yield [
                _typed(values, kind, column.scale or 0).alias(column.name)
                for values, kind, column in zip(frame, kinds, columns, strict=True)
            ]

    def _literal(self, value: Any) -> str:
        """Text is spelled in character codes, so that it is no SQL even if it lands in quotes."""
        if isinstance(value, str):
            return f"E'{value.translate(_ASCII_AS_CODES)}'"
        return str(psycopg.sql.Literal(value).as_string(self.link))

    def _type_name(self, oid: int) -> str:
        known = self.link.adapters.types.get(oid)
        return str(known.name) if known and known.oid == oid else ""

    def _copy_out(self, statement: str, header: str) -> Iterator[bytes]:
        """Reads from libpq directly, since `Cursor.copy` spends several times as long on a row."""
        line, start = self.link.pgconn, f"{header}\n".encode()
        line.send_query_params(statement.encode(), None)
        with selectors.DefaultSelector() as socket:
            socket.register(line.socket, selectors.EVENT_READ)

            def receive() -> None:
                self.context.check_stop()
                line.flush()
                socket.select(GLANCE)
                line.consume_input()

            def outcome() -> None:
                while line.is_busy():
                    receive()
                if (result := line.get_result()).status == psycopg.pq.ExecStatus.FATAL_ERROR:
                    raise psycopg.errors.error_from_result(result)

            outcome()
            text, next_row = bytearray(start), line.get_copy_data
            while True:
                size, row = next_row(1)
                if size > 0:
                    text += row
                elif size < 0:
                    break
                elif len(text) < _BATCH_BYTES:
                    receive()
                else:
                    yield bytes(text)
                    text = bytearray(start)
            outcome()
        yield bytes(text)

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        columns = (texts_of(v) if v.dtype == pl.Duration else v for v in rows)
        text = io.BytesIO()
        pl.DataFrame({str(place): values for place, values in enumerate(columns)}).write_csv(
            text, include_header=False, quote_style="non_numeric"
        )
        statement = f"COPY {table} ({self.listed(rows.columns)}) FROM STDIN (FORMAT csv)"
        with self.link.cursor().copy(statement) as copy:
            copy.write(text.getbuffer())


def _parsed_as(kind: str) -> pl.DataType:
    if kind in ("int2", "int4", "int8", "oid"):
        return pl.Int64()
    return pl.Float64() if kind in ("float4", "float8") else pl.String()


def _typed(texts: pl.Series, kind: str, places: int) -> pl.Series:
    """Values such as infinity, or a date before Christ, leave their column as text."""
    if kind == "bool":
        return texts == "t"
    if kind in ("numeric", "money"):
        return decimals(texts, places if 0 <= places <= 38 else 0)
    if kind == "date":
        return if_complete(texts.str.to_date("%Y-%m-%d", strict=False), texts)
    if kind == "time":
        return if_complete(texts.str.to_time("%H:%M:%S%.f", strict=False), texts)
    if kind in ("timestamp", "timestamptz"):
        found = _moments(texts)
        if kind == "timestamp":
            return if_complete(found, texts)
        if found.null_count() == texts.null_count():
            return found.dt.replace_time_zone("UTC")
        return texts.str.replace(r"(:[\d.]+)( BC)?$", "${1}+00:00${2}")
    if kind == "interval":
        seconds = texts.str.strip_suffix(" seconds").cast(pl.Decimal(38, 6), strict=False)
        ticks = (seconds * 1_000_000).cast(pl.Int64, strict=False)
        return if_complete(ticks.cast(pl.Duration("us")), texts)
    return texts


def _moments(texts: pl.Series) -> pl.Series:
    """Whole seconds apart from their fraction, since a format of fixed length is far faster."""
    text = pl.col(texts.name)
    layout = "%Y-%m-%d %H:%M:%S"
    moment = text.str.slice(0, 19).str.to_datetime(
        layout, time_unit="us", strict=False, cache=False
    )
    if (texts.str.len_bytes() > len("2024-01-31 09:30:00")).any():
        fraction = text.str.slice(20).str.pad_end(6, "0").cast(pl.Int64, strict=False)
        usual_year = text.str.slice(4, 1) == "-"
        moment = pl.when(usual_year).then(moment + fraction.cast(pl.Duration("us")))
    return texts.to_frame().select(moment).to_series()
