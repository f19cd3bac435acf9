"""The steps that compute a column from other rows too, such as a running total or a rank."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QMenu

from flowmill.values.types import MOMENTS, NUMERIC
from flowmill_app.window.results.step_menus.selection import Selection, shown, submenu
from flowmill_app.window.results.view_state import SortKey
from flowmill_app.window.widgets import add_entry

Groups = Sequence[str]


def fill(menu: QMenu, selection: Selection) -> None:
    """Offer the calculations for the clicked column, within the other selected ones."""
    steps, kind = _Calculations(selection), selection.kind
    offer = partial(_offer, menu, selection)
    groups, order = steps.groups, steps.order
    if kind in NUMERIC:
        offer("Running total", steps.running_total, groups, order)
        offer("Share of total", steps.share, steps.keys)
    if kind in (*NUMERIC, *MOMENTS):
        high, low = ("largest", "smallest") if kind in NUMERIC else ("latest", "earliest")
        offer(f"Rank, {high} first", partial(steps.rank, True), steps.keys)
        offer(f"Rank, {low} first", partial(steps.rank, False), steps.keys)
        offer("Difference from the previous row", steps.difference, groups, order)
    offer("Value of the previous row", steps.previous, groups, order)
    offer("Value of the next row", steps.following, groups, order)
    offer("Row number", steps.row_number, groups, order)


def _offer(
    menu: QMenu,
    selection: Selection,
    title: str,
    insert: Callable[[Groups], None],
    groups: Groups,
    order: Sequence[SortKey] = (),
) -> None:
    """Add an entry that names its groups and order, or a submenu to choose the group in."""
    if groups:
        title += f" within each {shown(*groups)}"
    if order:
        title += f" in order of {shown(*(key.column for key in order))}"
    if not selection.is_single:
        add_entry(menu, title, partial(insert, groups))
        return
    choices = submenu(menu, title)
    add_entry(choices, "Over all rows", partial(insert, []))
    choices.addSeparator()
    # Fractions are amounts, which make no groups.
    names = [n for n in selection.others if selection.types[n] not in ("number", "decimal")]
    selection.list_columns(choices, names, lambda name: insert([name]), "Within each")


class _Calculations:
    """Inserts each calculation for some groups.

    Of the other selected columns, the last date gives the order. Without one, the grid's does.
    """

    def __init__(self, selection: Selection) -> None:
        self._selection, self._column = selection, selection.column
        self._add, self._name = selection.place.add, selection.new_name
        self.keys = [name for name in selection.columns if name != selection.column]
        dates = [name for name in self.keys if selection.types[name] in MOMENTS][-1:]
        self.groups = [name for name in self.keys if name not in dates]
        self.order = [SortKey(name, False) for name in dates] or selection.viewer.view_state.sort

    def _along(self, node_type: str, groups: Groups, **settings: object) -> None:
        order = [key._asdict() for key in self.order]
        lists = {name: each for name, each in (("group_by", groups), ("order_by", order)) if each}
        self._add(node_type, **settings, **lists)

    def _multi_row(self, name: str, formula: str, groups: Groups) -> None:
        from flowmill.formula import quote_column

        formula = formula.format(quote_column(self._column))
        self._along("multi_row_formula", groups, column=self._name(name), formula=formula)

    def running_total(self, groups: Groups) -> None:
        total = {"column": self._column, "name": self._name(f"Running total of {self._column}")}
        self._along("window_totals", groups, totals=[total])

    def row_number(self, groups: Groups) -> None:
        self._along("row_number", groups)

    def previous(self, groups: Groups) -> None:
        self._multi_row(f"Previous {self._column}", "PREVIOUS({0})", groups)

    def following(self, groups: Groups) -> None:
        self._multi_row(f"Next {self._column}", "NEXT({0})", groups)

    def difference(self, groups: Groups) -> None:
        is_date = self._selection.kind == "date"
        name = f"Days since previous {self._column}" if is_date else f"Change in {self._column}"
        self._multi_row(name, "{0} - PREVIOUS({0})", groups)

    def rank(self, descending: bool, groups: Groups) -> None:
        by = [{"column": self._column, "descending": descending}]
        self._add("rank", by=by, group_by=groups, name=self._name(f"Rank of {self._column}"))

    def share(self, groups: Groups) -> None:
        from flowmill.formula import quote_column

        value, *keys = map(quote_column, [self._column, *groups])
        formula = f"100 * {value} / GROUPSUM({', '.join([value, *keys])})"
        self._selection.insert_formulas({self._name(f"% of {self._column}"): formula})
