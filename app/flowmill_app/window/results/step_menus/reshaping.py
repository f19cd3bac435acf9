"""The steps that group, pivot and unpivot."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QMenu

from flowmill.table.names import unused_name
from flowmill.values.types import NUMERIC
from flowmill_app.window.results.calculations_dialog import (
    ROW_COUNT,
    Calculation,
    CalculationsDialog,
)
from flowmill_app.window.results.step_menus.selection import Selection, shown, submenu
from flowmill_app.window.widgets import add_entry, start_section

_FUNCTIONS = {
    "Count": "count",
    "Sum": "sum",
    "Mean": "mean",
    "Minimum": "min",
    "Maximum": "max",
    "Distinct count": "count_distinct",
    "True count": "sum",
    "First": "first",
}


def fill(menu: QMenu, selection: Selection) -> None:
    numbers, others = selection.others_of((*NUMERIC, "duration")), selection.others
    ordered = [name for name in others if selection.types[name] != "boolean"]
    offered = {
        "Sum": numbers,
        "Mean": numbers,
        "Minimum": ordered,
        "Maximum": ordered,
        "Distinct count": others,
        "True count": selection.others_of(["boolean"]),
    }
    groups, group = submenu(menu, "Group by", "sigma"), partial(_group, selection)
    _add_calculations(groups, selection, offered, lambda title, name: group([(title, name)]))
    groups.addSeparator()
    keys = shown(*selection.columns)
    dialog = partial(CalculationsDialog, selection.viewer, keys, others, offered, group)
    add_entry(groups, "Several calculations…", lambda: dialog().open())
    pivots = submenu(menu, "Pivot", "table-pivot")
    start_section(pivots, f"A column for each {shown(selection.column)}, holding:")
    _add_calculations(pivots, selection, {"First": others, **offered}, partial(_pivot, selection))
    unpivots = submenu(menu, "Unpivot", "table-arrow-down")
    these = "This column" if selection.is_single else "These columns"
    selection.add_step(unpivots, these, "unpivot", columns=selection.columns)
    if others:
        selection.add_step(unpivots, "The other columns", "unpivot", keep=selection.columns)


def _add_calculations(
    menu: QMenu,
    selection: Selection,
    offered: Mapping[str, Sequence[str]],
    take: Callable[[str, str], None],
) -> None:
    add_entry(menu, "Count rows", partial(take, *ROW_COUNT))
    for title, names in offered.items():
        selection.offer_columns(menu, f"{title} of", names, partial(take, title))


def _aggregations(calculations: Sequence[Calculation], keys: Sequence[str]) -> list[dict[str, str]]:
    """Describe calculations as settings. A result is named only if its usual name will not do."""
    entries, taken = [], set(keys)
    for title, column in calculations:
        usual = f"{title} of {column}" if column else title
        taken.add(name := unused_name(usual, taken))
        entry = {"function": _FUNCTIONS[title], "column": column}
        entries.append(entry if name == usual and title != "True count" else entry | {"name": name})
    return entries


def _group(selection: Selection, calculations: Sequence[Calculation]) -> None:
    keys = selection.columns
    selection.place.add("aggregate", group_by=keys, aggregations=_aggregations(calculations, keys))


def _pivot(selection: Selection, title: str, value: str) -> None:
    """Spread the clicked column. The other selected ones, or else all others, make the rows."""
    among = selection.others if selection.is_single else selection.columns
    rows = [name for name in among if name not in (selection.column, value)]
    cells = _aggregations([(title, value)], [*rows, selection.column])
    selection.place.add("pivot", group_by=rows, columns=[selection.column], aggregations=cells)
