"""Sort, Distinct, Sample, Split, Row Number, Rank and Split to Rows."""

import polars as pl
import pytest

LETTERS = pl.DataFrame({"v": list("abcdefghij"), "g": list("xyxyxyxyxx")})


def by(column, descending=False):
    return [{"column": column, "descending": descending}]


def test_descending_sort_keeps_ties_in_order_and_missing_values_last(run_node):
    orders = pl.DataFrame({"order": ["a", "b", "c", "d"], "amount": [5, None, 9, 5]})

    result = run_node("sort", {"by": by("amount", True)}, table=orders)

    assert result["order"].to_list() == ["c", "a", "d", "b"]


def test_text_sorts_as_in_a_dictionary(run_node):
    fruit = pl.DataFrame({"*": ["Éclair", "apple", None, "Cherry", "fig", "banana"]})

    result = run_node("sort", {"by": by("*")}, table=fruit)

    assert result.to_series().to_list() == ["apple", "banana", "Cherry", "Éclair", "fig", None]


def test_later_sort_columns_break_ties_in_their_own_direction(run_node):
    result = run_node("sort", {"by": by("g") + by("v", True)}, table=LETTERS)

    assert "".join(result["v"]) == "jigecahfdb"


@pytest.mark.parametrize(
    ("keep", "distinct", "duplicates"),
    [
        ("first", [0, 1, 3, 4], [2, 5]),
        ("last", [1, 2, 4, 5], [0, 3]),
        ("only_once", [1, 4], [0, 2, 3, 5]),
    ],
)
def test_distinct_sends_each_row_to_one_output(execute_node, keep, distinct, duplicates):
    table = pl.DataFrame({"k": ["c", "a", "c", None, "b", None], "n": range(6)})

    outcome = execute_node("distinct", {"columns": ["k"], "keep": keep}, table=table)

    assert outcome["distinct"]["n"].to_list() == distinct
    assert outcome["duplicates"]["n"].to_list() == duplicates


def test_distinct_keeps_the_order_of_first_appearance_in_a_large_table(run_node):
    keys = [n * 7919 % 150_001 for n in range(300_000)]

    result = run_node("distinct", {}, table=pl.DataFrame({"k": keys, "same": 1}))

    assert result["k"].to_list() == list(dict.fromkeys(keys))


def test_distinct_can_ignore_case_as_unicode_defines_it(run_node):
    streets = pl.DataFrame({"^x$": ["Straße", "STRASSE", "Weg"], "x": [1, 2, 3]})

    result = run_node("distinct", {"columns": ["^x$"], "ignore_case": True}, table=streets)

    assert result.rows() == [("Straße", 1), ("Weg", 3)]


def test_distinct_keeps_the_earliest_row_without_a_sort(run_node):
    visits = pl.DataFrame({"id": [1, 2, 1, 1], "day": [None, 9, 5, 3]})

    result = run_node("distinct", {"columns": ["id"], "order_by": by("day")}, table=visits)

    assert result.rows() == [(2, 9), (1, 3)]


@pytest.mark.parametrize(
    ("settings", "taken"),
    [
        ({"rows": 3}, "abc"),
        ({"rows": 30, "method": "last"}, "abcdefghij"),
        ({"rows": 3, "method": "last"}, "hij"),
        ({"rows": 7, "method": "skip_first"}, "hij"),
        ({"rows": 7, "method": "skip_last"}, "abc"),
        ({"rows": 4, "method": "every_nth"}, "aei"),
        ({"measure": "percent", "percent": 25}, "abc"),
        ({"measure": "percent", "percent": 40, "method": "every_nth"}, "adfi"),
        ({"rows": 1, "method": "last", "group_by": ["g"]}, "hj"),
        ({"rows": 2, "group_by": ["g"], "order_by": by("v", True)}, "fhij"),
    ],
)
def test_sample_takes_the_rows_asked_for_and_leaves_the_rest(execute_node, settings, taken):
    outcome = execute_node("sample", settings, table=LETTERS)

    assert "".join(outcome["sample"]["v"]) == taken
    assert outcome["rest"]["v"].to_list() == [v for v in LETTERS["v"] if v not in taken]


def test_a_random_sample_depends_on_the_seed_alone(run_node):
    table = pl.DataFrame({"n": range(200_000)})

    first, again, other = (
        run_node("sample", {"method": "random", "rows": 50, "seed": seed}, table=table)["n"]
        for seed in (1, 1, 2)
    )

    assert len(first) == 50
    assert first.to_list() == again.to_list() != other.to_list()
    assert first.max() - first.min() > 150_000


def test_groups_are_sampled_independently(run_node):
    table = pl.DataFrame({"g": [n // 10 for n in range(2000)], "place": list(range(10)) * 200})

    result = run_node("sample", {"method": "random", "rows": 1, "group_by": ["g"]}, table=table)

    assert result["g"].to_list() == list(range(200))
    assert result["place"].n_unique() == 10


def test_a_stratified_split_keeps_each_class_in_proportion(execute_node):
    table = pl.DataFrame({"n": range(100), "class": ["a"] * 80 + ["b"] * 10 + [None] * 10})

    outcome = execute_node("split", {"percent": 70, "stratify_by": ["class"]}, table=table)

    train, test = outcome["train"], outcome["test"]
    assert dict(train["class"].value_counts().rows()) == {"a": 56, "b": 7, None: 7}
    assert train["n"].head(56).to_list() != list(range(56))
    assert pl.concat([train, test]).sort("n").equals(table)


def test_a_split_of_many_tiny_classes_still_has_the_right_size(execute_node):
    table = pl.DataFrame({"class": range(100)})

    outcome = execute_node("split", {"stratify_by": ["class"]}, table=table)

    assert (outcome["train"].height, outcome["test"].height) == (80, 20)


def test_a_split_in_order_trains_on_the_first_rows(run_node):
    result = run_node("split", {"method": "in_order", "percent": 35}, table=LETTERS)

    assert "".join(result["v"]) == "abcd"


def test_row_numbers_can_go_below_zero_and_never_replace_a_column_unasked(run_node):
    result = run_node("row_number", {"start": -1}, table=pl.DataFrame({"Row number": [7, 8]}))

    assert result.to_dict(as_series=False) == {"Row number": [7, 8], "Row number_2": [-1, 0]}


@pytest.mark.parametrize(
    ("method", "ranks"),
    [
        ("standard", [4, 2, None, 1, 2]),
        ("dense", [3, 2, None, 1, 2]),
        ("unique", [4, 2, None, 1, 3]),
        ("modified", [4, 3, None, 1, 3]),
        ("average", [4, 2.5, None, 1, 2.5]),
    ],
)
@pytest.mark.parametrize("values", [[30, 20, None, 10, 20], ["Éclair", "Bun", None, "a", "Bun"]])
def test_rank_treats_ties_as_its_help_says(run_node, method, ranks, values):
    table = pl.DataFrame({"v": values})

    result = run_node("rank", {"by": by("v"), "method": method}, table=table)

    assert result["Rank"].to_list() == ranks


def test_split_to_rows_loses_no_row_and_numbers_the_parts(run_node):
    table = pl.DataFrame({"tags": ["a. b..c", None, " . "], "id": [1, 2, 3]})
    settings = {"column": "tags", "separator": ".", "number_column": "n"}

    result = run_node("split_to_rows", settings, table=table)

    assert result.rows() == [
        ("a", 1, 1),
        ("b", 1, 2),
        ("c", 1, 3),
        (None, 2, None),
        (None, 3, None),
    ]


@pytest.mark.parametrize(
    ("text", "settings", "parts"),
    [
        (" a \u00a0 b\tc ", {"split_at": "spaces", "keep_empty": True}, ["a", "b", "c"]),
        ("a\r\nb c\n", {"split_at": "line_breaks"}, ["a", "b c"]),
        ("a|b]c", {"split_at": "any_of", "separator": "]|"}, ["a", "b", "c"]),
        ("a1b22c", {"split_at": "pattern", "separator": r"\d+"}, ["a", "b", "c"]),
        ("né", {"split_at": "characters"}, ["n", "é"]),
        ("a\tb", {"separator": r"\t"}, ["a", "b"]),
        ("a,, b", {"keep_empty": True, "trim": False}, ["a", None, " b"]),
        (12.5, {"separator": "."}, ["12", "5"]),
    ],
)
def test_text_can_be_split_in_many_ways(run_node, text, settings, parts):
    table = pl.DataFrame({"v": [text]})

    result = run_node("split_to_rows", {"column": "v", "name": "part", **settings}, table=table)

    assert result.rows() == [(text, part) for part in parts]
