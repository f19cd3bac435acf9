"""Quick conversions for columns whose every value is spelled as a program would spell it."""

from __future__ import annotations

import math

from flowmill import np, pl
from flowmill.values.parsing_dates import iso_dates, iso_datetimes, local_datetimes
from flowmill.values.parsing_guess import TOO_PRECISE, Reading

_FIRST_WITH_16_DIGITS = 10**15
_TRUE = ("true", "True", "TRUE")


def is_modest(numbers: pl.Series) -> bool:
    """Whether all are finite, with at most 15 whole digits."""
    if numbers.null_count() == numbers.len():
        return True
    if numbers.dtype == pl.Float64 and math.isnan(numbers.sum()):
        return False
    return bool(-_FIRST_WITH_16_DIGITS < numbers.min() <= numbers.max() < _FIRST_WITH_16_DIGITS)  # type: ignore[operator]


def is_short(numbers: pl.Series) -> bool:
    """Whether all have so few digits that none can have been rounded while it was parsed."""
    if numbers.dtype != pl.Float64 or numbers.null_count() == numbers.len():
        return True
    millionths = (values := numbers.drop_nulls().to_numpy()) * 1e6
    np.rint(millionths, out=millionths)
    if not -1e15 < millionths.min() <= millionths.max() < 1e15:
        return False
    return bool((np.divide(millionths, 1e6, out=millionths) == values).all())


def read_plain(texts: pl.Series, reading: Reading, is_order_known: bool) -> pl.Series | None:
    """The values, or None if any text needs a closer look."""
    if reading.format:
        return None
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
    if reading.type not in ("integer", "number"):
        return None
    if reading.type == "number" and reading.mark == ",":
        texts = texts.str.replace_many([".", ","], ["_", "."])
    numbers = texts.cast(reading.dtype, strict=False)
    if numbers.null_count() > texts.null_count() or not is_modest(numbers):
        return None
    if texts.filter(texts.str.len_bytes() > 18).str.contains(TOO_PRECISE).any():
        return None
    # Comparing is much quicker than matching, and all that is suspect sorts before "1".
    low = texts.filter(texts < "1")
    low = low.filter(~low.str.starts_with("0."))
    return None if low.str.contains(r"^(?:\+|-?0[0-9])").any() else numbers
