"""Finds values that a column would change without a word: databases round and cut silently."""

from __future__ import annotations

import re
from collections.abc import Iterator

from flowmill import NodeError, pl
from flowmill_nodes.connections._databases.values import texts_of

_WHOLE = r"u?(tiny|small|medium|big|huge)?int(eger|\d)?\b"
_EXACT = r"(decimal|numeric|number)\b"
_BINARY = r"(double|real|float)"


def fitted(values: pl.Series, declared: str, kind: str) -> pl.Series:
    """The values for a column of the `declared` type, in a database of this kind."""
    name, values = values.name, values.alias("")
    for changed in _changes(values, declared.lower(), kind):
        if changed.any():
            raise NodeError(
                f'Column "{name}" is of the type {declared} in the database, which would '
                f'change the value "{texts_of(values.filter(changed))[0]}". Nothing was written.',
                "Round or convert the column first, or give the table another type for it.",
            )
    if values.dtype.is_numeric() and re.match(_WHOLE, declared.lower()):
        # PostgreSQL does not read 2.0 as a whole number.
        whole = values.cast(pl.Int64, strict=False)
        return whole if whole.cast(values.dtype).equals(values) else values
    return values


def _changes(values: pl.Series, declared: str, kind: str) -> Iterator[pl.Series]:
    dtype = values.dtype
    sizes = [int(size) for size in re.findall(r"\d+", declared.partition("(")[2])]
    if dtype.is_float() and kind in ("sqlite", "mysql"):
        yield values.is_nan() if kind == "sqlite" else ~values.is_finite()
    if re.match(f"{_WHOLE}|{_EXACT}|{_BINARY}", declared):
        if dtype == pl.String:
            yield values.str.contains(r"^\s*[+-]?0\d")
        yield from _rounded(values, declared, sizes, kind)
    elif dtype in (pl.Datetime, pl.Time, pl.Duration) and kind != "sqlite":
        ticks = values.to_physical()
        digits = 6 if getattr(dtype, "time_unit", "ns") == "us" else 9
        if re.match("time|datetime|interval", declared):
            usual = {"timestamp_s": 0, "timestamp_ms": 3, "timestamp_ns": 9}.get(declared, 6)
            kept = sizes[0] if sizes else 0 if kind == "mysql" else usual
            yield ticks % 10 ** max(digits - kept, 0) != 0
        if dtype == pl.Datetime and declared == "date":
            yield values != values.dt.truncate("1d")
        zone = getattr(dtype, "time_zone", None)
        if zone not in (None, "UTC") and re.match(
            r"(timestamp|datetime)(?!.*(tz|with ))", declared
        ):
            has_zone = kind == "mysql" and declared.startswith("timestamp")
            yield values.is_not_null() & (not has_zone)


def _rounded(values: pl.Series, declared: str, sizes: list[int], kind: str) -> Iterator[pl.Series]:
    is_whole = re.match(_WHOLE, declared)
    if values.dtype.is_integer() and not re.match(_BINARY, declared):
        return
    if kind == "sqlite" or re.match(_BINARY, declared):
        single = {"postgresql": "real", "mysql": "float", "duckdb": "float"}.get(kind) == declared
        if single or not values.dtype.is_float():
            texts = texts_of(values)
            stored = texts.cast(pl.Float32 if single else pl.Float64, strict=False)
            changed = _digits(stored.cast(pl.String)) != _digits(texts)
            if kind == "sqlite" and not re.match(_BINARY, declared):
                changed &= texts.cast(pl.Int64, strict=False).is_null()
            yield changed
    elif is_whole or sizes:
        places = sizes[1] if len(sizes) > 1 and not is_whole else 0
        if not values.dtype.is_decimal() or getattr(values.dtype, "scale", 0) > places:
            texts = texts_of(values)
            fraction = texts.str.extract(r"\.(\d*[1-9])").str.len_bytes().fill_null(0)
            exponent = texts.str.extract(r"e([+-]?\d+)$").cast(pl.Int64, strict=False).fill_null(0)
            yield fraction - exponent > places


def _digits(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"[eE].*|\D", "").str.strip_chars("0")
