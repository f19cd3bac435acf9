import csv
import datetime as dt
import io
import threading
from decimal import Decimal

import polars as pl
import pytest

from flowmill import FlowmillError, Stopped
from flowmill.inspection import clipboard, profiles
from flowmill.inspection.new_columns import changed_columns, changed_in_preview
from flowmill.inspection.trial import NodeRecipe, export, rows_after
from flowmill.inspection.visible_rows import Rows
from flowmill_app.window.results.view_state import (
    Filter,
    SortKey,
    ViewState,
    value_filter,
    values_filter,
)
from support.harness import add_given

GO_ON = threading.Event()
MOMENT = dt.datetime(2024, 1, 31, 10, 30)
AWKWARD = pl.DataFrame(
    {
        "*": ["", None, " ", 'say "a"', "A", "a"],
        "[n]": [2**63 - 1, 2**63 - 2, None, -1, 0, 5],
        "number": [1e-7, float("nan"), -2.5, float("inf"), 0.1 + 0.2, 1e300],
        "decimal": [Decimal(v) for v in ("1.50", f"{10**20}.12", f"{10**20}.13", "-1", "0", "2")],
        "moment": [MOMENT + dt.timedelta(microseconds=n) for n in range(5)] + [None],
        "zoned": [MOMENT.replace(tzinfo=dt.UTC) + dt.timedelta(hours=n) for n in range(6)],
        "day": [dt.date(2024, 1, n) for n in range(1, 7)],
        "time": [dt.time(n, 0, 0, n) for n in range(6)],
        "span": [dt.timedelta(hours=30 * n - 31) for n in range(6)],
    }
)


def arranged(table, **how):
    rows = Rows(table)
    return rows_after(rows, ViewState(**how).recipes(rows.types), GO_ON).numbers.to_list()


def profile_of(values):
    return profiles.profile(Rows(pl.DataFrame({"*": values})), "*", GO_ON)


def copied(table, headers=False):
    return clipboard.copy_cells(Rows(table), range(table.height), table.columns, headers, GO_ON)


@pytest.mark.parametrize("column", AWKWARD.columns)
def test_filtering_to_a_shown_value_keeps_exactly_its_row(column):
    rows = Rows(AWKWARD)
    for row, shown in enumerate(rows.texts(range(6), column)):
        only, without = (value_filter(column, rows.types[column], shown, k) for k in (True, False))
        assert arranged(AWKWARD, filters=(only,)) == [row], shown
        assert arranged(AWKWARD, filters=(without,)) == [n for n in range(6) if n != row], shown


@pytest.mark.parametrize(
    ("search", "found"),
    [("SAY", [3]), ("2024-01-03", [2]), ("775807", [0]), ("-31:", [0]), ("inf", [3]), ("%", [])],
)
def test_search_finds_what_any_cell_shows(search, found):
    assert arranged(AWKWARD, search=search) == found


def test_text_sorts_as_in_the_sort_node_with_missing_values_last():
    table = pl.DataFrame({"name": ["b", None, "Ä", "a", "B"]})
    assert arranged(table, sort=(SortKey("name", False),)) == [3, 2, 4, 0, 1]


def test_arranging_rows_that_were_picked_keeps_their_numbers():
    picked = Rows(AWKWARD, pl.Series([1, 4, 5], dtype=pl.UInt32))
    downwards = NodeRecipe("sort", {"by": [{"column": "day", "descending": True}]})
    assert rows_after(picked, [downwards], GO_ON).numbers.to_list() == [5, 4, 1]


def test_stopped_work_gives_nothing_and_leaves_no_file(tmp_path):
    stop = threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        rows_after(Rows(AWKWARD), [NodeRecipe("sort", {"by": [{"column": "day"}]})], stop)
    with pytest.raises(Stopped):
        profiles.profile(Rows(AWKWARD), "day", stop)
    with pytest.raises(Stopped):
        export(Rows(AWKWARD), NodeRecipe("csv_export", {"path": tmp_path / "out.csv"}), stop)
    assert not list(tmp_path.iterdir())


def test_only_the_start_of_a_long_text_is_read_for_a_page():
    rows = Rows(pl.DataFrame({"text": ["é" * 1000, "é" * 5]}))
    assert rows.texts(range(2), "text", longest=5) == ["ééééé…", "ééééé"]


def test_a_date_beyond_the_calendar_does_not_hide_the_others():
    days = pl.Series([0, 2**31 - 1, None], dtype=pl.Int32).cast(pl.Date)
    moments = pl.Series([0, 2**63 - 1, None]).cast(pl.Datetime("us", "Asia/Tokyo"))
    rows = Rows(pl.DataFrame({"day": days, "moment": moments}))
    assert rows.texts(range(3), "day") == ["1970-01-01", "out of range", None]
    assert rows.texts(range(3), "moment") == ["1970-01-01 09:00:00+09:00", "out of range", None]


def test_a_text_profile_has_top_values_and_ends_in_dictionary_order():
    found = profile_of(["b", "Z", "b", None, "Ä", "b", "Z"])
    assert (found.missing, found.distinct, found.minimum, found.maximum) == (1, 3, "Ä", "Z")
    assert found.top == [("b", 3), ("Z", 2), ("Ä", 1)]


def test_evenly_spread_integers_give_an_even_histogram():
    assert profile_of([*range(1, 7)] * 2).histogram == [2] * 6
    assert profile_of(range(30)).histogram == [2] * 15
    assert profile_of([7, 7]).histogram == [2]


def test_a_profile_copes_with_extreme_numbers():
    found = profile_of([-1.7e308, 1.7e308, float("inf"), float("nan"), None])
    assert (found.missing, found.maximum) == (2, "inf")
    assert found.histogram == [1, *[0] * 18, 1]
    assert profile_of(pl.Series([None], dtype=pl.Int64)) == profiles.Profile(1, 1, 0)


@pytest.mark.parametrize("column", AWKWARD.columns[1:])
def test_every_type_has_a_profile(column):
    found = profiles.profile(Rows(AWKWARD), column, GO_ON)
    assert found.distinct + found.missing == 6
    assert sum(found.histogram) == found.distinct - (column == "number")
    assert found.minimum in Rows(AWKWARD).texts(range(6), column)


@pytest.mark.parametrize("column", AWKWARD.columns)
def test_ticked_values_and_clicked_bars_keep_exactly_their_rows(column):
    rows = Rows(AWKWARD)
    kind, shown = rows.types[column], rows.texts(range(6), column)
    for ticked in ([0, 1, 2], [3, 4, 5]):
        only, without = (values_filter(column, kind, [shown[n] for n in ticked], k) for k in (1, 0))
        assert arranged(AWKWARD, filters=(only,)) == ticked
        assert arranged(AWKWARD, filters=(without,)) == [n for n in range(6) if n not in ticked]
    profile = profiles.profile(rows, column, GO_ON)
    for bar, ends in profile.bar_ends.items():
        within = Filter(column, "between", *ends)
        assert len(arranged(AWKWARD, filters=(within,))) == profile.histogram[bar], ends


def test_a_bar_of_tiny_or_huge_numbers_keeps_exactly_its_rows():
    table = pl.DataFrame({"n": [1e-9, 0.1 + 0.2, 2.5e22, 2.51e22, 9e22]})
    ends = profiles.profile(Rows(table), "n", GO_ON).bar_ends.values()
    kept = [arranged(table, filters=(Filter("n", "between", *each),)) for each in ends]
    assert sorted(kept) == [[0, 1], [2, 3], [4]]


def test_too_many_different_values_are_estimated_and_all_else_stays_exact(monkeypatch):
    monkeypatch.setattr(profiles, "MOST_COUNTED", 100)
    found = profile_of([*range(10_000), None])
    assert not found.distinct_is_exact
    assert found.distinct == pytest.approx(10_000, rel=0.05)
    assert (found.missing, found.maximum, found.histogram) == (1, "9999", [500] * 20)


def test_copied_text_is_read_back_cell_for_cell():
    table = pl.DataFrame({"a\tb": ['say "hi"', "two\nlines", None], "n": [0.1 + 0.2, -5.0, None]})
    lines = list(csv.reader(io.StringIO(copied(table, headers=True).text), delimiter="\t"))
    assert lines == [
        ["a\tb", "n"],
        ['say "hi"', "0.30000000000000004"],
        ["two\nlines", "-5"],
        ["", ""],
    ]


def test_copied_text_stays_text_in_a_spreadsheet():
    table = pl.DataFrame({"=h": ["=1+1", "-5", "<b>007"], "id": [1, 10**18, 10**18 + 1]})
    found = copied(table, headers=True)
    assert [line.split("\t")[0] for line in found.text.split("\n")] == [
        "'=h",
        "'=1+1",
        "-5",
        "<b>007",
    ]
    assert found.guarded == 2
    assert '@">&lt;b&gt;007</td>' in found.html
    assert f'@">{10**18 + 1}</td>' in found.html
    assert "<td>1</td>" in found.html


def test_too_many_cells_for_the_clipboard_are_refused_with_the_limit():
    with pytest.raises(FlowmillError, match="500,000"):
        copied(pl.DataFrame({"n": range(500_001)}))


def test_columns_that_a_node_only_hands_on_are_not_marked(session):
    source = add_given(session, pl.DataFrame({"a": [1], "b": [2]}))
    formulas = [{"column": "b", "formula": "[b] + 1"}, {"column": "c", "formula": "1"}]
    session.link(source, session.add("formula", {"formulas": formulas}, id="f"))
    session.link("f", session.add("rename", {"columns": [{"column": "a", "name": "z"}]}, id="r"))
    session.execute_all().wait()
    given, computed, renamed = map(session.result, (source, "f", "r"))

    assert changed_columns(computed, [given]) == {"b": "changed", "c": "new"}
    assert changed_columns(renamed, [computed]) == changed_columns(given, []) == {}


def test_a_previewed_column_is_not_changed_because_another_input_has_its_name():
    output = pl.DataFrame({"size": [1], "size_right": ["big"]})
    inputs = [{"size": pl.Int64()}, {"size": pl.String()}]
    assert changed_in_preview(output, inputs) == {"size_right": "new"}


def test_a_reused_result_marks_no_column_though_its_input_was_stored_again(session):
    session.add("table_input", {"cells": "a\n1"}, id="source")
    session.link("source", session.add("sort", {"by": [{"column": "a"}]}, id="sorted"))
    for cells in ("a\n1\n2", "a\n1\n2\n"):
        session.configure("source", {"cells": cells})
        session.execute_all().wait()

    assert changed_columns(session.result("sorted"), [session.result("source")]) == {}
