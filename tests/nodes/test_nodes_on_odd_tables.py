"""Each node of the Rows and Columns sections copes with no rows, no values and odd names."""

import polars as pl
import pytest

SCHEMA = {"*": pl.String, "^n$": pl.Int64, "n": pl.Date}
TEXT, NUMBER = {"column": "*"}, {"column": "^n$"}
IN_DAYS = {"window": "trailing", "unit": "days", "time_column": "n", "group_by": ["*"]}
NODES = [
    ("distinct", {"order_by": [NUMBER]}),
    ("sample", {"method": "random", "group_by": ["*"]}),
    ("split", {"stratify_by": ["*"], "percent": 100}),
    ("row_number", {"group_by": ["*"], "order_by": [NUMBER, TEXT]}),
    ("rank", {"by": [TEXT, NUMBER], "method": "tile"}),
    ("generate_rows", {"start": "[n]", "end": "[n]", "unit": "months", "keep_empty": True}),
    ("split_to_rows", {**TEXT, "number_column": "^x$"}),
    ("rename", {"method": "rule", "prefix": "^", "suffix": "$"}),
    ("change_type", {"columns": [{**TEXT, "type": "date"}, {**NUMBER, "type": "decimal"}]}),
    ("change_type", {"columns": [{**TEXT, "type": "integer"}]}),
    ("window_totals", {"totals": [NUMBER, {**NUMBER, "function": "median"}]}),
    ("window_totals", {"totals": [NUMBER], **IN_DAYS}),
    ("missing_values", {"method": "mode", "group_by": ["*"]}),
    ("missing_values", {"method": "constant"}),
    ("clean_text", {"case": "title"}),
    ("replace", {"replacements": [{"find": "a"}], "match": "whole_value"}),
    ("regex", {**TEXT, "pattern": "(a)"}),
    ("split_to_columns", TEXT),
    ("bin", {**NUMBER, "method": "equal_count"}),
]


@pytest.mark.parametrize(("node", "settings"), NODES, ids=[node for node, _ in NODES])
def test_a_table_without_rows_or_values_gives_the_same_columns(run_node, node, settings):
    empty = pl.DataFrame(schema=SCHEMA)

    without_rows = run_node(node, settings, table=empty)
    without_values = run_node(node, settings, table=pl.DataFrame([[None]] * 3, SCHEMA))

    assert (without_rows.height, without_values.height) == (0, 1)
    assert without_rows.schema == without_values.schema
