"""The field for a setting that names a connection."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtWidgets import QLineEdit

from flowmill import FlowmillError
from flowmill.connections import Connections
from flowmill_app.window import theme
from flowmill_app.window.forms.pickers import Picker
from flowmill_app.window.forms.suggestions import Suggestion


class ConnectionPicker(Picker):
    def build(self) -> None:
        super().build()
        place = QLineEdit.ActionPosition.TrailingPosition
        self.manage = self.line.addAction(theme.icon("cog-outline", "muted"), place)
        self.manage.setText("Add, change or test a connection")
        self.manage.triggered.connect(self._manage)

    def offered(self) -> Sequence[Suggestion]:
        try:
            return [Suggestion(name, name) for name in Connections.load().names(self.hints["only"])]
        except FlowmillError:
            return ()

    def placeholder(self) -> str:
        return "Choose one, or add one with the cog"

    def _manage(self) -> None:
        # That dialog is itself made of forms.
        from flowmill_app.window.connections.manager import manage_connections

        manage_connections(self, self.line.text(), self.hints["only"], self._use)

    def _use(self, name: str) -> None:
        if not self.line.isReadOnly() and any(name == item.text for item in self.offered()):
            self._take(Suggestion(name, name))
