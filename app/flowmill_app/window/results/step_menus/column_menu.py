"""The steps in a column's menu: their order, and those that remove columns or change types."""

from functools import partial
from typing import get_args

from PySide6.QtWidgets import QMenu

from flowmill.values.types import NUMERIC, TypeName
from flowmill_app.window.results.step_menus import cleaning, new_columns, reshaping, rows
from flowmill_app.window.results.step_menus.selection import Selection, submenu
from flowmill_app.window.widgets import add_entry, start_section

# The types that Change Type can make of each type, besides text.
_CONVERTIBLE: dict[str, tuple[str, ...]] = {
    "text": get_args(TypeName),
    **dict.fromkeys(NUMERIC, (*NUMERIC, "boolean", "date", "datetime", "duration")),
    "boolean": (*NUMERIC,),
    "date": ("datetime",),
    "datetime": ("date", "time"),
    "time": ("duration",),
    "duration": (*NUMERIC, "time"),
}


def fill_column_menu(menu: QMenu, selection: Selection) -> None:
    columns, is_single = selection.columns, selection.is_single
    start_section(
        menu, "Add a step to:" if is_single else f"Add a step for {len(columns):,} columns:"
    )
    if selection.others:
        title, icon = "Remove column" if is_single else "Remove columns", "table-column-remove"
        selection.add_step(menu, title, "filter_columns", icon, remove=columns)
        title = "Remove other columns"
        selection.add_step(menu, title, "filter_columns", "table-column", keep=columns)
    if is_single:
        menu.addAction(selection.viewer.commands["rename_column"])
    _add_types(submenu(menu, "Change type", "swap-horizontal"), selection)
    cleaning.fill(submenu(menu, "Clean values", "broom"), selection)
    new_columns.fill(menu, selection)
    rows.fill(submenu(menu, "Sort, keep or add rows", "table-row"), selection)
    reshaping.fill(menu, selection)


def _add_types(menu: QMenu, selection: Selection) -> None:
    for kind in get_args(TypeName):
        # A decimal keeps all the places that occur.
        options = {"type": kind, "places": None} if kind == "decimal" else {"type": kind}
        entries = [
            {"column": name, **options}
            for name in selection.columns
            if selection.types[name] != kind
        ]
        change = partial(selection.place.add, "change_type", columns=entries)
        fits = all(kind in (own, "text", *_CONVERTIBLE[own]) for own in selection.kinds)
        add_entry(menu, kind.capitalize(), change, enabled=fits and bool(entries))
