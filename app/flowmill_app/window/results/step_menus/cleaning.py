"""The steps that change a column's values in place: trim, case, round, replace and fill."""

from functools import partial

from PySide6.QtWidgets import QMenu

from flowmill.values.types import NUMERIC
from flowmill_app.window.results import dialogs
from flowmill_app.window.results.step_menus.selection import (
    Selection,
    filled,
    whole_number,
)
from flowmill_app.window.widgets import add_entry, start_section

_CASES = {"UPPER CASE": "upper", "lower case": "lower", "Title Case": "title"}
_PLACES = {"Round to whole numbers": 0, "Round to 1 place": 1, "Round to 2 places": 2}


def fill(menu: QMenu, selection: Selection) -> None:
    if selection.kinds == {"text"}:
        clean = partial(selection.add_step, menu, node_type="clean_text", columns=selection.columns)
        clean("Trim")
        clean("Trim and single spaces", single_spaces=True)
        for title, case in _CASES.items():
            clean(title, case=case, trim=False, empty_as_missing=False)
    elif selection.kinds <= set(NUMERIC):
        _add_rounding(menu, selection)
    menu.addSeparator()
    add_entry(menu, "Replace…", partial(_ask_replacement, selection))
    start_section(menu, "Missing values:")
    _add_filling(menu, selection)


def _add_rounding(menu: QMenu, selection: Selection) -> None:
    def round_to(places: int) -> None:
        from flowmill.formula import quote_column

        selection.insert_formulas(
            {name: f"ROUND({quote_column(name)}, {places})" for name in selection.columns}
        )

    def answer(text: str) -> None:
        round_to(whole_number(text, -15, 15))

    if selection.kinds != {"integer"}:
        for title, places in _PLACES.items():
            add_entry(menu, title, partial(round_to, places))
    question = "Round", "Decimal places (-3 rounds to thousands)", "3", answer
    add_entry(menu, "Round…", partial(dialogs.ask_text, selection.viewer, *question))


def _ask_replacement(selection: Selection) -> None:
    def add(find: str, replace: str, is_whole: bool) -> None:
        pairs = [{"find": filled(find), "replace": replace}]
        match = "whole_value" if is_whole else "part"
        selection.place.add("replace", columns=selection.columns, replacements=pairs, match=match)

    dialogs.ask_replacement(selection.viewer, selection.kinds == {"text"}, add)


def _add_filling(menu: QMenu, selection: Selection) -> None:
    def fill_with(value: str) -> None:
        settings = {"method": "constant", "value": filled(value)}
        selection.place.add("missing_values", columns=selection.columns, **settings)

    step = partial(selection.add_step, menu, node_type="missing_values", columns=selection.columns)
    step("Fill down", method="fill_down")
    step("Fill up", method="fill_up")
    is_numeric = selection.kinds <= set(NUMERIC)
    question = "Fill missing values", "Fill with", "0" if is_numeric else "", fill_with
    add_entry(menu, "Fill with a value…", partial(dialogs.ask_text, selection.viewer, *question))
    if is_numeric:
        step("Fill with the mean", method="mean")
        step("Fill with the median", method="median")
    step("Remove their rows", method="drop_rows")
