"""The columns that a menu was opened on, and the ways to build entries for them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from PySide6.QtWidgets import QMenu

from flowmill import FlowmillError
from flowmill.inspection.trial import NodeRecipe
from flowmill.table.names import unused_name
from flowmill_app.window import theme
from flowmill_app.window.results import dialogs
from flowmill_app.window.results.cells import one_line
from flowmill_app.window.results.grid_steps import StepPlace
from flowmill_app.window.results.viewer import TableViewer
from flowmill_app.window.widgets import add_entry, literal

_MOST_LISTED = 15
_LONGEST_NAME = 40


class Selection:
    """The selected columns, in the order of selecting. `column` is the one that was clicked."""

    def __init__(self, viewer: TableViewer, place: StepPlace, column: str) -> None:
        self.viewer, self.place, self.types = viewer, place, place.types
        self.column, self.columns = column, viewer.columns_with(column)
        self.kind, self.kinds = self.types[column], {self.types[name] for name in self.columns}
        self.is_single = len(self.columns) == 1
        selected = set(self.columns)
        self.others = [name for name in self.types if name not in selected]

    def others_of(self, kinds: Collection[str]) -> list[str]:
        """Return the columns of these types that are not selected."""
        return [name for name in self.others if self.types[name] in kinds]

    def new_name(self, wanted: str) -> str:
        return unused_name(wanted, self.types)

    def add_step(
        self, menu: QMenu, title: str, node_type: str, icon: str = "", **settings: object
    ) -> None:
        """Add an entry that inserts a node."""
        add_entry(menu, title, partial(self.place.add, node_type, **settings), icon)

    def insert_formulas(self, formulas: Mapping[str, str], *, is_named: bool = False) -> bool:
        entries = [{"column": name, "formula": formula} for name, formula in formulas.items()]
        return self.place.insert([NodeRecipe("formula", {"formulas": entries})], is_named=is_named)

    def list_columns(
        self, menu: QMenu, names: Sequence[str], take: Callable[[str], object], prefix: str = ""
    ) -> None:
        """Add an entry for each column. Those of a long list are found in a dialog."""
        for name in names[:_MOST_LISTED]:
            add_entry(menu, f"{prefix} {shown(name)}".lstrip(), partial(take, name))
        if len(names) > _MOST_LISTED:
            ask = partial(dialogs.ask_column, self.viewer, names, take)
            add_entry(menu, f"{prefix} another column…".strip().capitalize(), ask)

    def offer_columns(
        self, menu: QMenu, title: str, names: Sequence[str], take: Callable[[str], object]
    ) -> None:
        """Let a column complete the title: in a submenu, unless there is no choice."""
        if len(names) > 1:
            self.list_columns(submenu(menu, title), names, take)
        else:
            self.list_columns(menu, names, take, title)


def submenu(menu: QMenu, title: str, icon: str = "") -> QMenu:
    return menu.addMenu(theme.icon(icon), literal(title)) if icon else menu.addMenu(literal(title))


def shown(*names: str) -> str:
    """Name some columns in a text that is short enough for a menu."""
    text = one_line(", ".join(names))
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}…"


def filled(text: str) -> str:
    if not text:
        raise FlowmillError("Type a value.")
    return text


def whole_number(text: str, least: int, most: int) -> int:
    try:
        if least <= (number := int(text)) <= most:
            return number
    except ValueError:
        pass
    raise FlowmillError(f"Type a whole number from {least:,} to {most:,}.")
