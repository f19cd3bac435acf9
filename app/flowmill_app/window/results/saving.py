"""Saves the rows on show to a file, through the export node for that kind of file."""

from __future__ import annotations

import re
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from flowmill import FlowmillError, Message
from flowmill.exploring.rows import Rows
from flowmill.exploring.trying import NodeRecipe, export
from flowmill_app.window.background import Background
from flowmill_app.window.dialogs import ask

# By the file's ending: the format's name, and the node that writes it.
_FORMATS = {
    "csv": ("CSV", "csv_export"),
    "xlsx": ("Excel workbook", "excel_export"),
    "parquet": ("Parquet", "parquet_export"),
    "jsonl": ("JSON Lines", "json_export"),
    "json": ("JSON", "json_export"),
    "tsv": ("Tab-separated text", "csv_export"),
}


class Saver(QObject):
    """Saves one file at a time, and goes on while other tables are shown."""

    notice = Signal(str, str)
    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._widget, self._work = parent, Background(self)
        # The file being written.
        self.path: Path | None = None

    def ask(self, rows: Rows, name: str, folder: Path) -> None:
        endings = {f"{title} (*.{ending})": ending for ending, (title, _) in _FORMATS.items()}
        dialog = QFileDialog(self._widget, "Save table", str(folder))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        # Some systems' dialogs would ask about the name as typed, before its ending is added.
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setNameFilters(list(endings))
        dialog.setDefaultSuffix("csv")
        dialog.selectFile(re.sub(r'[\\/:*?"<>|.]', " ", name))
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(endings[chosen]))
        dialog.fileSelected.connect(lambda path: self._check(rows, Path(path)))
        dialog.open()

    def stop(self) -> None:
        self._work.cancel()
        self._finish()

    def _check(self, rows: Rows, path: Path) -> None:
        if (found := _FORMATS.get(path.suffix.lower().removeprefix("."))) is None:
            endings = ", ".join(f".{ending}" for ending in _FORMATS)
            self.notice.emit("error", f'"{path.name}" was not saved. End its name in {endings}.')
        elif path.exists():
            answers = {"Replace": lambda: self._save(rows, path, found[1], "replace")}
            ask(self._widget, "Save table", f'"{path.name}" exists already. Replace it?', answers)
        else:
            self._save(rows, path, found[1], "fail")

    def _save(self, rows: Rows, path: Path, node_type: str, if_exists: str) -> None:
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
