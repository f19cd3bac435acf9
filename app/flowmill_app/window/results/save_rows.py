"""Saves the rows on show to a file, through the export node for that kind of file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from flowmill import FlowmillError, Message
from flowmill.inspection.trial import NodeRecipe, export
from flowmill.inspection.visible_rows import Rows
from flowmill_app.window import file_dialogs
from flowmill_app.window.background import Background

# By the file's ending: the format's name, and the node that writes it.
_FORMATS = {
    ".csv": ("CSV", "csv_export"),
    ".xlsx": ("Excel workbook", "excel_export"),
    ".parquet": ("Parquet", "parquet_export"),
    ".jsonl": ("JSON Lines", "json_export"),
    ".json": ("JSON", "json_export"),
    ".tsv": ("Tab-separated text", "csv_export"),
}


def ask_file(
    parent: QWidget, title: str, name: str, folder: Path, take: Callable[[str, Path], None]
) -> None:
    """Ask for a file to write, and hand it over with the type of the node that writes it."""
    file_dialogs.choose_target(
        parent,
        title,
        folder / file_dialogs.file_name(name),
        {ending: kind for ending, (kind, _) in _FORMATS.items()},
        lambda path: take(_FORMATS[path.suffix.lower()][1], path),
    )


class RowSaver(QObject):
    """A saver of one file at a time, which goes on while other tables are shown."""

    notice = Signal(str, str)
    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._widget, self._work = parent, Background(self)
        # The file being written.
        self.path: Path | None = None

    def ask(self, rows: Rows, name: str, folder: Path) -> None:
        ask_file(self._widget, "Save table", name, folder, partial(self._save, rows))

    def stop(self) -> None:
        self._work.cancel()
        self._finish()

    def _save(self, rows: Rows, node_type: str, path: Path) -> None:
        if_exists = "replace" if path.exists() else "fail"
        recipe = NodeRecipe(node_type, {"path": str(path), "if_exists": if_exists})
        self.path = path
        self._work.start(lambda stop: export(rows, recipe, stop), self._on_saved, self._on_failure)
        self.changed.emit()

    def _on_saved(self, messages: list[Message]) -> None:
        self._finish()
        warned = any(message.level == "warning" for message in messages)
        self.notice.emit("warning" if warned else "info", " ".join(m.text for m in messages))

    def _on_failure(self, error: FlowmillError) -> None:
        self._finish()
        self.notice.emit("error", str(error))

    def _finish(self) -> None:
        self.path = None
        self.changed.emit()
