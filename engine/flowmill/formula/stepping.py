"""The common operators and functions on single Python values, for a formula that must loop.

These only propose results. The compiled formula checks each one, so it alone defines what a
formula means, and whatever is lacking or different here costs time but never gives a wrong value.
"""

from __future__ import annotations

import datetime as dt
import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from flowmill.formula.comparing import COMPARISONS
from flowmill.formula.syntax import Part
from flowmill.formula.work import LARGEST_INTEGER, LONGEST_MADE_TEXT, Value
from flowmill.values.arithmetic import NOISE, OPERATORS

# Gives a value for a row's number.
Step = Callable[[int], Any]


class NoStep(Exception):
    """Part of the formula has no counterpart here."""


def _strict(apply: Callable[..., Any], first: Step, second: Step | None = None) -> Step:
    """Missing if an operand is, or if the operation fails."""

    def one(row: int) -> Any:
        return None if (value := first(row)) is None else apply(value)

    def two(row: int) -> Any:
        try:
            return apply(first(row), second(row))  # type: ignore[misc]
        except (TypeError, ArithmeticError, ValueError):
            return None

    return one if second is None else two


def _skipping(combine: Callable[[list[Any]], Any], steps: Sequence[Step]) -> Step:
    def step(row: int) -> Any:
        present = [value for each in steps if (value := each(row)) is not None]
        return combine(present) if present else None

    return step


def _choice(test: Step, then: Step, otherwise: Step) -> Step:
    return lambda row: then(row) if test(row) else otherwise(row)


def _fallback(first: Step, second: Step) -> Step:
    return lambda row: second(row) if (value := first(row)) is None else value


def _joined(values: list[Any]) -> str:
    text = "".join(map(str, values))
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


def _arithmetic(symbol: str, kinds: set[str]) -> Callable[[Any, Any], Any]:
    if symbol == "^":
        return math.pow
    if symbol == "/":
        return lambda a, b: float(a) / float(b)
    apply = OPERATORS[symbol]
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
    # Python's integers would grow without end.
    return _strict(_fitting, result) if is_whole else result


def _fitting(whole: int) -> int | None:
    return whole if abs(whole) <= LARGEST_INTEGER else None


def _call(name: str, steps: Sequence[Step]) -> Step:
    first = steps[0]
    match name:
        case "IF" | "IFS":
            result: Step = steps[-1] if len(steps) % 2 else lambda _: None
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
            return _fallback(_skipping(_joined, steps), lambda _: "")
        case "ROUND":
            return _strict(_rounded, first, steps[1] if steps[1:] else lambda _: 0)
    if name in _SKIPPING:
        return _skipping(_SKIPPING[name], steps)
    if name in _STRICT:
        return _strict(_STRICT[name], *steps)
    raise NoStep


_SKIPPING: dict[str, Callable[[list[Any]], Any]] = {"MIN": min, "MAX": max, "SUM": sum}
_STRICT: dict[str, Callable[..., Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "ABS": abs,
    "INT": lambda value: math.floor(value + min(abs(value) * NOISE, 0.001)),
    "MOD": operator.mod,
    "POWER": math.pow,
    "LEN": len,
    "LEFT": lambda text, count=1: text[:count],
    "RIGHT": lambda text, count=1: text[-count:] if count else "",
}


def step_for(whole: Part, values: Mapping[Part, Value], columns: Mapping[str, Step]) -> Step:
    steps: dict[Part, Step] = {}
    for part in whole.inside_out():
        value = values[part]
        if value.is_constant:
            steps[part] = functools.partial(_always, value.constant)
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


def _always(value: Any, _: int) -> Any:
    return value


def _for(result: Value, operand: Value, step: Step) -> Step:
    """Python does not mix decimals and numbers."""
    if (result.kind, operand.kind) == ("number", "decimal"):
        return _strict(float, step)
    if (result.kind, operand.kind) == ("decimal", "number"):
        return _strict(lambda value: Decimal(repr(value)), step)
    return step
