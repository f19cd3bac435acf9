"""Several values of a column, ticked in a list of those that the node's input has."""

from typing import Any

from flowmill_app.window.forms.editor import Editor
from flowmill_app.window.results.value_list import ValueList
from flowmill_app.window.widgets import label, pack

_HEIGHT = 250
_MOST_NAMED = 6


class ValueTicks(Editor):
    """An editor of values of the column that the same row of the list names."""

    is_wide = True
    takes_typing = True
    _counted: object = None

    def build(self) -> None:
        self.values = ValueList(self, offers_blanks=False)
        self.values.setFixedHeight(_HEIGHT)
        self.values.search.setPlaceholderText("Search, or type a value and Enter")
        self.values.changed.connect(lambda: self.enter(list(self.values.ticked)))
        self.values.search.returnPressed.connect(self._add_typed)
        # In a long list, the ticks are mostly out of sight.
        self.ticked = label(wrap=True)
        pack(self.box, self.values, self.ticked)
        self.take_focus_in(self.values.search)

    def show_value(self, value: Any) -> None:
        self.values.set_ticked(map(str, value or ()))

    def show_surroundings(self) -> None:
        super().show_surroundings()
        values = [str(each) for each in self.value or ()]
        others = f" and {len(values) - _MOST_NAMED:,} more" if values[_MOST_NAMED:] else ""
        self.ticked.setText(f"Ticked: {', '.join(values[:_MOST_NAMED])}{others}")
        self.ticked.setVisible(bool(values))
        column = self.state.get((*self.location[:-1], "column"))
        wanted = column, self.state.columns, self.state.input_version
        if wanted != self._counted:
            self._counted = wanted
            self.values.count(self.state.input_rows, str(column))

    def _add_typed(self) -> None:
        """Tick the typed text itself, which may be a value that only later rows will have."""
        if typed := self.values.search.text():
            self.values.tick([typed])
            self.values.search.clear()
