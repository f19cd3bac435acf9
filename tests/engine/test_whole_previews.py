"""A preview that calls itself whole has the rows that executing gives."""

import openpyxl
import polars as pl
import pytest

from flowmill.session import Session


@pytest.fixture
def session(tmp_path):
    with Session() as session:
        session.save(tmp_path / "project.flowmill")
        yield session


def preview_of(session, node_id):
    preview = session.inspector.preview(session.view, node_id)
    return next(iter(preview.outputs.values())), preview.is_whole


@pytest.mark.parametrize("rows", [1513, 30_000, 60_000])
@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_small_file_is_totalled_whole_and_a_large_one_by_a_sample(session, kind, rows):
    path = session.folder / f"rows.{kind}"
    getattr(pl.DataFrame({"n": range(rows), "k": "a"}), f"write_{kind}")(path)
    session.add(f"{kind}_source", {"path": path.name}, id="source")
    session.add("sort", {"by": [{"column": "n", "descending": True}]}, id="sorted")
    session.link("source", "sorted")

    frame, is_whole = preview_of(session, "sorted")

    assert (frame.height, is_whole) == ((rows, True) if rows < 50_000 else (10_000, False))


def test_a_whole_preview_leaves_out_the_total_of_a_long_file(session):
    lines = [f"{n:060}x,2" for n in range(20_000)]
    (session.folder / "a.csv").write_text("\n".join(["item,amount", *lines, "Total,40000\n"]))
    session.add("csv_source", {"path": "a.csv"}, id="source")

    frame, is_whole = preview_of(session, "source")

    assert (frame["amount"].sum(), is_whole) == (40_000, True)


@pytest.mark.parametrize(("last_row", "is_whole"), [(20_000, True), (70_000, False)])
def test_blank_rows_do_not_make_a_long_sheet_seem_whole(session, last_row, is_whole):
    book = openpyxl.Workbook()
    book.active.append(["n", "m"])
    for row in (2, 3, *range(100, last_row, 100)):
        book.active.cell(row, 1, row), book.active.cell(row, 2, 1)
    book.save(session.folder / "a.xlsx")
    session.add("excel_source", {"path": "a.xlsx"}, id="source")

    assert preview_of(session, "source")[1] == is_whole


def test_a_step_that_multiplies_rows_beyond_the_limit_gives_a_sample(session):
    session.add("data_generator", {"rows": 300}, id="rows")
    session.add("cross_join", id="pairs")
    session.link("rows", "pairs.left")
    session.link("rows", "pairs.right")

    assert preview_of(session, "rows")[1]
    assert not preview_of(session, "pairs")[1]


@pytest.mark.parametrize(("rows", "is_certain"), [(100, True), (60_000, False)])
def test_a_pivots_columns_are_certain_only_if_all_its_rows_were_seen(session, rows, is_certain):
    sales = pl.DataFrame({"shop": "York", "month": ["Jan"] * rows + ["Feb"]})
    sales.write_csv(session.folder / "a.csv")
    session.add("csv_source", {"path": "a.csv"}, id="source")
    session.add("pivot", {"group_by": ["shop"], "columns": ["month"]}, id="pivot")
    session.add("sort", {"by": [{"column": "Mar"}]}, id="sorted")
    session.link("source", "pivot")
    session.link("pivot", "sorted")
    inspector, view = session.inspector, session.view

    certain = inspector.columns(view, "sorted").inputs["table"] or ()
    likely = inspector.likely_columns(view, "sorted").get("table", ())

    expected = ({"shop", "Jan", "Feb"}, set()) if is_certain else (set(), {"shop", "Jan"})
    assert (set(certain), set(likely)) == expected
    levels = {id: message.level for id, [message] in inspector.problems(view).items()}
    assert levels == {"sorted": "error" if is_certain else "warning"}
