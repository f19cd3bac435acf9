"""Aggregate, Pivot, Unpivot, Transpose, Merge and Summary Statistics lose and change no value."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from flowmill.values.aggregates import AGGREGATES

EVERY_TYPE = pl.DataFrame(
    {
        "*": ["b", "a", None],
        "^x$": [2, 1, None],
        "number": [0.5, 1.5, float("nan")],
        "decimal": [Decimal("1.10"), Decimal("2.25"), None],
        "boolean": [True, False, None],
        "date": [date(2024, 1, 3), date(2024, 1, 1), None],
        "datetime": [datetime(2024, 1, 3, 10), datetime(2024, 1, 1), None],
        "time": [time(9), time(10), None],
        "duration": [timedelta(hours=30), timedelta(0), None],
    }
)


def of_v(function, **more):
    return {"aggregations": [{"function": function, "column": "v", **more}]}


@pytest.mark.parametrize("group_by", [[], ["g"]])
@pytest.mark.parametrize(
    ("settings", "values", "expected"),
    [
        (of_v("sum"), pl.Series([2_000_000_000] * 2, dtype=pl.Int32), 4_000_000_000),
        (of_v("sum"), pl.Series([None, None], dtype=pl.Int64), None),
        (of_v("sum"), [Decimal("0.10"), Decimal("0.20")], Decimal("0.30")),
        (of_v("mean"), [1.0, float("nan"), 3.0], 2),
        (of_v("count_distinct"), ["a", "a", None], 1),
        (of_v("percentile", percent=25), [1, 2, 3, 4], 1.75),
        (of_v("percentile", percent=50), [1, 2, 3, 4], 2.5),
        (of_v("min"), ["Cherry", None, "apple", "Éclair"], "apple"),
        (of_v("max"), ["Cherry", None, "banana", "Éclair"], "Éclair"),
        (of_v("mode"), [None, None, None, 7, 3, 3, 7, 1], 7),
        (of_v("first"), [None, 2, 3], 2),
        (of_v("join_text", separator="; "), [1.0, None, 2.5, 1.0], "1; 2.5; 1"),
        (of_v("join_distinct_text"), ["b", None, "a", "b"], "b, a"),
    ],
)
def test_functions_follow_an_analysts_rules(run_node, group_by, settings, values, expected):
    table = pl.DataFrame({"v": values}).with_columns(g=1)

    result = run_node("aggregate", {**settings, "group_by": group_by}, table=table)

    assert result.row(0)[-1] == expected


@pytest.mark.parametrize("group_by", [[], ["boolean"], ["*", "number"]])
@pytest.mark.parametrize("rows", [0, 3])
def test_every_function_works_on_every_type_that_it_takes(run_node, group_by, rows):
    aggregations = [
        {"function": name, "column": column}
        for name, function in AGGREGATES.items()
        for column, dtype in EVERY_TYPE.schema.items()
        if function.takes(dtype)
    ]
    settings = {"group_by": group_by, "aggregations": aggregations}

    result = run_node("aggregate", settings, table=EVERY_TYPE.head(rows))

    assert result.shape == (rows if group_by else 1, len(group_by) + len(aggregations))
    if result.height and (group_by or not rows):
        of_nothing = result.row(-1, named=True)
        assert {value for name, value in of_nothing.items() if "ount" not in name} == {None}


def test_a_sum_too_large_for_an_integer_is_a_decimal(execute_node):
    outcome = execute_node("aggregate", of_v("sum"), table=pl.DataFrame({"v": [2**62] * 3}))

    assert outcome["groups"].item() == 13_835_058_055_282_163_712
    assert outcome.text == 'The sum of "v" has too many digits for an integer, so it is a decimal.'


def test_a_sum_of_text_names_the_column(execute_node):
    outcome = execute_node("aggregate", of_v("sum"), table=pl.DataFrame({"v": ["1"]}))

    assert 'Column "v" has the type text, which has no sum' in outcome.errors[0]


def test_groups_come_in_order_of_first_appearance_with_one_for_missing_values(run_node):
    table = pl.DataFrame({"g": [3.0, None, 1.0, float("nan"), 2.0, 3.0]})
    settings = {"group_by": ["g"], "aggregations": [{"function": "count"}]}

    assert run_node("aggregate", settings, table=table).rows() == [
        (3, 2),
        (None, 2),
        (1, 1),
        (2, 1),
    ]


PIVOT = {"group_by": ["region"], "columns": ["kind"], **of_v("sum")}


def test_pivot_keeps_a_missing_category_and_leaves_absent_pairs_missing(run_node):
    table = pl.DataFrame({"region": ["n", "n", "s"], "kind": ["x", None, "y"], "v": [1, 2, 3]})

    result = run_node("pivot", PIVOT, table=table)

    assert result.columns == ["region", "x", "y", "(missing)"]
    assert result.rows() == [("n", 1, None, 2), ("s", None, 3, None)]
    zeros = run_node("pivot", {**PIVOT, "zero_if_absent": True}, table=table)
    assert zeros.rows() == [("n", 1, 0, 2), ("s", 0, 3, 0)]


def test_pivot_gives_every_category_a_name_of_its_own(run_node):
    kinds = [None, "null", "region", "(missing)", "*", ""]
    table = pl.DataFrame({"region": "n", "kind": kinds, "v": range(6)})

    (row,) = run_node("pivot", PIVOT, table=table).to_dicts()

    assert row == {
        "region": "n",
        "(missing)_2": 0,
        "null": 1,
        "region_2": 2,
        "(missing)": 3,
        "*": 4,
        "(empty)": 5,
    }


def test_pivot_names_columns_by_categories_and_values(run_node):
    table = pl.DataFrame({"year": [2024, 9], "kind": ["x", "y"], "v": [1, 2]})
    values = [{"function": "sum", "column": "v", "name": "total"}, {"function": "count"}]

    result = run_node("pivot", {"columns": ["year", "kind"], "aggregations": values}, table=table)

    assert result.columns == ["9 y total", "9 y Count", "2024 x total", "2024 x Count"]
    assert result.rows() == [(2, 1, 1, 1)]


def test_pivot_refuses_more_columns_than_its_limit(execute_node):
    table = pl.DataFrame({"region": "n", "kind": range(1_001), "v": 1})

    assert "1,001 new columns" in execute_node("pivot", PIVOT, table=table).errors[0]


def test_unpivot_keeps_each_rows_values_together(run_node):
    table = pl.DataFrame({"Name": ["a", "b"], "*": [1, None], "Value": [0.5, 2.0]})

    result = run_node("unpivot", {"keep": ["Name"]}, table=table)

    assert result.columns == ["Name", "Name_2", "Value"]
    assert result.rows() == [
        ("a", "*", 1),
        ("a", "Value", 0.5),
        ("b", "*", None),
        ("b", "Value", 2),
    ]
    listed = run_node("unpivot", {"columns": ["*"], "skip_missing": True}, table=table)
    assert listed.rows() == [("a", 0.5, "*", 1)]


def test_unpivot_of_mixed_types_gives_readable_text_and_a_warning(execute_node):
    table = pl.DataFrame({"day": [date(2024, 1, 1)], "n": [5]})

    outcome = execute_node("unpivot", {}, table=table)

    assert outcome["unpivoted"]["Value"].to_list() == ["2024-01-01", "5"]
    assert 'date in "day", integer in "n"' in outcome.warnings[0]


def test_transpose_swaps_rows_and_columns(run_node):
    table = pl.DataFrame({"*": ["a", None, "a"], "x": [1, 2, 3], "^y$": [0.5, None, 1.5]})

    result = run_node("transpose", {"names_from": "*"}, table=table)

    assert result.columns == ["Column", "a", "Row 2", "a_3"]
    assert result.rows() == [("x", 1, 2, 3), ("^y$", 0.5, None, 1.5)]
    assert run_node("transpose", {}, table=table).row(0) == ("*", "a", None, "a")


def test_transpose_refuses_more_rows_than_its_limit(execute_node):
    outcome = execute_node("transpose", {}, table=pl.DataFrame({"x": range(20_000)}))

    assert "more than 16,384 rows" in outcome.errors[0]


def test_merge_matches_columns_by_name(run_node):
    tables = [pl.DataFrame({"a": [1], "*": ["x"]}), pl.DataFrame({"*": ["y"], "a": [2], "c": [3]})]

    result = run_node("merge", {"source_column": "from"}, tables=tables)

    assert result.columns == ["from", "a", "*", "c"]
    assert result.rows() == [(1, 1, "x", None), (2, 2, "y", 3)]
    assert run_node("merge", {"columns": "shared"}, tables=tables).columns == ["a", "*"]


def test_merge_warns_only_if_a_digit_changes(execute_node):
    def merged(whole):
        return execute_node("merge", {}, tables=[pl.DataFrame({"v": [v]}) for v in (whole, 0.5)])

    assert not merged(7).warnings
    assert "9007199254740993 in row 1" in merged(9007199254740993).warnings[0]


def test_merge_warns_of_a_column_that_may_have_two_names(execute_node):
    def merged(**second):
        tables = [pl.DataFrame({"id": [1], "Salary": [1.5]}), pl.DataFrame({"id": [2], **second})]
        return execute_node("merge", {}, tables=tables)

    assert '"Salary" and "Salery" are one column' in merged(Note=["x"], Salery=[2]).warnings[0]
    unlike = merged(Pay=[2])
    assert '"Salary" and "Pay" are one column' in unlike.text
    assert not unlike.warnings
    assert "one column" not in merged(Note=["x"]).text + merged(Salary=[2.5], Bonus=[2]).text


def test_merge_lets_no_empty_column_turn_numbers_into_text(run_node):
    empty = pl.DataFrame({"v": [None]}, {"v": pl.String})

    assert run_node("merge", {}, tables=[empty, pl.DataFrame({"v": [1]})]).rows() == [(None,), (1,)]


def test_merge_offers_to_match_names_that_differ_in_case(execute_node):
    tables = [pl.DataFrame({"Unit price": [1]}), pl.DataFrame({"unit_price": [2]})]

    (message,) = execute_node("merge", {}, tables=tables).messages

    result = execute_node("merge", dict(message.fix.settings), tables=tables)["merged"]
    assert result.to_dict(as_series=False) == {"Unit price": [1, 2]}


def test_summary_statistics_describe_every_type(run_node):
    result = run_node("summary_statistics", {}, table=EVERY_TYPE)

    assert result["Column"].to_list() == EVERY_TYPE.columns
    assert result.select("Count", "Missing", "Distinct").unique().rows() == [(2, 1, 2)]
    assert result["Sum"].to_list()[:5] == [None, 3, 2, 3.35, None]
    assert result["Lower quartile"][1] == 1.25
    assert result["Highest"].to_list()[:6] == ["b", "2", "1.5", "2.25", "true", "2024-01-03"]


def test_summary_statistics_describe_each_group(run_node):
    table = pl.DataFrame({"Type": ["b", "a", "b"], "x": [1, 5, 3], "y": ["p", "q", None]})

    result = run_node("summary_statistics", {"group_by": ["Type"]}, table=table)

    assert result.select("Type", "Column", "Count", "Mean").rows() == [
        ("b", "x", 2, 2),
        ("b", "y", 1, None),
        ("a", "x", 1, 5),
        ("a", "y", 1, None),
    ]


def test_summary_statistics_keep_the_order_of_many_columns(run_node):
    table = pl.DataFrame({"g": ["b", "a"], **{f"c{n}": [n, -n] for n in range(25)}})

    result = run_node("summary_statistics", {"group_by": ["g"]}, table=table)

    assert result["Sum"].to_list() == [*range(25), *range(0, -25, -1)]


def test_a_column_can_be_grouped_by_and_summed_up(run_node):
    table = pl.DataFrame({"v": [2, 5, 2]})

    result = run_node("aggregate", {"group_by": ["v"], **of_v("sum")}, table=table)

    assert result.rows() == [(2, 4), (5, 5)]


@pytest.mark.parametrize("function", ["sum", "mean", "percentile"])
@pytest.mark.parametrize("group_by", [[], ["g"]])
def test_a_column_without_any_value_has_missing_totals(run_node, function, group_by):
    table = pl.DataFrame({"g": ["a", "a"], "v": pl.Series([None, None], dtype=pl.String)})

    result = run_node("aggregate", {**of_v(function, name="r"), "group_by": group_by}, table=table)

    assert result["r"].to_list() == [None]


@pytest.mark.parametrize(
    ("match", "second", "merged"),
    [
        ("by_position", {"x": [2], "id": [3]}, {"id": [1, 2], "id_2": [None, 3]}),
        ("by_similar_name", {"ID": [3], "id": [2]}, {"id": [1, 2], "ID": [None, 3]}),
        ("by_similar_name", {"ID": [2], "Id": [3]}, {"id": [1, 2], "Id": [None, 3]}),
    ],
)
def test_merge_keeps_two_columns_of_one_table_apart(run_node, match, second, merged):
    tables = [pl.DataFrame({"id": [1]}), pl.DataFrame(second)]

    result = run_node("merge", {"match_columns": match}, tables=tables)

    assert result.to_dict(as_series=False) == merged


def test_merge_takes_a_header_in_another_letter_case_for_the_same_column(run_node):
    tables = [pl.DataFrame({"Amount": [1]}), pl.DataFrame({"AMOUNT ": [2]})]

    assert run_node("merge", {}, tables=tables).to_dict(as_series=False) == {"Amount": [1, 2]}


def test_unpivot_names_the_column_that_makes_text_and_offers_to_keep_it(execute_node):
    table = pl.DataFrame({"shop": ["York"], "Jan": [1], "Feb": [2], "region": ["North"]})

    [warning] = execute_node("unpivot", {"keep": ["shop"]}, table=table).messages
    mended = execute_node("unpivot", warning.fix.settings, table=table)

    assert 'integer in "Jan" and 1 more, text in "region"' in warning.text
    assert mended["unpivoted"].rows() == [("York", "North", "Jan", 1), ("York", "North", "Feb", 2)]


def with_results(execute_node, **formulas):
    settings = {
        "group_by": ["shop"],
        "aggregations": [{"function": "count"}, {"column": "late", "name": "late"}],
        "formulas": [{"column": name, "formula": text} for name, text in formulas.items()],
    }
    table = pl.DataFrame({"shop": ["a", "b", "a", "a", "a"], "late": [1, 0, 1, 1, 0], "n": 2})
    return execute_node("aggregate", settings, table=table)


def test_a_group_formula_uses_the_results_above_it(execute_node):
    outcome = with_results(
        execute_node, share="[late] / [Count]", top="MAX([n])", label="[shop] & MAX([top], [Count])"
    )

    assert outcome["groups"].columns == ["shop", "Count", "late", "share", "top", "label"]
    assert outcome["groups"].rows() == [("a", 4, 3, 0.75, 2, "a4"), ("b", 1, 0, 0, 2, "b2")]


@pytest.mark.parametrize(
    "formula",
    [
        *("[Count] / SUM([Count])", "SUM([n]) / [Count]", "[n] * [Count]"),
        *('COUNTIF([late], ">0") / [Count]', "SUMIF([shop], [shop], [Count])"),
        *('COUNTIF([Count], "<" & [Count])', "LARGE([Count], 1)", "SUMPRODUCT([Count], [late])"),
    ],
)
def test_a_group_formula_does_not_mix_results_and_rows(execute_node, formula):
    assert "cannot also go through rows" in with_results(execute_node, x=formula).errors[0]
