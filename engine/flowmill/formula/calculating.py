"""The operators + - * / ^ on numbers."""

from __future__ import annotations

from dataclasses import replace

from flowmill.formula import problems
from flowmill.formula.coercion import read_as, to_numeric
from flowmill.formula.work import LARGEST_INTEGER, Value, Work
from flowmill.lazy import pl
from flowmill.values.arithmetic import OPERATORS, calculate_exactly, exact_type, narrowed, quotient


def number(expr: pl.Expr) -> Value:
    return Value(expr, pl.Float64(), computed=True)


def finite(work: Work, result: pl.Expr, *given: pl.Expr) -> Value:
    """A number that is missing, with a fault, where it would be infinite or undefined."""
    result = work.column(result)
    kept = pl.when(result.is_finite()).then(result)
    return number(work.checked(kept, problems.NO_NUMBER, *(given or (result,))))


def nonzero(work: Work, divisor: Value, dividend: pl.Expr) -> pl.Expr:
    """The divisor, or a missing value and a fault where it is zero."""
    if divisor.is_constant and divisor.constant != 0:
        return divisor.expr
    by = work.column(divisor.expr)
    work.fault((by == 0) & dividend.is_not_null(), problems.DIVISION_BY_ZERO)
    return work.column(pl.when(by != 0).then(by))


def arithmetic(work: Work, symbol: str, left: Value, right: Value) -> Value:
    """The result may be a 128-bit integer, so that a chain needs one check: see `settled`."""
    left, right = to_numeric(left), to_numeric(right)
    if symbol == "^":
        a, b = (work.column(side.expr.cast(pl.Float64)) for side in (left, right))
        return finite(work, a.pow(b), a, b)
    if symbol == "/":
        a = work.column(left.expr.cast(pl.Float64))
        return number(quotient(a, nonzero(work, right, a).cast(pl.Float64)))
    if left.kind == right.kind == "integer":
        return _whole(work, symbol, left, right)
    left, right = read_as(left, right.kind), read_as(right, left.kind)
    if (dtype := exact_type(symbol, left.dtype, right.dtype)) is None:
        return number(OPERATORS[symbol](left.expr.cast(pl.Float64), right.expr.cast(pl.Float64)))
    a, b = work.shared(settled(work, left)).expr, work.shared(right).expr
    exact = calculate_exactly(symbol, a, b, dtype)
    return Value(work.checked(exact, problems.DECIMAL_OVERFLOW, a, b), dtype)


def _whole(work: Work, symbol: str, left: Value, right: Value) -> Value:
    def limit() -> int:
        return left.limit * right.limit if symbol == "*" else left.limit + right.limit

    if limit() >= 2**127:
        left = settled(work, left)
    dtype = pl.Int64() if limit() <= LARGEST_INTEGER else pl.Int128()
    result = OPERATORS[symbol](left.expr.cast(dtype, strict=False), right.expr.cast(dtype))
    return Value(result, dtype, limit=limit())


def settled(work: Work, value: Value) -> Value:
    if value.dtype != pl.Int128:
        return value
    wide = work.column(value.expr)
    return Value(work.checked(narrowed(wide).value, problems.INTEGER_OVERFLOW, wide), pl.Int64())


def negated(work: Work, value: Value) -> Value:
    if value.kind == "duration":
        return Value(-value.expr, value.dtype)
    value = to_numeric(value)
    if value.kind == "integer" and value.limit > LARGEST_INTEGER:
        return settled(work, Value(0 - value.expr.cast(pl.Int128), pl.Int128()))
    # Subtracting from an equal zero gives 0, where a minus sign would give -0.
    expr = work.column(value.expr) if value.kind == "number" else value.expr
    flipped = expr.is_null().cast(pl.Float64) - expr if value.kind == "number" else -expr
    return replace(value, expr=flipped, is_constant=False, constant=None)
