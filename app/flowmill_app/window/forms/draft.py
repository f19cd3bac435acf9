"""Carries what is typed in a form into the project: first as a preview, then as an undo step."""

import uuid
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from flowmill._util.messages import Fix
from flowmill.planning.view import View
from flowmill_app.window.forms.form import SettingsForm
from flowmill_app.window.workspace import Workspace, adding_key

_PREVIEW_MS = 50
_PAUSE_MS = 900


class Draft(QObject):
    """The settings that have been typed into a form but not yet applied to its node."""

    # `view` differs.
    changed = Signal()
    about_to_apply = Signal()

    def __init__(self, workspace: Workspace, node_id: str, form: SettingsForm) -> None:
        super().__init__(form)
        self._workspace, self._session = workspace, workspace.session
        self._node_id, self._form = node_id, form
        # The node's settings when they were last seen, and the form's values at that time.
        self._stored = self._applied = form.values()
        self._field: object = None
        self._merge_key = ""
        self._view: View | None = None
        self._is_applying = False
        self._preview_timer = QTimer(self, singleShot=True, interval=_PREVIEW_MS)
        self._preview_timer.timeout.connect(self._preview)
        self._pause_timer = QTimer(self, singleShot=True, interval=_PAUSE_MS, timeout=self._apply)
        form.state.edited.connect(self._on_edit)
        form.state.settled.connect(self._settle)

    @property
    def view(self) -> View:
        return self._view or self._workspace.view

    def commit(self) -> None:
        self._form.finish_typing()
        self._settle()

    def apply_fix(self, fix: Fix) -> None:
        self.commit()
        self._form.set_values(fix.applied_to(self._form.values()))
        self._settle()

    def start_with(self, values: dict[str, Any]) -> None:
        """Give a node that was just added these values, in the undo step that added it."""
        self._form.set_values(values)
        self._merge_key = adding_key(self._node_id)
        self._settle()

    def follow_project(self) -> None:
        """Take in a change from elsewhere, such as an undo, and keep what is being typed."""
        stored = self._settings()
        if self._is_applying or stored is None or stored == self._stored:
            return
        values = self._form.values()
        typed = {n: v for n, v in values.items() if v != self._applied.get(n)}
        self._stored = self._applied = stored
        self._merge_key = ""
        self._form.set_values({**stored, **typed})

    def close(self) -> None:
        self._form.state.read_only = True
        self._applied = self._form.values()
        self._end_preview()

    def _settings(self) -> dict[str, Any] | None:
        project = self._workspace.project
        is_there = self._workspace.session is self._session and project.has_node(self._node_id)
        return project.node(self._node_id).settings if is_there else None

    def _on_edit(self, field: object) -> None:
        if field != self._field or not self._merge_key:
            self._field, self._merge_key = field, uuid.uuid4().hex
        self._pause_timer.start()
        if not self._preview_timer.isActive():
            self._preview_timer.start()

    def _preview(self) -> None:
        if self._settings() is not None:
            self._view = self._session.view_with(self._node_id, self._form.values())
            self._workspace.preview_requested.emit(self._view, self._node_id)
            self.changed.emit()

    def _end_preview(self) -> None:
        self._preview_timer.stop()
        self._pause_timer.stop()
        if self._view is not None:
            self._view = None
            self._workspace.preview_requested.emit(None, self._node_id)

    def _apply(self) -> None:
        values = self._form.values()
        if values != self._applied and self._settings() is not None and not self._is_applying:
            self.about_to_apply.emit()
            self._is_applying = True
            try:
                is_done = self._workspace.attempt(
                    lambda session: session.configure(self._node_id, values, self._merge_key)
                )
            finally:
                self._is_applying = False
            if is_done:
                self._stored, self._applied = self._settings() or {}, values
        was_previewed = self._view is not None
        self._end_preview()
        if was_previewed:
            self.changed.emit()

    def _settle(self) -> None:
        self._apply()
        self._merge_key = ""
        # The project may spell a value differently, as it does a path.
        if self._form.values() == self._applied != self._stored:
            self._applied = self._stored
            self._form.set_values(self._stored)
