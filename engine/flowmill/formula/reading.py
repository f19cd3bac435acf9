"""Reads text as numbers and dates. A formula sees one row at a time, so it never guesses."""

from __future__ import annotations

import re

from flowmill.formula import problems
from flowmill.formula.errors import Refusal, blaming
from flowmill.formula.formats import strftime_pattern
from flowmill.formula.work import Problem, Work
from flowmill.lazy import pl
from flowmill.values.parsing import DecimalMark, parse, parse_series
from flowmill.values.parsing_dates import CLOCK, ZONE, DateOrder
from flowmill.values.types import TypeName

# Logs put the year after the offset.
WITH_OFFSET = f"(?i)({CLOCK}){ZONE}(?: |$)"
_ORDERS: dict[str, DateOrder] = {"DMY": "day_first", "MDY": "month_first", "YMD": "year_first"}
_DAY_OR_MONTH_FIRST = r"^\D*[0-9]{1,2}[-/., ]+[0-9]{1,2}[-/., ]"


def checked(work: Work, result: pl.Expr, text: pl.Expr, problem: Problem) -> pl.Expr:
    """Blank text is missing without a fault."""
    result = work.column(result)
    unread = pl.when(result.is_null()).then(text)
    work.fault(unread.str.strip_chars() != "", problem, example=text)
    return result


def decimal_mark(mark: str) -> DecimalMark:
    if mark not in (".", ","):
        raise Refusal(f'"{mark}" is not a decimal mark.', 'Write "." or ",".')
    return "." if mark == "." else ","


def read_pattern(code: str, type: TypeName) -> str:
    with blaming(1):
        pattern = re.sub(r"%\.\df", "%.f", strftime_pattern(code))
        try:
            parse_series(pl.Series(["1"]), type, format=pattern)
        except pl.exceptions.PolarsError:
            pattern = ""
        if "%" not in pattern:
            remedy = 'Write it like "dd/mm/yyyy hh:mm", or name the order, as "DMY" or "MDY".'
            raise Refusal(f'Nothing can be read with the format "{code}".', remedy)
        if type == "datetime" and not re.search("%[YyGFDsc+]", pattern):
            remedy = 'Join one on, as in [Day] & " 2024", or read a month with MONTHNUMBER.'
            raise Refusal("A date cannot be read without its year.", remedy)
    # Reading a month's whole name also takes its short form.
    return pattern.replace("%b", "%B")


def read_moment(work: Work, text: pl.Expr, code: str, shown: pl.Expr) -> pl.Expr:
    """A datetime. `shown` is the text for a warning to quote."""
    remedy = "Check its format"
    if code.upper() in _ORDERS:
        moment = parse(text, "datetime", date_order=_ORDERS[code.upper()])
    elif code:
        read = work.column(parse(text, "datetime", format=read_pattern(code, "datetime")))
        # Polars would take the 24 of "03/04/24" for a year of the first century.
        moment = pl.when(read.dt.year().is_between(100, 9999)).then(read)
    else:
        open_order = pl.when(text.str.contains(_DAY_OR_MONTH_FIRST)).then(text)
        one = work.column(parse(text, "datetime", date_order="day_first"))
        other = work.column(parse(open_order, "datetime", date_order="month_first"))
        moment = pl.when((one == other).fill_null(True)).then(one.fill_null(other))
        remedy = 'If day and month could be swapped, add "DMY" or "MDY" as the second argument'
    return checked(work, moment, shown, problems.unreadable("clearly a date", remedy))


def with_lost_zeros(digits: pl.Expr, format: str) -> pl.Expr:
    """A number's digits as long as a format such as ddmmyyyy or hhmm."""
    return digits.str.zfill(len(format) if re.fullmatch("(?i)(yy|mm|dd|hh|ss)+", format) else 0)
