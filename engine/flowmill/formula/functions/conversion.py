"""From one type to another. What cannot be read is missing, with a warning that shows it."""

from __future__ import annotations

import datetime as dt

from flowmill.formula.catalog import Category
from flowmill.formula.coercion import read_as, to_text
from flowmill.formula.errors import Refusal
from flowmill.formula.formats import formatted_duration, formatted_moment, formatted_number
from flowmill.formula.work import Value, Work
from flowmill.lazy import pl
from flowmill.values.arithmetic import rounded
from flowmill.values.types import NUMERIC

CONVERSION = Category("Conversion")
_SPREADSHEET_DAY_0 = dt.date(1899, 12, 30)


@CONVERSION.function(
    "TEXT|TOTEXT(value: any, format: fixed text =)",
    'The value as text, by one of Excel\'s format codes: "#,##0.00", "0.0%", "000-0000", '
    '"0.00E+00", "0;(0)", "ddd d mmm yyyy", "hh:mm AM/PM", "[h]:mm". "%Y-%m" works too.',
    'TEXT(1234.5, "$#,##0.00") → $1,234.50',
)
def _text(work: Work, value: Value, code: str | None) -> pl.Expr:
    if code is None or value.kind in ("boolean", "missing"):
        return to_text(work, value)
    value = read_as(read_as(value, "number"), "date")
    if value.kind == "text":
        raise Refusal("This is text already.", "To format it, use VALUE or DATEVALUE on it first.")
    if value.kind in NUMERIC:
        return formatted_number(work, value, code)
    if value.kind == "duration":
        return formatted_duration(work, value, code)
    return formatted_moment(value, code)


@CONVERSION.function(
    "FIXED(number: numeric, places: fixed whole = 2, no_commas: fixed condition = FALSE)",
    "The number as text with a fixed number of decimal places.",
    "FIXED(1234.567, 1) → 1,234.6",
)
def _fixed(work: Work, value: Value, places: int, no_commas: bool) -> pl.Expr:
    value = work.value(rounded(value.expr, value.dtype, places))
    decimals = "." + "0" * min(places, 99) if places > 0 else ""
    return formatted_number(work, value, ("0" if no_commas else "#,##0") + decimals)
