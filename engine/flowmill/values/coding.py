"""Repetitive text as its distinct words and a number for each row."""

from __future__ import annotations

from flowmill.lazy import pl


def words_and_codes(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    coded = texts.alias("").cast(pl.Categorical(pl.Categories.random()))
    codes = coded.to_physical()
    highest = codes.max()
    count = highest + 1 if isinstance(highest, int) else 0
    # Categories.to_series would fetch the words one by one, in Python.
    words = pl.int_range(count, dtype=pl.UInt32, eager=True).cat.to(coded.dtype).cast(pl.String)
    return words, codes


def gathered(values: pl.Series, rows: pl.Series) -> pl.Series:
    """Like `values.gather(rows)`, which takes twice as long to check the row numbers."""
    return values.to_frame()[rows].to_series()
