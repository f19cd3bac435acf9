"""Amounts that are read as numbers must add up as they do on paper."""

import datetime as dt
import itertools
import random

import polars as pl
import pytest

from formula_helpers import values


def ledger(rows=2_000):
    """Cents that end in a balance of nothing."""
    chance = random.Random(1)
    cents = [chance.randint(-50_000, 90_000) for _ in range(rows)]
    return [*cents, -sum(cents)]


def amounts(cents):
    return [each / 100 for each in cents]


def test_equal_totals_tie(run_node):
    sales = pl.DataFrame({"who": list("aabccd"), "amount": [1.1, 2.2, 3.3, 0.7, 0.1, 0.8]})
    total = {"column": "amount", "name": "total"}

    totals = run_node("aggregate", {"group_by": ["who"], "aggregations": [total]}, table=sales)
    ranked = run_node("rank", {"by": [{"column": "total"}]}, table=totals)

    assert ranked["total"].to_list() == [3.3, 3.3, 0.8, 0.8]
    assert ranked["Rank"].to_list() == [3, 3, 1, 1]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (amounts(ledger()), 0),
        ([1e-20, 2e-20], 1e-20 + 2e-20),
        ([1e15, 1.0, -1e15], 1),
        ([1 / 3], 1 / 3),
    ],
)
def test_a_sum_has_no_noise_and_loses_no_digit(run_node, given, expected):
    settings = {"aggregations": [{"function": "sum", "column": "amount"}]}

    assert run_node("aggregate", settings, table=pl.DataFrame({"amount": given})).item() == expected


@pytest.mark.parametrize(
    "window",
    [
        {"window": "running"},
        {"window": "trailing", "size": 5_000},
        {"window": "trailing", "size": 5_000, "unit": "days", "time_column": "day"},
    ],
)
def test_a_balance_is_right_to_the_cent_in_every_row(run_node, window):
    cents = ledger()
    days = [dt.date(2020, 1, 1) + dt.timedelta(day) for day in range(len(cents))]
    table = pl.DataFrame({"amount": amounts(cents), "day": days})
    totals = [{"column": "amount", "name": "balance"}]

    result = run_node("window_totals", {"totals": totals, **window}, table=table)

    assert result["balance"].to_list() == amounts(itertools.accumulate(cents))


@pytest.mark.parametrize(
    "formula",
    [
        "RUNNINGSUM([amount])",
        "PREVIOUS([balance], 1, 0) + [amount]",
        "SUM(PREVIOUS([balance]), [amount])",
    ],
)
def test_a_balance_by_formula_is_right_to_the_cent_in_every_row(run_node, formula):
    table = pl.DataFrame({"amount": amounts(ledger())})

    result = run_node("multi_row_formula", {"column": "balance", "formula": formula}, table=table)

    assert result["balance"].to_list() == amounts(itertools.accumulate(ledger()))


@pytest.mark.parametrize("given", [[1 / 3, 1e-9], [1e300, 1.5], [None, 0.1234567]])
def test_a_running_sum_of_other_numbers_keeps_their_digits(given):
    first, second = given

    assert values("RUNNINGSUM([n])", n=given) == [first, (first or 0) + second]


@pytest.mark.parametrize(
    ("formula", "a", "b", "expected"),
    [
        ("[a] + [b] - 0.3 = 0", 0.1, 0.2, True),
        ("[a] - [b] = 0.1", 100.1, 100.0, True),
        ("ROUND([a] - [b], 2)", 10.075, 10.0, 0.08),
        ("INT(([a] - [b]) * 100)", 4.35, 4.0, 35),
        ("[a] - [b]", 10.0, 9.99999999999999, 10.0 - 9.99999999999999),
        ("[a] + [b]", 1e-20, 2e-20, 1e-20 + 2e-20),
        ("[a] + [b]", 50_000_000_000.07, 0.0, 50_000_000_000.07),
        ("[a] * [b] = 3.3", 1.1, 3.0, True),
        ("[a] / [b]", 1.0, 3.0, 1 / 3),
        ("MOD([a], [b])", 10.1, 1.0, 0.1),
    ],
)
def test_arithmetic_has_no_noise_and_loses_no_digit(formula, a, b, expected):
    assert values(formula, a=[a], b=[b]) == [expected]


def test_a_sum_matches_the_same_amount_typed(run_node):
    lines = pl.DataFrame({"net": [1.1, 0.42], "tax": [2.2, 0.07]})
    formulas = [{"column": "amount", "formula": "[net] + [tax]"}]
    due = run_node("formula", {"formulas": formulas}, table=lines)
    paid = pl.DataFrame({"amount": [3.3, 0.49]})

    joined = run_node("join", {"on": [{"left": "amount", "right": "amount"}]}, left=due, right=paid)

    assert joined["net"].to_list() == [1.1, 0.42]


def test_a_settled_balance_has_no_minus_sign():
    assert str(values("[a] - [b]", a=[0.3], b=[0.1 + 0.2])) == "[0.0]"
