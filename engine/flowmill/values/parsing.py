"""Turns text into values of a type. Text that does not fit gives a missing value."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal

from flowmill._util.lazy_imports import pl
from flowmill.values import date_parsing
from flowmill.values.arithmetic import finite_only
from flowmill.values.date_parsing import DateOrder
from flowmill.values.dictionary import repeated
from flowmill.values.types import NUMBER_DIGITS, TypeName, dtype_of

DecimalMark = Literal[".", ","]

_TRUE = ("true", "yes", "y", "t", "1", "on")
_FALSE = ("false", "no", "n", "f", "0", "off")
CURRENCY = r"(?:\p{Sc}|R\$|US\$|EUR|USD|GBP|CHF|JPY|CAD|AUD|kr\.?|zł)"
# How Excel's accounting formats write an amount of 0.
ACCOUNTING_ZERO = rf"^\s*(?:{CURRENCY}\s*-|-\s*{CURRENCY})\s*$"


def parse(
    text: pl.Expr,
    type: TypeName,
    *,
    decimal_mark: DecimalMark = ".",
    date_order: DateOrder = "day_first",
    format: str = "",
    decimal_places: int = 2,
) -> pl.Expr:
    """Read text as a type. `format` is a strftime pattern for a date, datetime or time.

    Numbers may have thousands separators, a currency sign, a percent sign (5% is 0.05), and
    brackets or a trailing minus, and "$ -" is 0. Nothing is rounded: "1.5" is no integer, "1.255"
    no decimal of two places, and a moment after midnight no date. A time with an offset is given
    in UTC.
    """
    read = partial(
        parse_series,
        type=type,
        decimal_mark=decimal_mark,
        date_order=date_order,
        format=format,
        decimal_places=decimal_places,
    )
    dtype = dtype_of(type, decimal_places)
    return text.cast(pl.String).map_batches(read, dtype, is_elementwise=True)


def parse_series(
    texts: pl.Series,
    type: TypeName,
    *,
    decimal_mark: DecimalMark = ".",
    date_order: DateOrder = "day_first",
    format: str = "",
    decimal_places: int = 2,
) -> pl.Series:
    """Read a series of texts as a type, like `parse`."""
    if type == "text":
        return texts
    # Polars would take a name such as ^a$ for a pattern.
    texts = texts.alias("")
    if type == "number":
        return _numbers(texts, decimal_mark)
    if type == "integer":
        return _integers(texts, decimal_mark)
    if type == "decimal":
        return _decimals(texts, decimal_mark, decimal_places)
    if type == "boolean":
        words = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
        lower = texts.str.strip_chars().str.to_lowercase()
        return lower.replace_strict(words, default=None, return_dtype=pl.Boolean)
    if type == "duration":
        return date_parsing.durations(texts)
    if type == "time":
        return date_parsing.times(texts, format)
    if type == "date":
        return date_parsing.dates(texts, date_order, format)
    return date_parsing.datetimes(texts, date_order, format)


def loses_digits(text: pl.Expr, number: pl.Expr) -> pl.Expr:
    """Mark the numbers that are `rounded_by_reading`, as an expression."""
    return pl.map_batches(
        [text, number], lambda both: rounded_by_reading(*both), pl.Boolean, is_elementwise=True
    )


def rounded_by_reading(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Tell whether each number lacks digits of the text that it was read from.

    A float holds any 15 digits. It holds 16 or 17 only if it gives the same ones when printed.
    """
    rounded, texts = repeated(False, len(texts)), texts.alias("")
    rows = ((texts.str.len_bytes() > NUMBER_DIGITS) & numbers.is_not_null()).arg_true()
    if len(rows):
        rows = rows.filter(texts[rows] != numbers[rows].cast(pl.String))
    if rows.is_empty():
        return rounded
    written, floats = _significant_digits(texts[rows]), numbers[rows]
    differs = written.str.len_bytes() > NUMBER_DIGITS
    differs &= written != _significant_digits(floats.cast(pl.String))
    for places in (NUMBER_DIGITS, NUMBER_DIGITS + 1):
        if differs.any():
            printed = floats.to_frame().write_csv(
                include_header=False, float_scientific=True, float_precision=places
            )
            differs &= written != _significant_digits(pl.Series(printed.split()))
    return rounded.scatter(rows, differs)


def _significant_digits(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"[eE][-+]?[0-9]+$|[^0-9]", "").str.strip_chars("0")


def digits_needed(texts: pl.Series, mark: DecimalMark = ".") -> pl.DataFrame:
    """Count the `whole` digits and the `places` of each number as written: 1.10 has two places."""
    texts = texts.alias("")
    pointed = with_point(texts, mark).clone()
    text = pl.col("text")
    mantissa_end, exponent = text.str.len_bytes().cast(pl.Int64), pl.lit(0)
    if len(unusual := (~pointed.str.contains(r"^-?[0-9]*\.?[0-9]+$")).arg_true()):
        pointed = pointed.scatter(unusual, _plain(texts[unusual], mark))
        mantissa_end = text.str.find("[eE]").cast(pl.Int64).fill_null(mantissa_end)
        exponent = text.str.slice(mantissa_end + 1).cast(pl.Int32, strict=False).fill_null(0)
    point = text.str.find(".", literal=True).cast(pl.Int64)
    return pointed.to_frame("text").select(
        whole=point.fill_null(mantissa_end) - text.str.starts_with("-").cast(pl.Int64) + exponent,
        places=((mantissa_end - point - 1).fill_null(0) - exponent).clip(0),
    )


def is_unread(text: pl.Expr, value: pl.Expr) -> pl.Expr:
    """Mark the texts that are not blank and have given no value."""

    def judge(both: Sequence[pl.Series]) -> pl.Series:
        texts, values = both
        unread = repeated(False, len(texts))
        if values.null_count() > texts.null_count():
            places = values.is_null().arg_true()
            unread.scatter(places, texts[places].alias("").str.contains(r"\S").fill_null(False))
        return unread

    return pl.map_batches([text, value], judge, pl.Boolean, is_elementwise=True)


def with_point(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    """Turn decimal commas into points. A text that groups its thousands stays unreadable."""
    return texts if mark == "." else texts.str.replace_many([".", ","], ["_", "."])


def _plain(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    """Respell numbers as a program writes them, such as "-1234.5"."""
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    between = rf"[{group}'’\s]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{between}[0-9]{{2,3}})*{between}[0-9]{{3}})"
    size = rf"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)"
    bare = (
        texts.str.replace(ACCOUNTING_ZERO, "0")
        .str.replace(rf"\s*{CURRENCY}\s*([-−+(]?[0-9.,(-]|\)?\s*$)", "${1}")
        .str.strip_chars()
        .str.replace("−", "-", literal=True)
        .str.replace(r"^\((.*)\)$|^(.*[0-9])-$", "-${1}${2}")
        # Turkish puts the percent sign first.
        .str.replace(r"^([-+]?)%\s*(.+)", "${1}${2}%")
    )
    fits = bare.str.contains(rf"^(?:[-+] ?)?{size}(?:[eE][-+]?[0-9]+|\s*%)?$")
    fits &= ~texts.str.contains(rf"[0-9]\s*{CURRENCY}\s*[0-9]")
    plain = bare.str.replace_all(between, "").str.replace(",", ".", literal=True)
    return plain.str.replace("%", "e-2", literal=True).set(~fits.fill_null(False), None)


def _numbers(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    values = with_point(texts, mark).cast(pl.Float64, strict=False)
    if values.null_count() > texts.null_count():
        failed = (values.is_null() & texts.is_not_null()).arg_true()
        if (others := texts.gather(failed)).str.contains("[0-9]").any():
            values = values.scatter(failed, _plain(others, mark).cast(pl.Float64, strict=False))
    return values if (finite := finite_only(values)) is None else finite


def _integers(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    values = texts.cast(pl.Int64, strict=False)
    if values.null_count() == texts.null_count():
        return values
    failed = (values.is_null() & texts.is_not_null()).arg_true()
    return values.scatter(failed, _decimals(texts[failed], mark, 0).cast(pl.Int64, strict=False))


def _decimals(texts: pl.Series, mark: DecimalMark, places: int) -> pl.Series:
    fraction = rf"(?:\.[0-9]{{1,{places}}})?" if places else ""
    pointed = with_point(texts, mark)
    is_plain = pointed.str.contains(rf"^-?[0-9]+{fraction}$")
    values = pointed.cast(pl.Decimal(38, places), strict=False)
    if len(others := (~is_plain).arg_true()):
        values = values.scatter(others, _spelled_decimals(texts[others], mark, places))
    return values


def _spelled_decimals(texts: pl.Series, mark: DecimalMark, places: int) -> pl.Series:
    plain = _plain(texts, mark)
    exponent = plain.str.extract(r"[eE]([-+]?[0-9]+)").cast(pl.Int64, strict=False).fill_null(0)
    digits = plain.str.extract(r"^[-+]?([0-9.]+)")
    whole_digits = digits.str.extract(r"^([0-9]*)").str.len_bytes().cast(pl.Int64)
    needed = digits.str.replace(".", "", literal=True).str.strip_chars_end("0").str.len_bytes()
    rounded = (needed > 0) & (needed.cast(pl.Int64) - whole_digits - exponent > places)
    return plain.set(rounded.fill_null(True), None).cast(pl.Decimal(38, places), strict=False)
