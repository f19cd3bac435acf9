"""Quick conversions for columns whose every value is spelled as a program would spell it."""

from __future__ import annotations

import math

from flowmill import pl
from flowmill.sdk.parsing import iso_dates, iso_datetimes, local_datetimes, with_point
from flowmill.sdk.values import bits_needed, largest_size
from flowmill_nodes._io.reading.readings import (
    PLAIN_PLACES,
    PLAIN_WHOLE_DIGITS,
    USUAL_LATEST_YEAR,
    Reading,
    is_printed_float,
    is_rounded,
)

_TRUE = ("true", "True", "TRUE")


def _is_modest(numbers: pl.Series) -> bool:
    """Tell whether all numbers are finite, with few enough whole digits to be no codes."""
    if numbers.null_count() == numbers.len():
        return True
    if numbers.dtype == pl.Float64 and math.isnan(numbers.sum()):
        return False
    return bool(largest_size(numbers) < 10**PLAIN_WHOLE_DIGITS)


def are_short_integers(columns: list[pl.Series]) -> bool:
    """Tell whether these columns have so few digits that their texts need no closer look."""
    if not columns:
        return True
    integers = pl.concat(columns)
    return 2 ** bits_needed(integers) < 10**PLAIN_WHOLE_DIGITS or _is_modest(integers)


def read_plain(texts: pl.Series, reading: Reading, is_order_known: bool) -> pl.Series | None:
    """Convert texts to values, or give None if any text needs a closer look."""
    if reading.format or reading.latest_year != USUAL_LATEST_YEAR:
        return None
    if reading.unit:
        return _amounts(texts, reading)
    if reading.type == "date":
        return iso_dates(texts)
    if reading.type == "datetime":
        values = iso_datetimes(texts, reading.zoned)
        if values is None and not reading.zoned:
            return local_datetimes(texts, reading.order if is_order_known else None)
        return values
    if reading.type == "boolean":
        is_plain = texts.is_in([*_TRUE, "false", "False", "FALSE"]).all()
        return texts.is_in(_TRUE) if is_plain else None
    if reading.type == "decimal":
        return _decimals(with_point(texts, reading.mark), reading.places)
    if reading.type not in ("integer", "number"):
        return None
    if reading.type == "number":
        texts = with_point(texts, reading.mark)
    numbers = texts.cast(reading.dtype, strict=False)
    if numbers.null_count() > texts.null_count() or not _is_modest(numbers):
        return None
    if reading.type == "number" and is_rounded(texts, numbers).any():
        return None
    # Comparing is much quicker than matching, and all that is suspect sorts before "1".
    low = texts.filter(texts < "1")
    low = low.filter(~low.str.starts_with("0."))
    return None if low.str.contains(r"^(?:\+|-?0[0-9])").any() else numbers


def read_any(reading: Reading, texts: pl.Series) -> pl.Series:
    """Convert texts that are known to fit a reading, quickly if they are plain."""
    values = read_plain(texts.alias(""), reading, True)
    return reading.read(texts.alias("")) if values is None else values


def without_plain_decimals(texts: pl.Series, reading: Reading) -> pl.Series:
    """Keep the few texts that may speak against a decimal reading."""
    if reading.type != "decimal" or reading.unit or reading.places > PLAIN_PLACES:
        return texts
    return texts.filter(~_is_plain_decimal(with_point(texts, reading.mark), reading.places))


def _is_plain_decimal(texts: pl.Series, places: int) -> pl.Series:
    fraction = rf"(?:\.[0-9]{{1,{places}}})?" if places else ""
    return texts.str.contains(rf"^-?(?:0|[1-9][0-9]{{0,{PLAIN_WHOLE_DIGITS - 1}}}){fraction}$")


def _amounts(texts: pl.Series, reading: Reading) -> pl.Series | None:
    """Convert plain decimals that all start, or all end, with the reading's unit."""
    if reading.unit != "%" and texts.str.starts_with(reading.unit).all():
        figures = texts.str.strip_prefix(reading.unit).str.strip_prefix(" ")
    elif texts.str.ends_with(reading.unit).all():
        figures = texts.str.strip_suffix(reading.unit).str.strip_suffix(" ")
    else:
        return None
    figures = with_point(figures, reading.mark)
    if reading.unit != "%":
        return _decimals(figures, reading.places)
    is_plain = _is_plain_decimal(figures, reading.places - 2).all()
    return (figures + "e-2").cast(reading.dtype) if is_plain else None


def _decimals(texts: pl.Series, places: int) -> pl.Series | None:
    if not _is_plain_decimal(texts, places).all():
        return None
    if places > PLAIN_PLACES and is_printed_float(texts).any():
        return None
    values = texts.cast(pl.Decimal(38, places), strict=False)
    return values if values.null_count() == texts.null_count() else None
