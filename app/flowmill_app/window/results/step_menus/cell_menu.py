"""The steps in a cell's menu."""

from functools import partial

from PySide6.QtWidgets import QMenu

from flowmill_app.window.results import dialogs
from flowmill_app.window.results.cells import one_line
from flowmill_app.window.results.grid import Cell
from flowmill_app.window.results.grid_steps import StepPlace
from flowmill_app.window.results.step_menus.selection import filled
from flowmill_app.window.results.viewer import TableViewer
from flowmill_app.window.widgets import add_entry, start_section


def fill_cell_menu(menu: QMenu, viewer: TableViewer, place: StepPlace, cell: Cell) -> None:
    assert viewer.grid.rows
    name = list(place.types)[cell.column]

    def ask_replacement(old: str | None) -> None:
        what = "each missing value" if old is None else f'"{one_line(old[:80])}"'
        prompt = f'Replace {what} in "{one_line(name)}" with'
        replace = partial(_replace, place, name, old)
        dialogs.ask_text(viewer, "Replace value", prompt, old or "", replace)

    filter_by = partial(viewer.filter_for, cell, take=place.add_filter)
    start_section(menu, "Add a step to:")
    add_entry(menu, "Keep this value", lambda: filter_by(True), "filter-plus-outline")
    add_entry(menu, "Exclude this value", lambda: filter_by(False), "filter-minus-outline")
    ask = partial(viewer.with_value, cell, ask_replacement)
    add_entry(menu, "Replace this value…", ask, "find-replace")
    row = viewer.grid.rows.number_of(cell.place) + 1
    promote = partial(place.add, "rename", method="rows", first_row=row)
    add_entry(menu, "Use this row as column names", promote, "table-arrow-up")
    menu.addAction(viewer.commands["export"])


def _replace(place: StepPlace, name: str, old: str | None, new: str) -> None:
    if old is None or (old == "NaN" and place.types[name] == "number"):
        settings = {"method": "constant", "value": filled(new), "blank_is_missing": False}
        place.add("missing_values", columns=[name], **settings)
    elif old:
        pairs = [{"find": old, "replace": new}]
        place.add("replace", columns=[name], replacements=pairs, match="whole_value")
    else:
        from flowmill.formula import literal, quote_column

        column = quote_column(name)
        formula = f"IF(LEN({column}) = 0, {literal(new) if new else 'NULL'}, {column})"
        place.add("formula", formulas=[{"column": name, "formula": formula}])
