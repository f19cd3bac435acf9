"""The steps that make new columns from the values of each row."""

from functools import partial

from PySide6.QtWidgets import QMenu

from flowmill.table.names import unused_name
from flowmill.values.types import MOMENTS, NUMERIC
from flowmill_app.window.results import dialogs
from flowmill_app.window.results.step_menus import across_rows
from flowmill_app.window.results.step_menus.selection import Selection, filled, shown, submenu
from flowmill_app.window.widgets import add_entry

_SEPARATORS = {"commas": ",", "semicolons": ";", "hyphens": "-", "slashes": "/"}
_JOINERS = {"spaces": " ", "commas": ", ", "hyphens": "-", "nothing between": ""}
_DATE_PARTS = {
    "Year": "YEAR({})",
    "Quarter": "QUARTER({})",
    "Month": "MONTH({})",
    "Month name": "MONTHNAME({})",
    "Start of month": 'STARTOF({}, "month")',
    "Year and month": 'TEXT({}, "yyyy-mm")',
    "Year and week": "YEARWEEK({})",
    "Day": "DAY({})",
    "Weekday": "DAYNAME({})",
}
_TIME_PARTS = {"Hour": "HOUR({})", "Minute": "MINUTE({})"}
_PARTS = {
    "date": _DATE_PARTS,
    "datetime": {"Date": 'STARTOF({}, "day")', **_DATE_PARTS, **_TIME_PARTS},
    "time": _TIME_PARTS,
}


def fill(menu: QMenu, selection: Selection) -> None:
    if not selection.is_single:
        _add_combining(submenu(menu, "Combine columns", "call-merge"), selection)
    elif selection.kind == "text":
        _add_splitting(submenu(menu, "Split", "arrow-split-vertical"), selection)
    _add_date_parts(menu, selection)
    columns = submenu(menu, "Add column", "table-column-plus-after")
    add_entry(columns, "New formula", partial(_new_formula, selection))
    add_entry(columns, "Column from examples…", partial(_ask_examples, selection))
    columns.addSeparator()
    across_rows.fill(columns, selection)


def _add_splitting(menu: QMenu, selection: Selection) -> None:
    place, column = selection.place, selection.column
    replacing = {"keep_original": False, "in_place": True, "detect_types": True}
    split = partial(place.add, "split_to_columns", column=column, **replacing)

    def to_columns(separator: str) -> None:
        split(separator=filled(separator))

    def to_rows(separator: str) -> None:
        place.add("split_to_rows", column=column, separator=filled(separator))

    add_entry(menu, "At spaces", partial(split, split_at="spaces"))
    for title, separator in _SEPARATORS.items():
        add_entry(menu, f"At {title}", partial(to_columns, separator))
    ask = partial(dialogs.ask_text, selection.viewer, "Split", "Split at", ",")
    add_entry(menu, "At other text…", partial(ask, to_columns))
    add_entry(menu, "Into rows…", partial(ask, to_rows))


def _add_combining(menu: QMenu, selection: Selection) -> None:
    from flowmill.formula import literal, quote_column

    names, quoted = selection.columns, list(map(quote_column, selection.columns))
    listed, is_pair = ", ".join(quoted), len(names) == 2

    def insert(name: str, formula: str) -> None:
        selection.insert_formulas({selection.new_name(name): formula})

    def offer(title: str, name: str, formula: str) -> None:
        add_entry(menu, title, partial(insert, name, formula))

    def join(joiner: str) -> None:
        name = " and ".join(names) if is_pair else "Combined"
        insert(name, f"TEXTJOIN({literal(joiner)}, TRUE, {listed})")

    is_numeric = selection.kinds <= set(NUMERIC)
    if is_numeric:
        offer("Sum", "Sum", f"SUM({listed})")
        offer("Mean", "Mean", f"AVERAGE({listed})")
        offer("Product", "Product", " * ".join(quoted))
    if is_numeric and is_pair:
        offer(f"{shown(names[0])} minus {shown(names[1])}", "Difference", " - ".join(quoted))
        offer(f"{shown(names[0])} divided by {shown(names[1])}", "Ratio", " / ".join(quoted))
    if selection.kinds <= set(MOMENTS) and is_pair:
        title = f"Days from {shown(names[0])} to {shown(names[1])}"
        offer(title, "Days", f"DAYS({quoted[1]}, {quoted[0]})")
    if is_numeric or len(selection.kinds) == 1:
        offer("First value that is not missing", "Combined", f"COALESCE({listed})")
    menu.addSeparator()
    for title, joiner in _JOINERS.items():
        add_entry(menu, f"Join with {title}", partial(join, joiner))
    question = "Combine columns", "Join with", "; ", join
    add_entry(menu, "Join with other text…", partial(dialogs.ask_text, selection.viewer, *question))


def _add_date_parts(menu: QMenu, selection: Selection) -> None:
    def extract(title: str, call: str) -> None:
        from flowmill.formula import quote_column

        formulas: dict[str, str] = {}
        is_only = sum(title in _PARTS.get(kind, ()) for kind in selection.types.values()) == 1
        for name in selection.columns:
            wanted = title if is_only else f"{title} of {name}"
            new_name = unused_name(wanted, {*selection.types, *formulas})
            formulas[new_name] = call.format(quote_column(name))
        selection.insert_formulas(formulas)

    offers = [_PARTS.get(kind, {}) for kind in sorted(selection.kinds)]
    if shared := [title for title in offers[0] if all(title in each for each in offers)]:
        parts = submenu(menu, "Extract date part", "calendar-blank-outline")
        for title in shared:
            add_entry(parts, title, partial(extract, title, offers[0][title]))


def _ask_examples(selection: Selection) -> None:
    from flowmill_app.window.results.examples_dialog import ExamplesDialog

    def add(name: str, formula: str) -> None:
        selection.insert_formulas({name: formula}, is_named=True)

    if rows := selection.viewer.grid.rows:
        ExamplesDialog(selection.viewer, rows, selection.columns, add).open()


def _new_formula(selection: Selection) -> None:
    from flowmill.formula import quote_column

    joiner = " + " if selection.kinds <= set(NUMERIC) else ' & " " & '
    formulas = {selection.new_name("New column"): joiner.join(map(quote_column, selection.columns))}
    workspace = selection.place.workspace
    if selection.insert_formulas(formulas, is_named=True) and workspace.current:
        # The step may have been merged into a node that has other formulas above it.
        last = len(workspace.project.node(workspace.current).settings["formulas"]) - 1
        workspace.setting_requested.emit(workspace.current, ("formulas", last, "column"))
