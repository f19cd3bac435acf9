"""The common operators and functions on single Python values, for a formula that must loop.

These only propose results. The compiled formula checks each one, so it alone defines what a
formula means, and whatever is lacking or different here costs time but never gives a wrong value.
"""

from __future__ import annotations

import calendar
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

# Takes the results so far and a list for each column, and appends a result for each row.
Loop = Callable[[list[Any], Sequence[list[Any]]], None]
# A missing operand leads to one of the first two.
_FAILURES = (TypeError, AttributeError, ArithmeticError, ValueError)


class NoStep(Exception):
    """Part of the formula has no counterpart here."""


class _Body:
    """A loop's statements, which run four times as fast as nested function calls.

    They are made of this module's templates and of numbered names alone. Nothing that a user has
    typed becomes code: constants are handed over as values.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.known: dict[str, Any] = {"FAILURES": _FAILURES}

    def constant(self, value: Any) -> str:
        self.known[name := f"known{len(self.known)}"] = value
        return name

    def step(self, template: str, *operands: str) -> str:
        """The name of a value that is missing if computing it fails."""
        name = f"value{len(self.lines)}"
        self.lines += [
            f"try: {name} = {template.format(*operands)}",
            f"except FAILURES: {name} = None",
        ]
        return name

    def call(self, function: Callable[..., Any], *operands: str) -> str:
        return self.step("{}({})", self.constant(function), ", ".join(operands))

    def fold(self, template: str, operands: Sequence[str]) -> str:
        return functools.reduce(functools.partial(self.step, template), operands)


def _joined(*parts: Any) -> str:
    text = "".join([str(part) for part in parts if part is not None])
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


def _comparison(body: _Body, symbol: str, left: str, right: str, numbers: bool) -> str:
    holds = COMPARISONS[symbol]

    def compare(a: Any, b: Any) -> Any:
        if a is None or b is None:
            return a is not b if symbol == "<>" else None
        if numbers and abs(float(a) - float(b)) <= min(abs(float(b)) * NOISE, 0.001):
            return holds(0, 0)
        return holds(a, b)

    return body.call(compare, left, right)


def _arithmetic(body: _Body, symbol: str, kinds: set[str], left: str, right: str) -> str:
    def with_days(*sides: Any) -> Any:
        return OPERATORS[symbol](*(dt.timedelta(x) if isinstance(x, int) else x for x in sides))

    if symbol == "^":
        return body.call(math.pow, left, right)
    if symbol != "/" and kinds == {"date"}:
        return body.step("({} - {}).days", left, right)
    if symbol != "/" and kinds & {"date", "datetime"} and "integer" in kinds:
        return body.call(with_days, left, right)
    return body.step(_OPERATORS[symbol], left, right)


def _chain(body: _Body, part: Part, given: list[str], kinds: set[str], is_whole: bool) -> str:
    if part.word in COMPARISONS:
        return _comparison(body, part.word, given[0], given[1], "number" in kinds)
    if part.word in ("&", "AND", "OR"):
        return _call(body, part.word, given)
    result = given[0]
    for symbol, operand in zip(part.operators, given[1:], strict=True):
        result = _arithmetic(body, symbol, kinds, result, operand)
    # Python's integers would grow without end.
    fitting = f"{{0}} if -{LARGEST_INTEGER} <= {{0}} <= {LARGEST_INTEGER} else None"
    return body.step(fitting, result) if is_whole else result


def _call(body: _Body, name: str, given: list[str]) -> str:
    first = given[0]
    match name:
        case "IF" | "IFS":
            result = given[-1] if len(given) % 2 else "None"
            for place in reversed(range(0, len(given) - 1, 2)):
                result = body.step("{1} if {0} else {2}", given[place], given[place + 1], result)
            return result
        case "ISBLANK" | "ISNULL" | "ISMISSING" | "ISERROR" | "ISNA":
            return body.step("{} is None", first)
        case "NOT":
            return body.step("not {}", first)
        case "&" | "CONCAT" | "CONCATENATE":
            return body.call(_joined, *given)
        case "SWITCH":
            cases = given[1:]
            for at in range(0, len(cases) - 1, 2):
                cases[at] = _comparison(body, "=", first, cases[at], numbers=False)
            return _call(body, "IFS", cases)
        case "CLAMP":
            return body.step("min(max({}, {}), {})", *given)
        case "ROUND":
            return body.call(_rounded, first, given[1] if given[1:] else "0")
    if name in _FOLDED:
        return body.fold(_FOLDED[name], given)
    if name in _STRICT and len(given) <= 2:
        return body.call(_STRICT[name], *given)
    raise NoStep


_OPERATORS = {"+": "{} + {}", "-": "{} - {}", "*": "{} * {}", "/": "float({}) / float({})"}
_SKIPPING_MISSING = "{1} if {0} is None else {0} if {1} is None else "
_FOLDED = {
    **dict.fromkeys(
        ("COALESCE", "IFBLANK", "IFNULL", "IFERROR", "IFNA"), "{1} if {0} is None else {0}"
    ),
    "AND": "bool({} and {})",
    "OR": "bool({} or {})",
    "MIN": _SKIPPING_MISSING + "{1} if {1} < {0} else {0}",
    "MAX": _SKIPPING_MISSING + "{1} if {1} > {0} else {0}",
    "SUM": _SKIPPING_MISSING + "{0} + {1}",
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


def loop_for(
    whole: Part, values: Mapping[Part, Value], given: Sequence[str], sources: Sequence[str]
) -> Loop:
    """The loop takes the `given` columns, then the `sources`: places among the results."""
    body, cells = _Body(), {name: f"cell{n}" for n, name in enumerate([*given, *sources])}
    columns = cells | {name: body.step("results[{}]", cells[name]) for name in sources}
    names: dict[Part, str] = {}
    for part in whole.inside_out():
        value = values[part]
        if value.is_constant:
            names[part] = body.constant(value.constant)
        elif part.kind == "column":
            names[part] = columns[part.word]
        else:
            operands = [_for(body, value, values[inner], names[inner]) for inner in part.parts]
            if part.kind == "chain":
                kinds = {values[inner].kind for inner in part.parts}
                names[part] = _chain(body, part, operands, kinds, value.kind == "integer")
            else:
                names[part] = _call(body, part.word, operands)
    heading = f"def loop(results, columns):\n for {', '.join(cells.values())}, in zip(*columns):"
    exec("\n  ".join([heading, *body.lines, f"results.append({names[whole]})"]), body.known)
    loop: Loop = body.known["loop"]
    return loop


def _for(body: _Body, result: Value, operand: Value, name: str) -> str:
    """Python does not mix decimals and numbers."""
    if (result.kind, operand.kind) == ("number", "decimal"):
        return body.step("float({})", name)
    if (result.kind, operand.kind) == ("decimal", "number"):
        return body.call(lambda value: Decimal(repr(value)), name)
    return name
