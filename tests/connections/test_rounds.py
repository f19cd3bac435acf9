"""No round of a repeating component overwrites what an earlier one wrote."""

import polars as pl
import pytest

from flowcharts import fold, said
from harness import add_given


def in_rounds(session, kind, settings, keys):
    session.add(kind, settings, id="export")
    session.link(add_given(session, pl.DataFrame({"k": keys})), "export")
    return fold(session, "export", repeat="per_row")


@pytest.mark.parametrize("mode", ["replace", "recreate"])
@pytest.mark.parametrize(("keys", "ok"), [("ab", True), ("aa", False), ("aA", False)])
def test_a_table_is_replaced_by_one_round_at_most(session, mode, keys, ok):
    settings = {"path": "x.db", "table": {"variable": "k"}, "mode": mode}
    id = in_rounds(session, "database_export", settings, list(keys))

    assert [session.execute_all().wait().ok for _ in range(2)] == [ok, ok]
    assert ok or "an earlier round" in said(session, id)


def test_a_file_that_may_be_replaced_is_not_replaced_by_each_round(session, tmp_path):
    settings = {"path": "out.csv", "if_exists": "replace"}
    id = in_rounds(session, "csv_export", settings, ["a", "b"])

    assert not session.execute_all().wait().ok
    assert "an earlier round" in said(session, id)
    assert (tmp_path / "out.csv").read_text() == "k\na\n"


@pytest.mark.parametrize(("keys", "ok"), [(["a", "b"], True), (["a/b", "A:b"], False)])
def test_rounds_share_a_workbook_but_no_sheet(session, keys, ok):
    settings = {"path": "out.xlsx", "if_exists": "replace_sheets", "sheet_per": ["k"]}
    id = in_rounds(session, "excel_export", settings, keys)

    assert [session.execute_all().wait().ok for _ in range(2)] == [ok, ok]
    assert ok or "an earlier round" in said(session, id)


def test_the_files_of_earlier_rounds_are_not_called_left_over(session):
    id = in_rounds(session, "csv_export", {"path": "out.csv", "file_per": ["k"]}, ["a", "b"])

    assert session.execute_all().wait().ok
    assert said(session, f"{id}/export") == 'Wrote 1 row to "out_b.csv".'
