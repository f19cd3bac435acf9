"""Quick conversions for columns whose every value is spelled as a program would spell it."""

from __future__ import annotations

from flowmill import pl
from flowmill.values.parsing_dates import iso_dates, iso_datetimes
from flowmill.values.parsing_guess import Reading

_FIRST_WITH_16_DIGITS = 10**15


def is_modest(numbers: pl.Series) -> bool:
    """Whether all are finite, with at most 15 whole digits."""
    if numbers.null_count() == numbers.len():
        return True
    if numbers.dtype == pl.Float64 and numbers.is_nan().any():
        return False
    return bool(-_FIRST_WITH_16_DIGITS < numbers.min() <= numbers.max() < _FIRST_WITH_16_DIGITS)  # type: ignore[operator]


def read_plain(texts: pl.Series, reading: Reading) -> pl.Series | None:
    """The values, or None if any text needs a closer look."""
    if reading.format or reading.zoned:
        return None
    if reading.type == "date":
        return iso_dates(texts)
    if reading.type == "datetime":
        return iso_datetimes(texts)
    if reading.type not in ("integer", "number"):
        return None
    if reading.type == "number" and reading.mark == ",":
        texts = texts.str.replace_many([".", ","], ["_", "."])
    numbers = texts.cast(reading.dtype, strict=False)
    if numbers.null_count() > texts.null_count() or not is_modest(numbers):
        return None
    # Comparing is much quicker than matching, and all that is suspect sorts before "1".
    low = texts.filter(texts < "1")
    low = low.filter(~low.str.starts_with("0."))
    return None if low.str.contains(r"^(?:\+|-?0[0-9])").any() else numbers
