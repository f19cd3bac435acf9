import json

import pandas
import pytest

NAMES, ROWS = ["shop", "vans"], [("A", 4), ("B", 11), ("C", 2)]
SHOPS = pandas.DataFrame(ROWS, columns=NAMES)


@pytest.fixture
def read(run_node, tmp_path):
    def run(content, **settings):
        (tmp_path / "in.json").write_text(content if type(content) is str else json.dumps(content))
        return run_node("json_source", {"path": "in.json", **settings})

    return run


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_pandas_layouts_give_the_table_and_an_index_that_does_more_than_count(read, orient):
    plain = read(SHOPS.to_json(orient=orient))
    named = read(SHOPS.set_axis(["x", "y", "z"]).to_json(orient=orient))

    assert (plain.columns, plain.rows()) == (NAMES, ROWS)
    assert named.rows() == [("x", "A", 4), ("y", "B", 11), ("z", "C", 2)]


@pytest.mark.parametrize(
    "content",
    [
        {"column_types": ["text", "int"], "column_names": NAMES, "data": ROWS},
        {"meta": {"view": {"columns": [{"id": 1, "name": n} for n in NAMES]}}, "data": ROWS},
        {"columns": [{"title": name} for name in NAMES], "data": ROWS},
        {"range": "A1:B4", "values": [NAMES, *ROWS]},
        {"spalten": NAMES, "zeilen": ROWS, "notes": [{"n": 1}] * 5},
        {"status": "ok", "data": SHOPS.to_dict()},
        [NAMES, *ROWS],
        SHOPS.to_dict("list"),
    ],
)
def test_names_are_found_for_rows_or_columns_that_are_lists(read, content):
    table = read(content)

    assert (table.columns, table.rows()) == (NAMES, ROWS)


def test_rows_of_other_lengths_keep_all_their_values(read):
    table = read({"columns": NAMES, "data": [["A"], ["B", 11], ["C", 2, "new"]]})

    assert table.rows() == [("A", None, None), ("B", 11, None), ("C", 2, "new")]


@pytest.mark.parametrize("orient", ["columns", "split"])
def test_a_table_without_rows_keeps_its_columns(read, orient):
    table = read(SHOPS.head(0).to_json(orient=orient))

    assert (table.columns, table.height) == (NAMES, 0)


def test_row_numbers_that_were_sorted_as_text_are_put_back_in_order(read):
    content = json.dumps({"n": {str(n): n for n in range(12)}}, sort_keys=True)

    assert read(content)["n"].to_list() == list(range(12))


def test_one_record_with_like_parts_stays_one_row(read):
    address = {"street": "Mill Lane", "town": "York", "code": "YO1"}

    assert read({"billing": address, "shipping": address}).shape == (1, 6)


def test_lists_that_are_expanded_are_not_taken_for_a_table(read):
    assert read([[1, 2], [3, 4]], expand=["value"])["value"].to_list() == [1, 2, 3, 4]
    assert read({"a": [1, 2], "b": [3, 4]}, expand=["a"]).rows() == [(1, "[3,4]"), (2, "[3,4]")]
