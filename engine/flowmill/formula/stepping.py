"""The common operators and functions on single Python values, for a formula that must loop.

These only propose results. The compiled formula checks each one, so it alone defines what a
formula means, and whatever is lacking or different here costs time but never gives a wrong value.
"""

from __future__ import annotations

import calendar
import datetime as dt
import functools
import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from flowmill.formula.comparing import COMPARISONS
from flowmill.formula.syntax import Part
from flowmill.formula.work import LARGEST_INTEGER, LONGEST_MADE_TEXT, Value
from flowmill.values.arithmetic import NOISE, OPERATORS
from flowmill.values.noise import MILLION, MOST_NOISE

# Gives a value for a row's number.
Step = Callable[[int], Any]
# A missing operand leads to one of the first two.
_FAILURES = (TypeError, AttributeError, ArithmeticError, ValueError)


class NoStep(Exception):
    """Part of the formula has no counterpart here."""


def _strict(apply: Callable[..., Any], first: Step, second: Step | None = None) -> Step:
    """Missing if an operand is, or if the operation fails."""

    def one(row: int) -> Any:
        try:
            return apply(first(row))
        except _FAILURES:
            return None

    def two(row: int) -> Any:
        try:
            return apply(first(row), second(row))  # type: ignore[misc]
        except _FAILURES:
            return None

    return one if second is None else two


def _skipping(combine: Callable[[Any, Any], Any], first: Step, second: Step) -> Step:
    def step(row: int) -> Any:
        a, b = first(row), second(row)
        return b if a is None else a if b is None else combine(a, b)

    return step


def _choice(test: Step, then: Step, otherwise: Step) -> Step:
    return lambda row: then(row) if test(row) else otherwise(row)


def _fallback(first: Step, second: Step) -> Step:
    return lambda row: second(row) if (value := first(row)) is None else value


def _joined(first: str, second: Any) -> str:
    text = f"{first}{second}"
    if len(text) > LONGEST_MADE_TEXT:
        raise NoStep
    return text


def _rounded(value: Any, places: int) -> Any:
    if not isinstance(value, float):
        return type(value)(Decimal(value).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP))
    power = 10.0 ** abs(places)
    size = abs(value * power if places >= 0 else value / power)
    whole = math.copysign(math.floor(size + min(size * NOISE, 0.001) + 0.5), value)
    return whole / power if places >= 0 else whole * power


def _plus_months(date: dt.date, months: int) -> dt.date:
    year, month = divmod(date.year * 12 + date.month - 1 + months, 12)
    return date.replace(year, month + 1, min(date.day, calendar.monthrange(year, month + 1)[1]))


def _comparison(symbol: str, left: Step, right: Step, numbers: bool) -> Step:
    holds = COMPARISONS[symbol]

    def step(row: int) -> Any:
        a, b = left(row), right(row)
        if a is None or b is None:
            return a is not b if symbol == "<>" else None
        if numbers and abs(float(a) - float(b)) <= min(abs(float(b)) * NOISE, 0.001):
            return holds(0, 0)
        return holds(a, b)

    return step


def _without_noise(apply: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    result = apply(a, b)
    if type(result) is not float or not -1e15 < result < 1e15:
        return result
    near = round(result * MILLION) / MILLION
    off = abs(near - result)
    return near if off <= MOST_NOISE and off <= (abs(a) + abs(b)) * (NOISE / 2) else result


def _arithmetic(symbol: str, kinds: set[str]) -> Callable[[Any, Any], Any]:
    if symbol == "^":
        return math.pow
    if symbol == "/":
        return lambda a, b: float(a) / float(b)
    apply = OPERATORS[symbol]
    if symbol != "*" and "number" in kinds:
        return functools.partial(_without_noise, apply)
    if kinds == {"date"}:
        return lambda a, b: (a - b).days
    if kinds & {"date", "datetime"} and "integer" in kinds:
        return lambda a, b: apply(*(dt.timedelta(x) if isinstance(x, int) else x for x in (a, b)))
    return apply


def _chain(part: Part, steps: Sequence[Step], kinds: Sequence[str], is_whole: bool) -> Step:
    if part.word in COMPARISONS:
        return _comparison(part.word, steps[0], steps[1], "number" in kinds)
    if part.word == "&":
        return _call("CONCAT", steps)
    if part.word in ("AND", "OR"):
        return _call(part.word, steps)
    result = steps[0]
    for symbol, step in zip(part.operators, steps[1:], strict=True):
        result = _strict(_arithmetic(symbol, set(kinds)), result, step)
    return _fitting(result) if is_whole else result


def _fitting(step: Step) -> Step:
    """Python's integers would grow without end."""
    return lambda row: None if (whole := step(row)) and abs(whole) > LARGEST_INTEGER else whole


def _call(name: str, steps: Sequence[Step]) -> Step:
    first = steps[0]
    match name:
        case "IF" | "IFS":
            result: Step = steps[-1] if len(steps) % 2 else _always(None)
            for place in reversed(range(0, len(steps) - 1, 2)):
                result = _choice(steps[place], steps[place + 1], result)
            return result
        case "COALESCE" | "IFBLANK" | "IFNULL" | "IFERROR" | "IFNA":
            return functools.reduce(_fallback, steps)
        case "ISBLANK" | "ISNULL" | "ISMISSING" | "ISERROR" | "ISNA":
            return lambda row: first(row) is None
        case "NOT":
            return lambda row: not first(row)
        case "AND" | "OR":
            combine = all if name == "AND" else any
            return lambda row: combine([step(row) for step in steps])
        case "CONCAT" | "CONCATENATE":
            return functools.reduce(functools.partial(_skipping, _joined), steps, _always(""))
        case "SWITCH":
            cases = [
                _comparison("=", first, step, False) if at % 2 == 0 and steps[at + 2 :] else step
                for at, step in enumerate(steps[1:])
            ]
            return _call("IFS", cases)
        case "CLAMP":
            return _strict(min, _strict(max, first, steps[1]), steps[2])
        case "ROUND":
            return _strict(_rounded, first, steps[1] if steps[1:] else _always(0))
    if name in _SKIPPING:
        return functools.reduce(functools.partial(_skipping, _SKIPPING[name]), steps)
    if name in _STRICT and len(steps) <= 2:
        return _strict(_STRICT[name], *steps)
    raise NoStep


_SKIPPING: dict[str, Callable[[Any, Any], Any]] = {
    "MIN": min,
    "MAX": max,
    "SUM": functools.partial(_without_noise, operator.add),
}
_STRICT: dict[str, Callable[..., Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "ABS": abs,
    "INT": lambda value: math.floor(value + min(abs(value) * NOISE, 0.001)),
    "MOD": operator.mod,
    "POWER": math.pow,
    "SIGN": lambda value: (value > 0) - (value < 0),
    "SQRT": math.sqrt,
    "EXP": math.exp,
    "LN": math.log,
    "YEAR": operator.attrgetter("year"),
    "MONTH": operator.attrgetter("month"),
    "DAY": operator.attrgetter("day"),
    "DAYS": lambda end, start: end.toordinal() - start.toordinal(),
    "EDATE": _plus_months,
    "UPPER": str.upper,
    "LOWER": str.lower,
    "TRIM": lambda text: " ".join(text.split()),
    "CONTAINS": operator.contains,
    "LEN": len,
    "LEFT": lambda text, count=1: text[:count],
    "RIGHT": lambda text, count=1: text[-count:] if count else "",
}


def step_for(whole: Part, values: Mapping[Part, Value], columns: Mapping[str, Step]) -> Step:
    steps: dict[Part, Step] = {}
    for part in whole.inside_out():
        value = values[part]
        if value.is_constant:
            steps[part] = _always(value.constant)
        elif part.kind == "column":
            steps[part] = columns[part.word]
        else:
            given = [_for(value, values[inner], steps[inner]) for inner in part.parts]
            kinds = [values[inner].kind for inner in part.parts]
            if part.kind == "chain":
                steps[part] = _chain(part, given, kinds, value.kind == "integer")
            else:
                steps[part] = _call(part.word, given)
    return steps[whole]


def _always(value: Any) -> Step:
    # Twice as quick as a function written in Python; `next` takes the row as an unused default.
    return functools.partial(next, itertools.repeat(value))


def _for(result: Value, operand: Value, step: Step) -> Step:
    """Python does not mix decimals and numbers."""
    if (result.kind, operand.kind) == ("number", "decimal"):
        return _strict(float, step)
    if (result.kind, operand.kind) == ("decimal", "number"):
        return _strict(lambda value: Decimal(repr(value)), step)
    return step
