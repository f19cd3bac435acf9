"""Values that are typed into a setting, read as the type of their column."""

from __future__ import annotations

import re
from decimal import Decimal

from flowmill import Location, NodeError, Table, pl
from flowmill.sdk.formulas import read_literal
from flowmill.sdk.values import as_text, dtype_of, type_name

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_DIGITS = 38
_EXAMPLES = {
    "integer": "12",
    "boolean": "true or false",
    "date": "2024-01-31",
    "datetime": "2024-01-31 14:30",
    "time": "14:30",
    "duration": "36:30:00",
}


def typed_value(text: str, table: Table, column: str, setting: Location | str) -> pl.Series:
    """Read typed text as a series of one value of the column's type.

    Empty text is missing. A decimal has more places than its column if it needs them.
    """
    value = as_type(text, table.dtype(column))
    if value is None:
        kind = type_name(table.dtype(column))
        example = _EXAMPLES.get(kind, "12.5")
        raise NodeError(
            f'Column "{column}", of type {kind}, cannot hold "{text}".',
            f"Write it like {example}, or use Change Type on the column first.",
            setting=setting,
        )
    return value


def evident_type(text: str) -> pl.DataType:
    """Find the type that writes the value exactly so: 0 is an integer, and 007 is text."""
    places = min(len(text.partition(".")[2]), _DIGITS)
    for name in ("integer", "decimal", "number", "date", "datetime", "boolean"):
        value = as_type(text, dtype_of(name, places))
        if value is not None and pl.select(as_text(pl.lit(value), value.dtype)).item() == text:
            return value.dtype
    return pl.String()


def as_type(text: str, dtype: pl.DataType) -> pl.Series | None:
    """Read text as a type, or as a longer decimal. Return None if that would change it."""
    if not text or dtype == pl.String:
        return pl.Series([text or None], dtype=dtype)
    if isinstance(dtype, pl.Decimal):
        return _as_decimal(text.strip(), dtype.scale)
    read = read_literal(text, type_name(dtype))
    if read is None:
        return None
    parsed = pl.select(read).to_series()
    if (zone := getattr(dtype, "time_zone", None)) and not getattr(parsed.dtype, "time_zone", None):
        clock = parsed.cast(pl.Datetime("us"))
        parsed = clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    value = parsed.cast(dtype, strict=False)
    return value if (value.cast(parsed.dtype, strict=False) == parsed).item() else None


def _as_decimal(text: str, least_places: int) -> pl.Series | None:
    if not _NUMBER.fullmatch(text):
        return None
    plain = f"{Decimal(text):f}"
    places = max(least_places, len(plain.partition(".")[2].rstrip("0")))
    if places > _DIGITS:
        return None
    value = pl.Series([plain]).cast(pl.Decimal(_DIGITS, places), strict=False)
    return None if value.has_nulls() else value
