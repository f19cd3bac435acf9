import gzip
from datetime import date

import polars as pl
import pytest

from flowmill import Context
from flowmill.planning.commands import Command
from flowmill_nodes.sources.folder_source import FolderSource, FolderSourceSettings


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_pasted_table_gets_types(run_node):
    table = run_node("table_input", {"cells": 'code\tn\tnote\n007\t1.5\t"a\nb"\n008\t2\tc, d'})
    assert table.rows() == [("007", 1.5, "a\nb"), ("008", 2.0, "c, d")]


def test_a_new_table_input_is_an_empty_table(run_node):
    assert run_node("table_input", {}).shape == (0, 2)


def test_fixed_widths_are_found_below_a_title(run_node, tmp_path):
    lines = [
        "Stock report of the north depot",
        "",
        "Item name    Count  Counted",
        "-----------  -----  ----------",
        "Brass hinge     40  2024-01-31",
        "Washers       1500  2024-02-01",
    ]
    fill(tmp_path, {"a.txt": "\n".join(lines)})
    table = run_node("fixed_width_source", {"path": "a.txt"})
    assert table.columns == ["Item name", "Count", "Counted"]
    assert table.rows() == [
        ("Brass hinge", 40, date(2024, 1, 31)),
        ("Washers", 1500, date(2024, 2, 1)),
    ]


@pytest.mark.parametrize("gap", [[], [""]])
@pytest.mark.parametrize(
    "title",
    [
        "North depot stock report    31 Jan 2024      Page 1",
        "Stock        North depot, shelves",
        "ACME LTD                  STOCK",
    ],
)
def test_a_title_with_wide_gaps_does_not_shape_the_columns(run_node, tmp_path, title, gap):
    rows = ["Item name    Count  Shelf", "Brass hinge     40  A", "Washers       1500  B"]
    fill(tmp_path, {"a.txt": "\n".join([title, *gap, *rows])})

    table = run_node("fixed_width_source", {"path": "a.txt"})

    assert table.columns == ["Item name", "Count", "Shelf"]
    assert table.rows() == [("Brass hinge", 40, "A"), ("Washers", 1500, "B")]


def test_each_page_of_a_fixed_width_report_loses_its_titles(run_node, tmp_path):
    page = "ACME LTD    STOCK REPORT    PAGE {}\n\nItem name    Count\nBrass hinge     40\n\n"
    fill(tmp_path, {"a.txt": page.format(9) + page.format(10)})

    assert run_node("fixed_width_source", {"path": "a.txt"}).rows() == [("Brass hinge", 40)] * 2


def test_text_beyond_the_given_widths_is_a_problem(execute_node, tmp_path):
    fill(tmp_path, {"a.txt": "001Ada\n002Bodil\n"})
    outcome = execute_node(
        "fixed_width_source", {"path": "a.txt", "widths": [3, 3], "header_row": 0}
    )
    assert outcome["table"].rows() == [("001", "Ada"), ("002", "Bod")]
    assert outcome["problems"].select("line", "text").rows() == [(2, "002Bodil")]


def test_a_folder_is_stacked_by_name_with_types_from_all_files(execute_node, tmp_path):
    files = {
        "a.csv": "id,n\n1,5",
        "b.CSV": "id,n\n2,6\n",
        "c.csv": "n;id;x\n7,5;03;y\n",
        "d.csv": "",
    }
    fill(tmp_path / "in", files | {".hidden.csv": "q\n1\n", "sub/e.csv": "id,n\n9,9\n"})
    outcome = execute_node("folder_source", {"path": "in", "pattern": "*.csv"})
    assert outcome["table"].columns == ["File", "id", "n", "x"]
    assert outcome["table"].rows() == [
        ("a.csv", "1", 5.0, None),
        ("b.CSV", "2", 6.0, None),
        ("c.csv", "03", 7.5, "y"),
    ]
    assert 'empty files: "d.csv"' in outcome.text


def test_problems_and_rows_name_their_file_and_line(execute_node, tmp_path):
    fill(
        tmp_path / "in",
        {"a.csv": "id,n\n1,5\n2,6\n", "b.csv": "id,n\n", "c.csv": "id,n\n3,7\n4,x\n"},
    )
    types = [{"column": "n", "type": "integer"}]
    problems = execute_node("folder_source", {"path": "in", "types": types})["problems"]
    assert problems.drop("problem").rows() == [("c.csv", 3, "n", "x")]
    where = FolderSource(Context()).locate(FolderSourceSettings(path=tmp_path / "in"), 2)
    assert where == "line 2 of c.csv"


def test_an_open_quote_does_not_swallow_the_next_file(execute_node, tmp_path):
    fill(tmp_path / "in", {"a.csv": 'id,t\n1,"x\n', "b.csv": 'id,t\n2,y"\n'})
    outcome = execute_node("folder_source", {"path": "in"})
    assert outcome["table"]["id"].to_list() == [1, 2]
    assert "a.csv" in outcome.warnings[0]


def test_files_of_other_kinds_are_stacked_too(execute_node, tmp_path):
    fill(tmp_path / "in", {"a.csv": "n\n1\n", "c.jsonl": '{"n": 3}\n', "notes.pdf": "x"})
    pl.DataFrame({"n": [2.5]}).write_parquet(tmp_path / "in/b.parquet")
    outcome = execute_node("folder_source", {"path": "in"})
    assert outcome["table"].rows() == [("a.csv", 1.0), ("b.parquet", 2.5), ("c.jsonl", 3.0)]
    assert "notes.pdf" in outcome.warnings[0]
    types = [{"column": "n", "type": "integer"}]
    outcome = execute_node("folder_source", {"path": "in", "types": types})
    assert outcome["table"]["n"].to_list() == [1, None, 3]
    assert outcome["problems"]["file"].to_list() == ["b.parquet"]


def test_a_folder_without_matching_files_is_refused(execute_node, tmp_path):
    (tmp_path / "in").mkdir()
    assert "No file" in execute_node("folder_source", {"path": "in"}).errors[0]


def test_packed_json_in_a_folder_is_not_read_as_csv(run_node, tmp_path):
    fill(tmp_path / "in", {"a.csv": "k,n\na,1\n"})
    (tmp_path / "in/b.jsonl.gz").write_bytes(gzip.compress(b'{"k": "b", "n": 2}\n'))
    table = run_node("folder_source", {"path": "in"})
    assert table.rows() == [("a.csv", "a", 1), ("b.jsonl.gz", "b", 2)]


def test_databases_and_kept_results_in_a_folder_are_passed_over(execute_node, tmp_path):
    fill(tmp_path, {"a.csv": "n\n1\n", "shop.db": "x"})
    for _ in range(2):
        outcome = execute_node("folder_source", {"path": ".", "subfolders": True})
        assert outcome["table"].rows() == [("a.csv", 1)]
        assert "shop.db" in outcome.text and "flowmill-data" not in outcome.text


def test_fixing_one_type_in_a_folder_leaves_the_other_columns_alone(execute_node, tmp_path):
    (tmp_path / "in").mkdir()
    pl.DataFrame({"n": [1], "code": ["01/02/03"]}).write_parquet(tmp_path / "in/a.parquet")
    types = [{"column": "n", "type": "text"}]
    outcome = execute_node("folder_source", {"path": "in", "types": types})
    assert outcome["table"].rows() == [("a.parquet", "1", "01/02/03")]
    assert not outcome.warnings


def test_a_fixed_width_row_of_two_dashes_is_no_underline(run_node, tmp_path):
    (tmp_path / "codes.txt").write_text("code  shop\n----  ----\nab    east\n--\ncd    west\n")

    assert run_node("fixed_width_source", {"path": "codes.txt"})["code"].to_list() == [
        "ab",
        "--",
        "cd",
    ]


def test_each_file_of_a_folder_loses_its_own_total(run_node, tmp_path):
    (tmp_path / "months").mkdir()
    for name, end in (("a", "Total,3\n"), ("b", "z,3\n"), ("c", "Total,3\n")):
        (tmp_path / "months" / f"{name}.csv").write_text(f"item,n\nx,1\ny,2\n{end}")

    table = run_node("folder_source", {"path": "months"})

    assert "".join(table["item"]) == "xyxyzxy"


def test_typed_and_fixed_width_tables_lose_their_totals(run_node, tmp_path):
    (tmp_path / "in.txt").write_text("item   paid\nx      1.10\ny      2.25\nTotal  3.35\n")
    typed = {"cells": "item\tpaid\nx\t1.10\ny\t2.25\nTotal\t3.35"}

    for table in (
        run_node("table_input", typed),
        run_node("fixed_width_source", {"path": "in.txt"}),
    ):
        assert table["paid"].cast(str).to_list() == ["1.10", "2.25"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_later_file_with_more_places_widens_the_column(session, monkeypatch, stream):
    monkeypatch.setattr("flowmill_nodes._io.delimited.many_files.HEAD_BYTES", 40)
    (months := session.folder / "months").mkdir()
    for name, last in (("a", "79.5"), ("b", "NA"), ("c", "9007199254740.993")):
        (months / f"{name}.csv").write_text("item,price\n" + "x,1.10\n" * 10 + f"y,{last}\n")
    session.add("folder_source", {"path": "months", "name_column": ""}, id="read")
    session.link("read", session.add("csv_export", {"path": "out.csv"}))

    assert session.submit(Command("all", stream=stream)).wait().ok

    lines = dict.fromkeys((session.folder / "out.csv").read_text().split()[1:])
    assert list(lines) == ["x,1.100", "y,79.500", "y,", "y,9007199254740.993"]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Name        City\n\nAnn  Lee    York\nBob         Hull", ["Name", "City"]),
        ("Name        City\nAnn  Lee    York\nBob         Hull", ["Name", "City"]),
        ("Item name  Qty\nAnn  Lee     5\nBo           6", ["Item name", "Qty"]),
        ("Customer Id\nAnn  Lee 1\nRobert J 2\nCaroline 3", ["Customer", "Id"]),
    ],
)
def test_a_double_space_in_a_fixed_width_value_stays_in_it(run_node, tmp_path, text, columns):
    fill(tmp_path, {"a.txt": text})

    table = run_node("fixed_width_source", {"path": "a.txt"})

    assert table.columns == columns
    assert table[0, 0] == "Ann  Lee"


@pytest.mark.parametrize(
    ("lines", "columns", "row"),
    [
        (
            ["Code  Unit price", "A1          6.40", "B2          0.95"],
            "Code,Unit price",
            "A1,6.40",
        ),
        (["Id Name Qty", "1  Anna   5", "2  Bo    16"], "Id,Name,Qty", "1,Anna,5"),
        (["Id Name      Qty", "1  Anna        5", "2  Bo         16"], "Id,Name,Qty", "1,Anna,5"),
        (["Who      Qty", "Ann Lee    5", "Bob Ray    6"], "Who,Qty", "Ann Lee,5"),
        (["Full Name  n", "---------  -", "Anna Lee   5"], "Full Name,n", "Anna Lee,5"),
        (["Stock of the north depot", "", "Tea    5", "Rice   6"], "Column 1,Column 2", "Tea,5"),
        (["Item  Qty", "Tea     5", "Rice    6", "", "Counted by hand."], "Item,Qty", "Tea,5"),
    ],
)
def test_the_header_tells_which_gaps_part_columns(run_node, tmp_path, lines, columns, row):
    fill(tmp_path, {"a.txt": "\n".join(lines)})

    table = run_node("fixed_width_source", {"path": "a.txt"})

    assert table.columns == columns.split(",")
    assert table.cast(pl.String).row(0) == tuple(row.split(","))


def test_a_gap_that_may_lie_within_a_column_brings_a_choice(execute_node, tmp_path):
    fill(tmp_path, {"a.txt": "Id  FULL NAME  Qty\n1   Ann  Lee   5\n2   Bo         6"})

    (warning,) = execute_node("fixed_width_source", {"path": "a.txt"}).messages
    joined = execute_node("fixed_width_source", {"path": "a.txt", **warning.fix.settings})

    assert warning.level == "warning"
    assert joined["table"]["FULL NAME"].to_list() == ["Ann  Lee", "Bo"]


def test_csv_source_splits_underlined_columns_and_points_out_others(execute_node, tmp_path):
    names, rows = "id  name\n", "1   Oak tree\n2   Elm\n"
    fill(tmp_path, {"a.txt": f"{names}--  --------\n{rows}\n(2 rows)", "b.txt": names + rows})

    underlined = execute_node("csv_source", {"path": "a.txt"})

    assert underlined["table"].rows() == [(1, "Oak tree"), (2, "Elm")]
    assert "Fixed Width Source" in execute_node("csv_source", {"path": "b.txt"}).warnings[0]


def test_a_later_file_may_add_units_or_change_the_case_of_names(run_node, tmp_path):
    files = {"a": "item,n\nx,1\n", "b": "item,n\n,kg\ny,2\n", "c": "ITEM,N\nz,3\n"}
    fill(tmp_path, {f"in/{name}.csv": text for name, text in files.items()})

    table = run_node("folder_source", {"path": "in", "name_column": ""})

    assert table.to_dict(as_series=False) == {"item": ["x", "y", "z"], "n": [1, 2, 3]}


def test_a_zero_byte_is_left_out_of_a_name(run_node, tmp_path):
    fill(tmp_path, {"a.txt": "item\0  n\nx      1\n"})

    assert run_node("fixed_width_source", {"path": "a.txt"}).columns == ["item", "n"]


@pytest.mark.parametrize(
    ("kind", "usual", "odd", "doubtful", "value"),
    [
        ("date", "2/{}/2019", "13/1/2020", "3/1/2019", date(2019, 3, 1)),
        ("date", "{}/2/2019", "1/13/2020", "3/1/2019", date(2019, 1, 3)),
        ("number", "{},5", "7.25", "1,250", 1.25),
        ("number", "{}.5", "7,25", "1,250", 1250),
    ],
)
@pytest.mark.parametrize("place", [0, 30])
def test_one_odd_value_does_not_turn_a_typed_column_around(
    execute_node, tmp_path, kind, usual, odd, doubtful, value, place
):
    cells = [doubtful] * 20 + [usual.format(n) for n in range(13, 23)]
    cells.insert(place, odd)
    fill(tmp_path, {"a.csv": "id\tv\n" + "".join(f"{n}\t{c}\n" for n, c in enumerate(cells))})

    read = execute_node("csv_source", {"path": "a.csv", "types": [{"column": "v", "type": kind}]})

    assert read["table"]["v"][1] == value
    assert read["problems"]["text"].to_list() == [odd]


def test_a_changed_type_can_be_taken_back_which_names_the_value_to_blame(session, tmp_path):
    path = tmp_path / "a.csv"
    session.add("csv_source", {"path": path.as_posix()}, id="read")
    for last in ("2/15/2019", "13/1/2020"):
        path.write_text(f"id,day\n1,2/13/2019\n2,2/14/2019\n3,{last}\n")
        session.execute_all().wait()
    [fix] = [m.fix for m in session.status("read").messages if "Types differ" in m.text]

    session.configure("read", fix.applied_to(session.project.node("read").settings))
    session.execute_all().wait()

    days = session.result("read").to_polars()["day"].to_list()
    assert days == [date(2019, 2, 13), date(2019, 2, 14), None]
    assert '"13/1/2020"' in session.status("read").messages[0].text
