"""The canvas as the window sees it."""

from PySide6.QtWidgets import QWidget

from flowmill_app.window.workspace import Workspace


class Canvas(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
