import datetime as dt
import json
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QFileDialog,
)

from flowmill import Artifact
from flowmill.planning.fold import fold
from flowmill_app.window.results.cells import fitted_number, one_line
from support.harness import add_given

LEFT = Qt.MouseButton.LeftButton
NONE, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
CONTROL = Qt.KeyboardModifier.ControlModifier
PEOPLE = pl.DataFrame(
    {
        "name": ["Bo", "al", None, "", "=Cy"],
        "age": [30, 41, 30, None, 25],
        "since": [dt.date(2020, 1, day) for day in range(1, 6)],
    }
)


@pytest.fixture
def people(analyst):
    analyst.look_at(add_given(analyst.session, PEOPLE, "people"))
    return "people"


def test_every_input_and_output_has_a_tab_with_its_rows(analyst, people):
    analyst.look_at(analyst.then(people, "filter_rows", {"condition": "[age] >= 30"}, "old"))

    assert analyst.tab_texts() == ["Input (5)", "Kept (3)", "Rejected (2)", "Log"]
    assert analyst.column("name") == ["Bo", "al", None]
    analyst.open_tab(2)
    assert analyst.column("name") == ["", "=Cy"]
    analyst.open_tab(0)
    assert analyst.column("age") == ["30", "41", "30", None, "25"]
    analyst.workspace.results_requested.emit("old", "rejected")
    assert analyst.column("age") == [None, "25"]


def test_what_cannot_be_seen_is_marked_and_no_number_is_cut_misleadingly(analyst):
    assert one_line("  a b\r\nc\t\u202e ") == "··a b¶c→¤·"
    metrics = analyst.grid.fontMetrics()
    room = metrics.horizontalAdvance("1234.56")
    assert fitted_number("12.99999", 3, metrics, room) == "12.9…"
    assert fitted_number("123456789", 0, metrics, room) == "###"
    assert fitted_number("1.23456789e-7", 2, metrics, room) == "###"


def test_the_columns_that_a_node_made_are_marked(analyst, people):
    formulas = [{"column": "age", "formula": "[age] + 1"}, {"column": "one", "formula": "1"}]
    analyst.look_at(analyst.then(people, "formula", {"formulas": formulas}, "older"))

    assert analyst.grid.header.changes == {"age": "changed", "one": "new"}
    assert analyst.viewer.to_change.text() == "1 changed, 1 new"
    analyst.open_tab(0)
    assert analyst.grid.header.changes == {}


def test_any_row_and_column_can_be_reached_while_only_a_window_is_held(analyst):
    columns = [{"name": f"c{n}", "kind": "sequence"} for n in range(60)]
    analyst.look_at(analyst.session.add("data_generator", {"rows": 20_000, "columns": columns}))
    grid = analyst.grid

    analyst.press(Qt.Key.Key_End, CONTROL)
    assert grid.text_at(19_999, "c59") == "20000"
    assert grid.viewport().rect().contains(grid.cell_rect(19_999, 59).center())
    assert grid.model().rowCount() < 30
    assert len(grid.cells.page.texts) < 30
    analyst.press(Qt.Key.Key_J, CONTROL)
    assert "1 to 20,000" in analyst.answer("20001").problem.text()
    analyst.answer("12,345")
    assert grid.current == (12_344, 59)
    assert grid.text_at(12_344, "c59") == "12345"
    analyst.press(Qt.Key.Key_J, CONTROL)
    analyst.answer("C7", field=1)
    assert grid.text_at(12_344, "c7") == "12345"
    grid.row_bar.setValue(100)
    analyst.settle()
    assert grid.model().headerData(0, Qt.Orientation.Vertical) == "101"


def test_a_click_on_a_header_selects_and_ctrl_or_shift_selects_more(analyst, people):
    first, second, third = PEOPLE.columns[:3]

    def selected():
        return [PEOPLE.columns[column] for column in analyst.grid.header.picked]

    analyst.click_header(third)
    analyst.click_header(first, CONTROL)
    assert selected() == [third, first]
    analyst.click_header(first)
    assert selected() == [first]
    analyst.click_header(third, SHIFT)
    assert selected() == [first, second, third]
    assert not analyst.viewer.view_state.sort


def test_the_headers_arrows_sort_without_changing_the_flowchart(analyst, people):
    before = analyst.session.project
    analyst.sort_by("age")
    assert analyst.column("name") == ["=Cy", "Bo", None, "al", ""]
    analyst.sort_by("since", SHIFT)
    analyst.sort_by("since", SHIFT)
    assert analyst.column("name") == ["=Cy", None, "Bo", "al", ""]
    analyst.bot.mouseClick(analyst.viewer.chips.clear, LEFT)
    assert analyst.column("name") == PEOPLE["name"].to_list()
    assert analyst.session.project is before


def test_one_click_turns_the_view_into_nodes_that_give_the_same_rows(analyst, people):
    analyst.choose(analyst.menu("age", 1), "Hide this value")
    analyst.choose(analyst.menu("since"), "Filter…")
    analyst.dialog().findChild(QComboBox).setCurrentText("at least")
    analyst.answer("2020-01-02")
    analyst.bot.keyClicks(analyst.viewer.search, "5\r")
    assert analyst.column("name") == ["=Cy"]
    analyst.bot.keyClick(analyst.viewer.search, Qt.Key.Key_Backspace)
    analyst.bot.keyClicks(analyst.viewer.search, "01-0")
    analyst.settle()
    analyst.sort_by("age")
    seen = analyst.column("name")
    assert seen == ["=Cy", None, ""]

    analyst.bot.mouseClick(analyst.viewer.chips.to_nodes, LEFT)
    analyst.settle()
    assert analyst.session.result(analyst.workspace.current).to_polars()["name"].to_list() == seen
    assert analyst.column("name") == seen
    assert not analyst.viewer.view_state
    analyst.session.undo()
    assert list(analyst.session.project.nodes) == [people]


def test_a_filter_that_does_not_fit_is_refused_and_the_rows_stay(analyst, people):
    analyst.choose(analyst.menu("age"), "Filter…")
    analyst.answer("forty")

    analyst.hears('Column "age" has the type integer')
    assert not analyst.viewer.view_state
    assert len(analyst.column("name")) == 5


def test_menus_add_the_matching_nodes(analyst, people):
    analyst.choose(analyst.menu("since"), "Remove column")
    analyst.choose(analyst.menu("age"), "Rename column")
    analyst.type_name("name")
    analyst.hears('There is a column "name" already')
    analyst.type_name("years")
    analyst.choose(analyst.menu("years"), "Change type", "Text")
    analyst.choose(analyst.menu("years", 0), "Keep this value")

    result = analyst.session.result(analyst.workspace.current).to_polars()
    assert result.to_dict(as_series=False) == {"name": ["Bo", None], "years": ["30", "30"]}


def test_selected_cells_are_copied_with_or_without_headers(analyst, people):
    analyst.click_cell(3, "name")
    analyst.click_cell(4, "age", SHIFT)
    analyst.press(Qt.Key.Key_C, CONTROL)
    analyst.hears("An apostrophe was put before 1 text")
    assert QApplication.clipboard().text() == "\t\n'=Cy\t25"

    analyst.click_header("age", CONTROL)
    analyst.press(Qt.Key.Key_C, CONTROL | SHIFT)
    analyst.hears("Copied 5 cells")
    assert QApplication.clipboard().text() == "age\n30\n41\n30\n\n25"
    QApplication.clipboard().clear()


@pytest.mark.parametrize(
    ("name", "ages"),
    [
        ("out.csv", lambda path: pl.read_csv(path)["age"].to_list()),
        ("out.parquet", lambda path: pl.read_parquet(path)["age"].to_list()),
        ("out.jsonl", lambda path: [json.loads(r)["age"] for r in path.read_text().splitlines()]),
        ("out.xlsx", lambda path: [c.value for c in openpyxl.load_workbook(path).active["B"][1:]]),
    ],
)
def test_the_rows_on_show_are_saved_to_a_file(analyst, people, tmp_path, name, ages):
    analyst.sort_by("age")
    analyst.choose(analyst.menu("age", 0), "Save to a file…")
    assert isinstance(analyst.dialog(), QFileDialog)
    analyst.answer(str(tmp_path / name))

    analyst.hears("Wrote 5 rows")
    assert ages(tmp_path / name) == [25, 30, 30, 41, None]


def test_saving_asks_before_it_replaces_a_file(analyst, people, tmp_path):
    (tmp_path / "old.csv").write_text("precious")
    analyst.choose(analyst.menu("age", 0), "Save to a file…")
    analyst.answer(str(tmp_path / "old"))

    question = analyst.dialog()
    assert "old.csv" in question.text()
    assert (tmp_path / "old.csv").read_text() == "precious"
    analyst.bot.mouseClick(question.defaultButton(), LEFT)
    analyst.hears("Wrote 5 rows")
    assert (tmp_path / "old.csv").read_text().startswith("name,age")


def test_profiles_describe_the_filtered_rows_of_the_columns_in_view(analyst):
    table = pl.DataFrame({f"c{n}": [1, 1, 5, None] for n in range(40)})
    analyst.look_at(add_given(analyst.session, table))
    header = analyst.grid.header

    analyst.choose(analyst.menu("c0"), "More", "Column profiles")
    analyst.bot.waitUntil(lambda: len(header.profiles) >= len(analyst.grid.columns_in_view))
    assert (header.profiles["c0"].missing, header.profiles["c0"].maximum) == (1, "5")
    assert "c39" not in header.profiles
    analyst.choose(analyst.menu("c0", 0), "Show only this value")
    analyst.bot.waitUntil(lambda: "c1" in header.profiles)
    assert (header.profiles["c1"].missing, header.profiles["c1"].maximum) == (0, "1")


def test_a_draft_is_previewed_and_a_faulty_one_leaves_the_last_rows_marked(analyst, people):
    def type_condition(condition):
        view = analyst.session.view_with("old", {"condition": condition})
        analyst.workspace.preview_requested.emit(view, "old")
        analyst.settle()

    analyst.look_at(analyst.then(people, "filter_rows", {"condition": "[age] >= 30"}, "old"))
    banner = analyst.content.banner

    type_condition("[age] > 40")
    assert analyst.column("name") == ["al"]
    assert banner.isVisible()
    assert banner.heading.text() == "Preview: 1 row"
    assert not analyst.viewer.commands["save"].isEnabled()
    type_condition("[agee] > 40")
    assert analyst.column("name") == ["al"]
    assert (banner.heading.text(), "agee" in banner.text.text()) == ("Out of date", True)
    analyst.workspace.preview_requested.emit(None, "old")
    assert analyst.column("name") == ["Bo", "al", None]
    assert not banner.isVisible()


def test_a_node_without_a_result_is_previewed_but_an_export_writes_nothing(analyst, tmp_path):
    source = add_given(analyst.session, PEOPLE)
    analyst.look_at(analyst.then(source, "csv_export", {"path": "out.csv"}, "out"), execute=False)
    assert analyst.column("name") == PEOPLE["name"].to_list()
    assert analyst.content.is_preview
    analyst.open_tab(1)
    assert analyst.content.empty.heading.text() == "Not executed yet"
    assert not (tmp_path / "out.csv").exists()

    analyst.open_tab(1)
    analyst.bot.mouseClick(analyst.content.empty.execute, LEFT)
    analyst.settle()
    assert analyst.content.artifact.paths.item(0).text() == str(tmp_path / "out.csv")


def test_an_exported_file_is_shown_right_after_a_preview(analyst, people, tmp_path):
    export = analyst.then(people, "csv_export", {"path": "out.csv"}, "out")
    analyst.look_at(export)
    analyst.look_at(analyst.then(people, "row_number", {}, "numbered"), execute=False)
    assert analyst.content.is_preview

    analyst.look_at(export, execute=False)
    analyst.open_tab(1)

    assert analyst.content.artifact.paths.item(0).text() == str(tmp_path / "out.csv")


def test_a_failed_node_shows_its_message_and_its_log(analyst):
    analyst.look_at(analyst.session.add("csv_source", {"path": "absent.csv"}, id="source"))

    assert analyst.content.empty.isVisible()
    assert "absent.csv" in analyst.content.empty.detail.text()
    analyst.workspace.log_requested.emit("source")
    assert analyst.panel.log.isVisible()
    assert all(part in analyst.panel.log.toPlainText() for part in ("failed", "Took", "absent.csv"))


def test_text_from_a_node_is_shown_as_it_is(analyst):
    analyst.look_at(add_given(analyst.session, Artifact("<b>é</b>".encode()), kind="text"))
    assert analyst.content.artifact.toPlainText() == "<b>é</b>"


def test_a_past_iteration_shows_its_own_rows_until_they_are_no_longer_stored(analyst, people):
    session, workspace = analyst.session, analyst.workspace
    analyst.look_at(analyst.then(people, "filter_rows", {"condition": "[age] > 40"}, "old"))
    past = session.iterations.list()[0]
    session.configure("old", {"condition": "[age] < 30"})
    analyst.look_at("old")
    assert analyst.column("name") == ["=Cy"]

    workspace.show_iteration(past)
    assert analyst.column("name") == ["al"]
    menu = analyst.menu("age")
    assert "Remove column" not in [action.text() for action in menu.actions()]
    menu.close()
    session.iterations.delete_stored_results()
    workspace.show_iteration(past)
    analyst.settle()
    assert analyst.content.empty.heading.text() == "This output is no longer stored"


def test_a_streamed_node_says_that_its_rows_are_not_kept(analyst, people):
    analyst.then(people, "filter_rows", {"condition": "[age] > 40"}, "a")
    analyst.then(analyst.then("a", "filter_columns", {"keep": ["name"]}, "b"), "distinct", {}, "c")
    project, component, _ = fold(analyst.session.project, ["a", "b"])
    analyst.session.apply("Fold", project)
    analyst.session.configure(component, {"job_manager": "simple_streaming"})
    analyst.look_at(f"{component}/a")

    assert analyst.column("name") == ["al"]
    assert "keeps only its outputs" in analyst.content.banner.text.text()
    analyst.open_tab(0)
    assert len(analyst.column("name")) == 5
    assert not analyst.content.is_preview


def test_a_result_whose_files_are_gone_gives_a_message(analyst, people):
    for file in analyst.session.store.reader.folder.iterdir():
        file.unlink()
    analyst.viewer.grid.show_rows(analyst.grid.rows)
    analyst.settle()
    assert "missing or damaged" in analyst.content.empty.detail.text()


def test_a_total_is_traced_back_to_the_lines_of_its_file(analyst, tmp_path):
    (tmp_path / "sales.csv").write_text("region,amount\nN,1\nS,2\nN,4\nS,8\n")
    source = analyst.session.add("csv_source", {"path": "sales.csv"}, id="sales")
    totals = {"group_by": ["region"], "aggregations": [{"function": "sum", "column": "amount"}]}
    analyst.look_at(analyst.then(source, "aggregate", totals, "totals"))
    analyst.sort_by("region")
    analyst.sort_by("region")
    trace = analyst.panel.trace

    analyst.choose(analyst.menu("region", 0), "Trace this row")
    assert analyst.tab_texts()[-1] == "Trace of row 2"
    assert [trace.steps.item(n).text() for n in range(2)] == ["totals: row 2", "sales: 2 rows"]
    assert analyst.column("amount", trace.viewer.grid) == ["2", "8"]
    assert "line 3 of sales.csv" in trace.banner.text.text()
    analyst.bot.keyClick(trace.viewer.grid, Qt.Key.Key_Down)
    analyst.settle()
    assert "line 5 of sales.csv" in trace.banner.text.text()

    analyst.session.configure("totals", {**totals, "group_by": []})
    analyst.settle()
    assert analyst.tab_texts()[-1] == "Log"


def test_a_table_without_rows_still_shows_its_columns(analyst, people):
    analyst.look_at(analyst.then(people, "filter_rows", {"condition": "[age] > 99"}, "none"))
    analyst.sort_by("age")
    analyst.press(Qt.Key.Key_End, CONTROL)

    assert analyst.grid.isVisible()
    assert (analyst.grid.rows.count, analyst.grid.rows.columns) == (0, PEOPLE.columns)
    assert not analyst.viewer.commands["copy"].isEnabled()


def test_a_streamed_component_marks_only_the_columns_that_it_added(analyst, people):
    session = analyst.session
    analyst.then(people, "formula", {"formulas": [{"column": "one", "formula": "1"}]}, "add")
    analyst.then("add", "distinct", {}, "after")
    project, component, _ = fold(session.project, ["add"], "component", "")
    session.apply("Fold", project)
    session.configure(component, {"job_manager": "simple_streaming"})

    analyst.look_at(component)

    assert analyst.grid.header.changes == {"one": "new"}


def test_a_sort_outlives_a_new_result_unless_its_column_is_gone(analyst, people):
    analyst.look_at(analyst.then(people, "filter_columns", {"remove": ["since"]}, "few"))
    analyst.sort_by("age")
    analyst.session.configure("few", {"remove": ["name"]})
    analyst.look_at("few")
    assert analyst.column("age") == ["25", "30", "30", "41", None]

    analyst.session.configure("few", {"remove": ["age"]})
    analyst.settle()
    assert analyst.column("name") == PEOPLE["name"].to_list()


def test_numbers_are_shown_with_all_their_digits_and_zero_without_a_sign(analyst):
    analyst.look_at(add_given(analyst.session, pl.DataFrame({"n": [7 * 4.2, 1.5e-40, -0.0]})))
    assert analyst.column("n") == ["29.400000000000002", "1.5e-40", "0"]


def test_decimals_are_shown_copied_and_filtered_with_their_places(analyst):
    prices = ["79.50", "1396.00", "9007199254740993.01", "9007199254740993.02"]
    table = pl.DataFrame({"price": [Decimal(price) for price in prices]})
    analyst.look_at(add_given(analyst.session, table))
    assert analyst.column("price") == prices

    analyst.click_cell(1, "price")
    analyst.press(Qt.Key.Key_C, CONTROL)
    analyst.bot.waitUntil(lambda: QApplication.clipboard().text() == "1396.00")

    analyst.choose(analyst.menu("price", 0), "Hide this value")
    assert analyst.column("price") == prices[1:]
    analyst.choose(analyst.menu("price", 1), "Show only this value")
    assert analyst.column("price") == [prices[2]]


def test_a_new_node_shows_its_input_until_its_settings_are_complete(analyst):
    source = add_given(analyst.session, PEOPLE)
    analyst.look_at(analyst.then(source, "sort", {}, "sorted"), execute=False)
    assert analyst.column("age") == ["30", "41", "30", None, "25"]
    analyst.session.configure("sorted", {"by": [{"column": "age"}]})
    analyst.settle()
    assert analyst.column("age")[0] == "25"


def test_a_node_that_would_fail_asks_for_its_settings_to_be_checked(analyst):
    source = add_given(analyst.session, PEOPLE)
    analyst.look_at(analyst.then(source, "sort", {"by": [{"column": "x"}]}, "s"), execute=False)
    assert analyst.content.empty.heading.text() == "Check the settings"
