"""Turns a call's arguments into what its function declares."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from flowmill._util.lazy_imports import pl
from flowmill.formula import coercion, row_problems
from flowmill.formula.catalog import FUNCTIONS, Function, Parameter
from flowmill.formula.compiled import Value, Work, constant
from flowmill.formula.errors import Refusal, blaming
from flowmill.formula.lexer import CONSTANTS, unquoted

# Longer than any text, and short enough to add up without a check.
_LARGEST_COUNT = 2**31 - 2
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
# About one wrong letter in four.
_CLOSE = 0.75
_CHOOSE = "Choose one from the list of functions."
# Functions of other tools, and what to use here.
_ALTERNATIVES = {
    "VLOOKUP XLOOKUP HLOOKUP LOOKUP INDEX MATCH": "Use the Lookup node.",
    "MAXIFS MINIFS": "Use GROUPMAX(IF(condition, value), key), or GROUPMIN.",
    "TEXTSPLIT SPLIT": "Use SPLITPART, or the Split to Columns node.",
    "BIN2DEC HEX2DEC": "Use DECIMAL(text, 2) or DECIMAL(text, 16).",
    "DEC2BIN DEC2HEX": "Use BASE(number, 2) or BASE(number, 16).",
    "TOSTRING": "Use TEXT(value, format).",
    "AVG": "Did you mean AVERAGE?",
    "IIF": "Did you mean IF?",
    "SUBSTRING": "Did you mean MID?",
    "LAG": "Did you mean PREVIOUS?",
    "LEAD": "Did you mean NEXT?",
    "NORM.S.DIST NORMSDIST": "Use NORM.DIST(z, 0, 1, TRUE).",
    "NORM.S.INV NORMSINV": "Use NORM.INV(chance, 0, 1).",
    "T.DIST.2T T.DIST.RT TDIST": "T.DIST(-x, degrees_of_freedom, TRUE) gives the right tail.",
    # These are spelled like a function here, but calculate something else.
    "DDB VDB MIRR F.DIST LOGNORM.DIST LOGNORM.INV FORECAST.ETS": _CHOOSE,
}


def function_named(name: str) -> Function:
    if name not in FUNCTIONS:
        # Power Query puts a type before the name, as in Number.Round.
        bare = re.sub(r"^(NUMBER|TEXT|DATE|TIME)\.", "", name)
        near = difflib.get_close_matches(bare if bare in FUNCTIONS else name, FUNCTIONS, 1, _CLOSE)
        guess = f"Did you mean {near[0]}?" if near else _CHOOSE
        advice = (advice for names, advice in _ALTERNATIVES.items() if name in names.split())
        raise Refusal(f"There is no function {name}.", next(advice, guess))
    return FUNCTIONS[name]


def _text(work: Work, value: Value) -> pl.Expr:
    text = coercion.to_text(work, value)
    return text if value.is_constant and value.kind == "text" else work.column(text)


def _at_least(least: int, what: str, work: Work, value: Value) -> pl.Expr:
    whole = work.shared(coercion.to_whole(work, value))
    if whole.is_constant and whole.constant is not None and whole.constant >= least:
        return pl.lit(min(whole.constant, _LARGEST_COUNT), pl.Int64)
    valid = pl.when(whole.expr >= least).then(whole.expr.clip(upper_bound=_LARGEST_COUNT))
    return work.checked(valid, row_problems.out_of_range(what), whole.expr)


def _fixed(read: Callable[[Work, Value], Value]) -> Callable[[Work, Value], Any]:
    def fixed(work: Work, value: Value) -> Any:
        if not value.is_constant or value.constant is None:
            raise Refusal(
                "This argument must be the same for every row.",
                "Type a value or use a variable. To vary it, choose among several calls with IF.",
            )
        typed = read(work, value)
        result = (typed if typed.is_constant else work.folded(typed)).constant
        if result is None:
            raise Refusal("This argument is out of range.", "Type a smaller value.")
        return result

    return fixed


def _date(work: Work, value: Value) -> pl.Expr:
    moment = coercion.to_moment(value)
    return work.column(moment.expr if moment.kind == "date" else moment.expr.dt.date())


def _float(value: Value) -> Value:
    return coercion.retyped(coercion.to_numeric(value), pl.Float64())


def _holidays(work: Work, value: Value) -> Any:
    """Read one date, or each row's list of dates, which is missing where it is unreadable."""
    value = coercion.read_as(value, "date")
    if value.is_constant and value.kind not in ("text", "missing"):
        return _fixed(lambda work, value: Value(_date(work, value), pl.Date()))(work, value)
    if value.kind not in ("text", "missing"):
        raise Refusal(
            "Holidays must be typed, or listed in one text.",
            'For a table of holidays, use "join text" in Aggregate, and add that with Cross Join '
            "or Lookup.",
        )
    text = work.column(value.expr.cast(pl.String).fill_null(""))
    listed = text.map_batches(_listed_days, pl.List(pl.Date), is_elementwise=True)
    problem = row_problems.unreadable("a list of holidays", "Write them as 2024-12-25, 2024-12-26")
    return work.checked(listed, problem, example=text)


def _listed_days(texts: pl.Series) -> pl.Series:
    """Read lists of dates. Many rows share a calendar, so each is read once."""
    text, rows = pl.col("text"), texts.to_frame("text")
    days = text.str.extract_all(_DAY).list.eval(pl.element().str.to_date("%F", strict=False))
    is_list = text.str.contains(rf"^(?:{_DAY}(?: 00:00:00)?|[,;\s])*$")
    listed = pl.when(is_list & (days.list.drop_nulls().list.len() == days.list.len())).then(days)
    calendars = rows.unique().with_columns(days=listed)
    return rows.join(calendars, on="text", how="left", maintain_order="left")["days"]


def _in_column(work: Work, value: Value) -> Value:
    return replace(value, expr=work.column(value.expr))


KINDS: dict[str, Callable[[Work, Value], Any]] = {
    # These give a Value.
    "any": lambda work, value: work.shared(value),
    "numeric": lambda work, value: work.shared(coercion.to_numeric(value)),
    "moment": lambda work, value: _in_column(work, coercion.to_moment(value)),
    "clock": lambda work, value: _in_column(work, coercion.to_clock(value)),
    "duration": lambda work, value: _in_column(work, coercion.to_duration(value)),
    # These give an expression. Some of Polars' text functions want a column as their subject.
    "text": lambda work, value: work.column(coercion.to_text(work, value)),
    "part": _text,
    "number": lambda work, value: work.column(_float(value).expr),
    "whole": lambda work, value: work.shared(coercion.to_whole(work, value)).expr,
    "count": partial(_at_least, 0, "a count below 0"),
    "position": partial(_at_least, 1, "a position below 1"),
    "date": _date,
    "condition": lambda work, value: work.column(coercion.to_condition(value)),
    # These give a Python value.
    "fixed text": _fixed(lambda work, value: Value(coercion.to_text(work, value), pl.String())),
    "fixed whole": _fixed(coercion.to_whole),
    "fixed number": _fixed(lambda work, value: work.folded(_float(value))),
    "fixed condition": _fixed(lambda _, value: Value(coercion.to_condition(value), pl.Boolean())),
    # These give a Python value for a constant, and otherwise an expression.
    "zone": lambda work, value: KINDS["fixed text" if value.is_constant else "text"](work, value),
    "holidays": _holidays,
}


def arguments_for(work: Work, function: Function, values: Sequence[Value]) -> list[Any]:
    """Check the number of arguments, convert each to its kind, and add the defaults."""
    parameters = function.parameters
    least = sum(parameter.default is None for parameter in parameters)
    repeats = bool(parameters) and parameters[-1].repeats
    if len(values) < least or (len(values) > len(parameters) and not repeats):
        amount = "few" if len(values) < least else "many"
        raise Refusal(
            f"{function.name} has too {amount} arguments.", f"Write it as {function.signature}."
        )
    arguments = []
    for place, value in enumerate(values):
        with blaming(place):
            arguments.append(KINDS[parameters[min(place, len(parameters) - 1)].kind](work, value))
    left_out = [parameter for parameter in parameters[len(values) :] if not parameter.repeats]
    return arguments + [_default(work, parameter) for parameter in left_out]


def _default(work: Work, parameter: Parameter) -> Any:
    word = parameter.default
    if not word:
        return None
    value = CONSTANTS[word] if word in CONSTANTS else unquoted(word) if '"' in word else int(word)
    return KINDS[parameter.kind](work, constant(value))
