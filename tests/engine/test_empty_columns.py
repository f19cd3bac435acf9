"""A column without any value is read as text, and passes for the type that a formula needs."""

import polars as pl
import pytest

from flowmill.formula import FUNCTIONS, FormulaError
from flowmill.formula.compiler import parsed
from flowmill.planning.commands import Command
from support.flowcharts import RECEIVED, formula
from support.formula_helpers import compute, values

EMPTY = pl.Series([None, None], dtype=pl.String)


def with_a_column_for_each_argument(function):
    """The function's example, with each typed value in turn replaced by a column of that type."""
    example = function.example
    calls = (p for p in parsed(example).post_order() if (p.kind, p.word) == ("call", function.name))
    for call in calls:
        for argument, parameter in zip(call.operands, function.parameters, strict=False):
            if argument.word == "Region" and "IF" in function.name:
                # The example's criterion is a text, so a text is the right type.
                yield f"{example[: argument.start]}[x]{example[argument.end :]}", pl.String
            elif (
                argument.kind in ("number", "constant", "column") and "fixed" not in parameter.kind
            ):
                dtype = pl.Boolean if argument.word in ("TRUE", "FALSE") else pl.Float64
                yield f"{example[: argument.start]}[x]{example[argument.end :]}", dtype
            elif parameter.kind in ("date", "moment"):
                yield f"{example[: argument.start]}[x]{example[argument.end :]}", pl.Date


@pytest.mark.parametrize(
    "function", [f for f in FUNCTIONS.values() if not f.same_as], ids=lambda f: f.name
)
def test_functions_give_what_they_give_for_missing_values_of_the_right_type(function):
    others = {"Region": ["north", "south"], "Sales": [1, 2]}
    for text, dtype in with_a_column_for_each_argument(function):
        expected, found = (compute(text, {"x": x, **others}) for x in (EMPTY.cast(dtype), EMPTY))

        assert (found[0].to_list(), found[1]) == (expected[0].to_list(), expected[1]), text


def test_a_fallback_keeps_its_type():
    assert values("COALESCE([x], 0)", x=EMPTY) == [0, 0]
    assert values("IF(ISBLANK([x]), 1.5, [x]) * 2", x=EMPTY) == [3, 3]


def test_text_with_a_value_is_still_text():
    assert values("COALESCE([x], 0)", x=[None, "7"]) == ["0", "7"]
    with pytest.raises(FormulaError, match='Column "y" is text'):
        compute("[x] * [y]", {"x": EMPTY, "y": [None, "7"]})


@pytest.fixture
def orders(session, tmp_path):
    (tmp_path / "orders.csv").write_text("price,discount\n10,\n20,\n")
    session.add("csv_source", {"path": "orders.csv"}, id="orders")
    formula(session, "net", "orders", "net", "[price] - COALESCE([discount], 0)")
    return session


@pytest.mark.parametrize("stream", [False, True])
def test_a_flowchart_survives_a_month_in_which_a_column_is_empty(orders, stream):
    orders.link("net", orders.add("sink", {"name": "out"}))

    assert orders.submit(Command("all", stream=stream)).wait().ok

    assert RECEIVED["out"]["net"].to_list() == [10, 20]


def test_before_its_source_has_run_only_a_formula_on_real_text_is_marked_as_wrong(orders):
    formula(orders, "label", "net", "label", '"No. " & [price]')
    formula(orders, "wrong", "label", "twice", "[label] * 2")

    assert list(orders.inspector.problems(orders.view)) == ["wrong"]


def test_once_its_input_is_there_the_formula_is_not_marked_as_wrong(orders):
    orders.re_execute("orders").wait()

    assert not orders.inspector.problems(orders.view)


def test_a_branch_can_test_an_empty_column_as_a_number(execute_node):
    outcome = execute_node("if_branch", {"condition": "[x] > 0"}, table=EMPTY.to_frame("x"))

    assert outcome["then"] is None
    assert outcome["else"].height == 2
