"""The steps that filter, sort, thin out or repeat rows."""

from functools import partial

from PySide6.QtWidgets import QMenu

from flowmill.values.types import MOMENTS
from flowmill_app.window.results import dialogs
from flowmill_app.window.results.step_menus.selection import (
    Selection,
    shown,
    submenu,
    whole_number,
)
from flowmill_app.window.widgets import add_entry, start_section

_PERIODS = {"day": "days", "week": "weeks", "month": "months", "year": "years"}
_MOST_REPEATS = 1_000_000


def fill(menu: QMenu, selection: Selection) -> None:
    if selection.is_single:
        ask = partial(selection.viewer.ask_values, selection.column, selection.place.add_filter)
        add_entry(menu, "Keep or exclude values…", ask)
    for title, descending in (("Sort ascending", False), ("Sort descending", True)):
        keys = [{"column": name, "descending": descending} for name in selection.columns]
        selection.add_step(menu, title, "sort", by=keys)
    if selection.is_single:
        _add_repeating(menu, selection)
    start_section(menu, f"Of rows with the same {shown(*selection.columns)}:")
    _add_duplicates(menu, selection)


def _add_duplicates(menu: QMenu, selection: Selection) -> None:
    distinct = partial(selection.place.add, "distinct", columns=selection.columns)

    def keep(descending: bool, name: str) -> None:
        # Keeping the last in rising order would prefer a row without a value.
        distinct(order_by=[{"column": name, "descending": descending}])

    add_entry(menu, "Keep the first (remove duplicates)", distinct)
    add_entry(menu, "Keep the last", partial(distinct, keep="last"))
    offer = partial(selection.offer_columns, menu, names=selection.others)
    offer("Keep the lowest or earliest", take=partial(keep, False))
    offer("Keep the highest or latest", take=partial(keep, True))
    add_entry(menu, "Remove all that have a duplicate", partial(distinct, keep="only_once"))


def _add_repeating(menu: QMenu, selection: Selection) -> None:
    menu.addSeparator()
    if selection.kind == "integer":
        add_entry(menu, "Repeat each row by this count", partial(_repeat, selection))
    elif selection.kind in MOMENTS:
        for period in _PERIODS:
            _add_limits(submenu(menu, f"A row for each {period}"), selection, period)


def _repeat(selection: Selection) -> None:
    from flowmill.formula import quote_column

    count, name = quote_column(selection.column), selection.new_name("Copy")
    selection.place.add("generate_rows", until="count", count=count, name=name)


def _add_limits(menu: QMenu, selection: Selection, period: str) -> None:
    """Offer the ways to end a run of dates that starts at the selected column."""

    def generate(until: str, limit: str | int) -> None:
        from flowmill.formula import quote_column

        selection.place.add(
            "generate_rows",
            start=quote_column(selection.column),
            until=until,
            unit=_PERIODS[period],
            name=selection.new_name(period.capitalize()),
            **{until: quote_column(limit) if isinstance(limit, str) else str(limit)},
        )

    def answer(text: str) -> None:
        generate("count", whole_number(text, 1, _MOST_REPEATS))

    selection.list_columns(menu, selection.others_of(MOMENTS), partial(generate, "end"), "Up to")
    counts = selection.others_of(["integer"])
    selection.list_columns(menu, counts, partial(generate, "count"), "As many as")
    question = f"A row for each {period}", f"Number of {_PERIODS[period]}", "12", answer
    add_entry(menu, "A fixed number…", partial(dialogs.ask_text, selection.viewer, *question))
