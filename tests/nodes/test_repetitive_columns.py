"""Long columns are worked on once for each distinct value, and short ones row by row."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

FEW = pl.DataFrame(
    {
        "text": [" SKU-12 ", "straße - 7", None, "", "no match at all"],
        "written": ["31/01/2024", "29/02/2024", None, "01/02/2024", "01/12/1999"],
        "untidy": ["31/01/2024", "30/02/2024", None, "1.2.24", "01-12-1999"],
        "day": [date(9999, 10, 31), date(9999, 8, 31), None, date(9999, 9, 1), date(9999, 1, 31)],
    }
)
TEXT = {"column": "text"}
AS_DATE = {"type": "date", "format": "dd/mm/yyyy"}


@pytest.mark.parametrize(
    ("node", "settings"),
    [
        ("clean_text", {"case": "upper"}),
        ("replace", {"replacements": [{"find": "SS", "replace": "$"}], "ignore_case": True}),
        ("regex", {**TEXT, "pattern": r"(\w+) ?-(x)? ?(\d+)"}),
        ("regex", {**TEXT, "pattern": r"\d+"}),
        ("regex", {**TEXT, "pattern": r"(\d)", "action": "replace", "replacement": "<$1>"}),
        ("split_to_columns", {**TEXT, "separator": "-"}),
        ("split_to_columns", {**TEXT, "split_at": "spaces"}),
        ("split_to_columns", {**TEXT, "split_at": "spaces", "names": ["a", "b"]}),
        ("change_type", {"columns": [{"column": c, **AS_DATE} for c in ("written", "untidy")]}),
        ("formula", {"formulas": [{"column": "later", "formula": "EDATE([day], 3)"}]}),
    ],
)
def test_many_copies_of_some_rows_give_as_many_copies_of_their_result(execute_node, node, settings):
    rows = pl.int_range(40_000, eager=True) % FEW.height

    few, many = (execute_node(node, settings, table=table) for table in (FEW, FEW[rows]))

    assert_frame_equal(many["table"], few["table"][rows])
    assert many.state == few.state
