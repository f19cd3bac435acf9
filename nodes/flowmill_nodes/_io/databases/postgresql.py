"""The SQL of PostgreSQL, whichever driver carries it."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from propcache import cached_property

from flowmill import NodeError, pl
from flowmill_nodes._io.databases.base import Database, Reference, references_of
from flowmill_nodes._io.databases.parameters import bind
from flowmill_nodes._io.databases.values import decimals, if_complete, texts_of

SESSION = (
    "SELECT set_config('DateStyle', 'ISO', true), set_config('extra_float_digits', '3', true), "
    "set_config('standard_conforming_strings', 'on', true)"
)
# The built-in types that do not arrive as text, by their fixed numbers.
TYPE_NAMES = {
    16: "bool",
    17: "bytea",
    20: "int8",
    21: "int2",
    23: "int4",
    26: "oid",
    700: "float4",
    701: "float8",
    790: "money",
    1082: "date",
    1083: "time",
    1114: "timestamp",
    1184: "timestamptz",
    1186: "interval",
    1700: "numeric",
}
_LONGEST_NAME = 63
_ASCII_AS_CODES = {code: f"\\x{code:02x}" for code in range(128)}
SENT_AS = {
    "timestamptz": "{0} AT TIME ZONE 'UTC'",
    "bytea": "encode({0}, 'hex')",
    "money": "{0}::numeric",
    # A month has no fixed length, so such a value leaves its column as text.
    "interval": "CASE WHEN date_trunc('month', {0}) = '0' "
    "THEN extract(epoch FROM {0}) || ' seconds' ELSE {0}::text END",
}


class PostgreSQL(Database):
    """A connection to PostgreSQL."""

    dialect = "postgresql"
    overriding = "OVERRIDING SYSTEM VALUE"

    def quote(self, name: str) -> str:
        if len(name.encode()) > _LONGEST_NAME:
            problem = f'PostgreSQL would cut the name "{name}" to {_LONGEST_NAME} bytes.'
            raise NodeError(problem, "Choose a shorter name.")
        return super().quote(name)

    def tables(self) -> list[str]:
        cursor = self.execute(
            "SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END "
            "|| relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND nspname !~ '^(pg_|information_schema)'"
        )
        return [name for (name,) in cursor]

    def _oid(self, table: str) -> str:
        return f"to_regclass({_literal(self.quote_table(table))})"

    def columns(self, table: str) -> dict[str, str] | None:
        # A domain counts as the type that it rests on.
        listed = self.execute(
            f"""WITH RECURSIVE c AS (
                SELECT attnum, attname, atttypid AS type, atttypmod AS size FROM pg_attribute
                WHERE attrelid = {self._oid(table)} AND attnum > 0 AND NOT attisdropped
                UNION ALL SELECT attnum, attname, typbasetype, typtypmod
                FROM c JOIN pg_type t ON t.oid = type AND typtype = 'd')
            SELECT attname, format_type(type, size)
            FROM c JOIN pg_type t ON t.oid = type AND typtype <> 'd' ORDER BY attnum"""
        )
        return {
            name: f"money(19,{self._money[0]})" if declared == "money" else declared
            for name, declared in listed.fetchall()
        } or None

    @cached_property
    def _money(self) -> tuple[int, str]:
        """The places and the decimal mark of money, which depend on the server's locale."""
        places, sample = self.execute(
            "SELECT scale(0::money::numeric), 1.5::money::text"
        ).fetchone()
        mark = re.search(r"1(\D+)5", sample)
        return places, mark[1] if mark else "."

    def fit(self, values: pl.Series, declared: str) -> pl.Series:
        values = super().fit(values, declared)
        if not declared.startswith("money("):
            return values
        places, mark = self._money
        amounts = texts_of(values).str.strip_chars().cast(pl.Decimal(38, places))
        return texts_of(amounts).str.replace(".", mark, literal=True)

    def defaults(self, table: str) -> dict[str, str]:
        listed = self.execute(
            "SELECT attname, 'DEFAULT' FROM pg_attribute LEFT JOIN pg_attrdef "
            f"ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = {self._oid(table)} "
            "AND attnum > 0 AND NOT attisdropped AND attidentity = '' AND attgenerated = '' "
            "AND COALESCE(pg_get_expr(adbin, adrelid), '') !~ '^nextval'"
        )
        return dict(listed.fetchall())

    def references(self, table: str) -> list[Reference]:
        oid = self._oid(table)
        pairs = self.execute(
            f"""WITH parts AS (SELECT {oid} AS oid UNION SELECT relid FROM pg_partition_tree({oid}))
            SELECT f.oid, r.relname, conrelid::regclass::text,
                conrelid IN (SELECT oid FROM parts), c.attname, k.attname
            FROM pg_constraint f JOIN pg_class r ON r.oid = conrelid
            CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS pair (own, other, place)
            JOIN pg_attribute c ON (c.attrelid, c.attnum) = (conrelid, own)
            JOIN pg_attribute k ON (k.attrelid, k.attnum) = (confrelid, other)
            WHERE contype = 'f' AND confrelid IN (SELECT oid FROM parts) ORDER BY f.oid, place"""
        )
        return references_of(pairs.fetchall())

    def is_in_use(self, reference: Reference) -> bool:
        # Rows that a policy hides from this user would be deleted all the same.
        hidden = f"SELECT row_security_active({_literal(reference.quoted_table)}::text)"
        if self.execute(hidden).fetchone()[0]:
            raise NodeError(
                f'"{reference.table}" refers to this table, and may have rows that you cannot see.',
                "Upsert instead, which deletes nothing.",
                setting="mode",
            )
        return super().is_in_use(reference)

    def lock(self, table: str) -> None:
        self.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")

    def stage(self, table: str, columns: Sequence[str], index: Sequence[str]) -> str:
        if index:
            # Whole tables are compared, but the planner has no statistics of the staged one.
            self.execute("SET LOCAL enable_nestloop = off")
        return super().stage(table, columns, index)

    def exact(self, value: str, declared: str) -> str:
        # Only where it can matter, since a second comparison misleads the planner.
        is_text = re.fullmatch(r"text|character( varying)?(\(\d+\))?", declared)
        if declared.endswith("citext") or (is_text and self._has_loose_collations):
            return f'({value}::text COLLATE "C")'
        return value

    @cached_property
    def _has_loose_collations(self) -> bool:
        loose = "SELECT 1 FROM pg_collation WHERE NOT collisdeterministic LIMIT 1"
        return bool(self.execute(loose).fetchall())

    def with_literals(self, query: str, variables: Mapping[str, Any]) -> str:
        """Give the query with its variables spelled out, since COPY takes no parameters."""
        statement, values = bind(
            query, "postgresql", variables, lambda _: "(%s)", lambda sql: sql.replace("%", "%%")
        )
        return statement % tuple(map(_literal, values))


def _literal(value: Any) -> str:
    """Spell a value as SQL. Text is in character codes, which are safe even within quotes."""
    if isinstance(value, str):
        return f"E'{value.translate(_ASCII_AS_CODES)}'"
    if isinstance(value, Decimal):
        return f"{value:f}::numeric"
    if isinstance(value, int | float):
        return repr(value) if math.isfinite(value) else f"'{value}'::float8"
    if isinstance(value, dt.timedelta):
        return f"interval '{texts_of(pl.Series([value]))[0]}'"
    if isinstance(value, dt.datetime):
        return f"{'timestamptz' if value.tzinfo else 'timestamp'} '{value}'"
    return (
        "NULL" if value is None else f"{'date' if isinstance(value, dt.date) else 'time'} '{value}'"
    )


def parsed_as(kind: str) -> pl.DataType:
    if kind in ("int2", "int4", "int8", "oid"):
        return pl.Int64()
    return pl.Float64() if kind in ("float4", "float8") else pl.String()


def typed(texts: pl.Series, kind: str, places: int) -> pl.Series:
    """Parse a column's texts. Values such as infinity or a date before Christ leave it text."""
    if kind == "bool":
        return texts.str.starts_with("t")
    if kind in ("numeric", "money"):
        return decimals(texts, places if 0 <= places <= 38 else 0)
    if kind == "date":
        return if_complete(texts.str.to_date("%Y-%m-%d", strict=False), texts)
    if kind == "time":
        return if_complete(texts.str.to_time("%H:%M:%S%.f", strict=False), texts)
    if kind in ("timestamp", "timestamptz"):
        timestamps = _moments(texts)
        if kind == "timestamp":
            return if_complete(timestamps, texts)
        if timestamps.null_count() == texts.null_count():
            return timestamps.dt.replace_time_zone("UTC")
        return texts.str.replace(r"(:[\d.]+)( BC)?$", "${1}+00:00${2}")
    if kind == "interval":
        seconds = texts.str.strip_suffix(" seconds").cast(pl.Decimal(38, 6), strict=False)
        ticks = (seconds * 1_000_000).cast(pl.Int64, strict=False)
        return if_complete(ticks.cast(pl.Duration("us")), texts)
    return texts


def _moments(texts: pl.Series) -> pl.Series:
    """Parse timestamps, with the fraction apart, since a fixed-length format is far faster."""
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
