"""The ways to read a text as a value, and which texts fit each without losing anything."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import get_args

from flowmill import pl
from flowmill.sdk.parsing import (
    CLOCK,
    WEEKDAY,
    ZONE,
    DateOrder,
    DecimalMark,
    digits_needed,
    iso_dates,
    parse_series,
    rounded_by_reading,
)
from flowmill.sdk.values import MOMENTS, NUMERIC, TypeName, dtype_of

# Missing among numbers or dates. Among texts they are texts.
MISSING_WORDS = (
    *("NA", "N/A", "N/a", "n/a", "N.A.", "n.a.", "#N/A", "#NV", "NaN", "nan", "NaT"),
    *("null", "Null", "NULL", "None", "\\N"),
)
MARKS: tuple[DecimalMark, ...] = get_args(DecimalMark)
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
DECIMAL_DIGITS = 38
# Every column leaves room for this many whole digits, so that readers need not count fewer.
PLAIN_WHOLE_DIGITS = 15
# The places that amounts have at most. Longer fractions may be floats that a program printed.
PLAIN_PLACES = 8
# Such a float has an exponent, or a long fraction with 15 or more significant digits.
_LONG_FRACTION = rf"[.,][0-9]{{{PLAIN_PLACES},}}[1-9]0*[-)]?$"
_FIFTEEN_DIGITS = r"[1-9](?:[.,]?[0-9]){13,}[1-9]0*[-)]?$"
_EXPONENT = r"[0-9.,][eE]"
LONG_YEAR = r"^[^:]*[0-9]{4}"
USUAL_LATEST_YEAR = 2049
_IP_ADDRESS = r"^[0-9]{1,3}(?:\.(?:1[0-9]{2}|2[0-5][0-9])){3}$"


@dataclass(frozen=True)
class Reading:
    """One way to read a column's texts."""

    type: TypeName
    mark: DecimalMark = "."
    order: DateOrder = "day_first"
    # The texts state offsets, so the column is in UTC.
    zoned: bool = False
    # Whatever `parse` can read fits, such as "007" or "$5". Such a reading is never guessed.
    lenient: bool = False
    format: str = ""
    places: int = 2
    # The currency sign or the percent sign that every text carries.
    unit: str = ""
    latest_year: int = USUAL_LATEST_YEAR

    @property
    def dtype(self) -> pl.DataType:
        return pl.Datetime("us", "UTC") if self.zoned else dtype_of(self.type, self.places)

    def read(self, texts: pl.Series) -> pl.Series:
        values = parse_series(
            texts,
            self.type,
            decimal_mark=self.mark,
            date_order=self.order,
            format=self.format,
            decimal_places=self.places,
        )
        if self.type in MOMENTS and self.latest_year != USUAL_LATEST_YEAR:
            values = self._in_century(values, texts.alias(""))
        return values.dt.replace_time_zone("UTC") if self.zoned else values

    def _in_century(self, values: pl.Series, texts: pl.Series) -> pl.Series:
        is_short, years = ~texts.str.contains(LONG_YEAR), values.dt.year()
        for is_outside, shift in (
            (years > self.latest_year, "-100y"),
            (years <= self.latest_year - 100, "100y"),
        ):
            moved = (is_short & is_outside).fill_null(False)
            values = values.dt.offset_by(shift).zip_with(moved, values)
        return values

    @property
    def pattern(self) -> str:
        return f"^(?:{self._shape()})$"

    def fits(self, texts: pl.Series, shaped: pl.Series | None = None) -> pl.Series:
        """Mark the texts that fit. `shaped` marks those that match the pattern, if known."""
        if self.lenient:
            # How many places a text has says nothing about its decimal mark.
            spelling = replace(self, type="number") if self.type == "decimal" else self
            return spelling.read(texts).is_not_null()
        shaped = texts.str.contains(self.pattern) if shaped is None else shaped
        if not shaped.any():
            return shaped
        if self.type in NUMERIC and self.mark == ",":
            shaped &= ~texts.str.contains(_IP_ADDRESS)
        if self.type == "number" and (texts.str.len_bytes() > PLAIN_WHOLE_DIGITS).any():
            shaped &= ~is_rounded(texts, self.read(texts.set(~shaped, None)))
        if self.type in NUMERIC:
            return shaped
        if self.type in MOMENTS and iso_dates(texts.filter(shaped)) is not None:
            return shaped
        return shaped & self.read(texts).is_not_null()

    def _shape(self) -> str:
        point, group = (r"\.", ",") if self.mark == "." else (",", r"\.")
        plain, between = "0|[1-9][0-9]{0,14}", f"[{group}'’\u00a0\u202f]"
        if self.type == "integer":
            whole = f"(?:{plain}|[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}}){{1,4}})"
            return f"-?{whole}|{_signed(whole, between)}"
        if self.type in NUMERIC:
            whole = f"(?:{plain}|[1-9][0-9]{{0,2}}(?:(?:{between}| )[0-9]{{3}}){{1,4}}"
            whole += "|[1-9][0-9]?(?:,[0-9]{2}){1,5},[0-9]{3})" if self.mark == "." else ")"
            size = f"[-−]?{whole}(?:{point}[0-9]*)?|[-−+]?{whole}?{point}[0-9]+"
            # Without a fraction, so many digits are a code.
            size += (
                f"|-?[1-9](?:[0-9]{{15,}}|[0-9]{{0,2}}(?:{between}[0-9]{{3}}){{5,}}){point}[0-9]+"
            )
            signed = _signed(f"{whole}(?:{point}[0-9]+)?", between)
            return rf"(?:{size})(?:[eE][-+]?[0-2]?[0-9]?[0-9])?|{signed}|\+ {whole}{point}[0-9]+"
        if self.type == "boolean":
            return "(?i:true|false)"
        if self.type == "time":
            return f"(?i:{CLOCK})"
        if self.type == "duration":
            return r"-?[0-9]{1,6}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?"
        short, year, name = "[0-9]{1,2}", "(?:[0-9]{2}|[0-9]{4})", "[a-zà-ü]{3,10}"
        # Unpadded parts need a long year or slashes: 1.2.10 is a version.
        days = (
            f"[0-9]{{4}}[-/.]{short}[-/.]{short}|{short}[-/.]{short}[-/.][0-9]{{4}}"
            f"|{short}/{short}/[0-9]{{2}}|[0-9]{{2}}[-.][0-9]{{2}}[-.][0-9]{{2}}"
            f"|{short}(?:st|nd|rd|th|\\.)?[-/ ]{name}[.,]?[-/ ]{year}"
            f"|{name}\\.?[-/ ]{short}(?:st|nd|rd|th)?,?[-/ ]{year}"
        )
        clock = f"(?:t|,? +){CLOCK}".replace(" ?", "[ \u202f]?")
        rest = "" if self.type == "date" else clock + ZONE if self.zoned else f"(?:{clock})?"
        return f"(?i:{WEEKDAY}(?:{days}){rest})"


def _signed(size: str, between: str) -> str:
    """Give the pattern of amounts such as (5), 5-, - 5 and +5.

    Whole numbers must fit too, or (62,484) would seem to prove a decimal comma.
    """
    # With more digits, a plus starts a telephone number.
    short = f"(?:0|[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}}){{0,2}})"
    return rf"\({size}\)|{size}-|[-−] {size}|\+ ?{short}"


def is_rounded(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Mark the texts that reading has rounded. One with an exponent was a float already."""
    rounded = rounded_by_reading(texts, numbers)
    return rounded & ~texts.str.contains(_EXPONENT) if rounded.any() else rounded


def is_printed_float(texts: pl.Series) -> pl.Series:
    """Tell whether each number is written as programs print floats, and not in fixed point."""
    is_long = texts.str.contains(_LONG_FRACTION)
    if is_long.any():
        is_long &= texts.str.contains(_FIFTEEN_DIGITS)
    return is_long | texts.str.contains(_EXPONENT)


def read_program_numbers(texts: pl.Series) -> pl.Series | None:
    """Read numbers that a program has spelled, such as -1.10 or 2e5, by the rule of `Evidence`.

    Gives None if neither decimals nor floats hold every one of them.
    """
    texts = texts.alias("")
    is_float = is_printed_float(texts).any() or texts.str.contains("[nN]").any()
    if is_float and (floats := _as_floats(texts)) is not None:
        return floats
    whole, places = (count or 0 for count in digits_needed(texts).max().row(0))
    if max(whole, PLAIN_WHOLE_DIGITS) + places <= DECIMAL_DIGITS:
        decimals = texts.cast(pl.Decimal(DECIMAL_DIGITS, places), strict=False)
        if decimals.null_count() == texts.null_count():
            return decimals
    return _as_floats(texts)


def _as_floats(texts: pl.Series) -> pl.Series | None:
    floats = texts.cast(pl.Float64)
    out_of_range = texts.filter((floats == 0) | floats.is_infinite()).str.contains("^[^eE]*[1-9]")
    return None if out_of_range.any() or rounded_by_reading(texts, floats).any() else floats


TEXT = Reading("text")
