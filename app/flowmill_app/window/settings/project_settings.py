"""The settings that are saved with a project: execution, variables and storage."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QSpinBox, QTabWidget, QVBoxLayout, QWidget

from flowmill.store.retention import DiskUse
from flowmill_app.window.background import Background
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.settings.variables_editor import VariablesEditor
from flowmill_app.window.widgets import button, label, row, size_text
from flowmill_app.window.workspace import Workspace

_SWITCHES = {
    "abort_on_first_error": (
        "Abort on first error",
        "Otherwise, nodes that do not depend on a failed node go on.",
    ),
    "one_node_at_a_time": (
        "One node at a time",
        "Takes less memory than running independent nodes in parallel.",
    ),
    "disable_outputs": ("Disable all outputs", "Nodes that write or send are left out of runs."),
}


class ProjectSettingsDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Project settings")
        self._workspace = workspace
        self._measuring = Background(self)
        self.switches: dict[str, QCheckBox] = {}
        hint = "Any setting or formula can use a variable. Changing it resets only those nodes."
        self.variables = VariablesEditor("variable", hint, workspace.project.variables)
        self.current_size, self.past_size = label("…"), label("…")
        self.budget = QSpinBox(suffix=" MB", maximum=2**31 - 1, singleStep=256)
        self.tabs = QTabWidget()
        self.tabs.addTab(self._execution_page(), "Execution")
        self.tabs.addTab(self.variables, "Variables")
        self.tabs.addTab(self._storage_page(), "Storage")
        self.body.addWidget(self.tabs)
        self.resize(640, 380)
        self.tabs.setFocus()
        workspace.states_changed.connect(self._measure)
        self._measure()

    def apply(self) -> None:
        variables = self.variables.variables()
        settings = self._workspace.project.settings.changed(
            history_budget_mb=self.budget.value(),
            **{name: switch.isChecked() for name, switch in self.switches.items()},
        )
        self._workspace.edit(
            "Change project settings", lambda p: p.changed(settings=settings, variables=variables)
        )

    def _execution_page(self) -> QWidget:
        layout = QVBoxLayout(page := QWidget())
        for name, (title, hint) in _SWITCHES.items():
            switch = self.switches[name] = QCheckBox(title)
            switch.setChecked(getattr(self._workspace.project.settings, name))
            layout.addWidget(switch)
            layout.addWidget(words := label(hint, "muted", wrap=True))
            words.setContentsMargins(22, 0, 0, 6)
        layout.addStretch()
        return page

    def _storage_page(self) -> QWidget:
        self.budget.setValue(self._workspace.project.settings.history_budget_mb)
        folder = label(str(self._workspace.session.store.folder), wrap=True)
        folder.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        hint = "Past the budget, the oldest outputs go. Current results and archives never do."
        delete = self._workspace.actions["history.delete_results"]
        form = QFormLayout(page := QWidget())
        form.addRow("Folder", folder)
        form.addRow("Current and archived results", self.current_size)
        form.addRow("Past iterations", self.past_size)
        form.addRow("&Budget for past iterations", self.budget)
        form.addRow("", label(hint, "muted", wrap=True))
        form.addRow("", row(button(delete.text(), delete.trigger), None))
        return page

    def _measure(self) -> None:
        iterations = self._workspace.session.iterations
        self._measuring.start(lambda _: iterations.disk_use(), self._show_sizes)

    def _show_sizes(self, use: DiskUse) -> None:
        self.current_size.setText(size_text(use.current_and_archived))
        self.past_size.setText(size_text(use.past))
