"""One node's form, kept in step with its columns, variables and messages."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from flowmill import Fix, FlowmillError, Message, pl
from flowmill.inspection.diagnosis import Diagnosis
from flowmill.inspection.preview import Columns, Inspection, leaves_folder
from flowmill.inspection.visible_rows import Rows
from flowmill.planning.plan import Ref
from flowmill.planning.view import View
from flowmill.project.model import split_id
from flowmill.project.node_types import title_of, type_of_node
from flowmill.sdk.settings_schema import schema_of, without_output_choices
from flowmill.store.stored_table import StoredTable
from flowmill.values.types import type_name
from flowmill_app.window import theme
from flowmill_app.window.background import Background
from flowmill_app.window.forms.draft import Draft
from flowmill_app.window.forms.form import SettingsForm
from flowmill_app.window.forms.guesses import guesses_for
from flowmill_app.window.forms.state import with_value
from flowmill_app.window.forms.top_rows import TopRows
from flowmill_app.window.widgets import button, gravest_first, label, row, stack
from flowmill_app.window.workspace import Workspace

_ROWS_READ = 200_000
_MOST_VALUES = 500


class NodePage(QWidget):
    """The page of the properties panel for one node."""

    # Its notices, offers and variables may differ.
    shown = Signal()

    def __init__(self, workspace: Workspace, node_id: str, parent: QWidget) -> None:
        super().__init__(parent)
        self._workspace, self.node_id = workspace, node_id
        self.node_type = type_of_node(workspace.project, node_id)
        self.schema = schema_of(self.node_type.settings_model)
        self.form = SettingsForm(self.schema, workspace.project.node(node_id).settings, self)
        self.form.state.choices = self._choices
        self.form.state.column_values = self._column_values
        self.form.state.input_rows = self._input_rows
        self.form.more.toggled.connect(self._show)
        self.draft = Draft(workspace, node_id, self.form)
        self.draft.changed.connect(self.refresh)
        self._inspection, self._inspector = Inspection(), Background(self)
        self._inspected: object = None
        # The settings of a node that was just added, until there is something to guess from.
        self._as_added: dict[str, Any] | None = None
        # The messages that no field shows or that have a fix.
        self.notices: Sequence[Message] = ()
        self.offers: Sequence[Fix] = ()
        box = stack(self, margins=(10, 8, 10, 8))
        if not self.schema.get("properties") and not self.form.values():
            box.addWidget(label("This node has no settings.", "muted"))
        self.has_inside = workspace.project.node(node_id).has_inside
        if self.has_inside:
            opener = button("Open to see its nodes", lambda: workspace.open_level(node_id))
            opener.setIcon(theme.icon("arrow-down-right"))
            setup = workspace.actions[f"{workspace.project.node(node_id).type}.setup"]
            box.addLayout(row(opener, button(setup.text(), setup.trigger)))
            box.addSpacing(4)
        box.addWidget(self.form)
        has_header = "header_row" in self.schema.get("properties", {})
        self._top_rows = TopRows(self.form.state, self) if has_header else None
        if self._top_rows:
            box.addWidget(self._top_rows)
        box.addStretch(1)

    def refresh(self) -> None:
        view, inspector = self.draft.view, self._workspace.session.inspector
        node_id, asked = (
            self.node_id,
            (
                view,
                inspector.confined,
                self._workspace.changed_sources,
                self._workspace.file_version,
            ),
        )
        if asked != self._inspected:
            self._inspected = asked
            own_view = self._view_before_column_choices() or view
            self._inspector.start(
                lambda _: (
                    inspector.check(view, node_id),
                    inspector.columns(own_view, node_id),
                    inspector.likely_columns(view, node_id),
                ),
                lambda inspections: self._take(*inspections),
            )
        self._show()

    def guess_settings(self) -> None:
        """Fill in what is obvious for a new node, now or once its input's columns are known."""
        self._as_added = self.form.values()
        self._guess()

    def _guess(self) -> None:
        state = self.form.state
        if self._as_added != state.values or state.read_only:
            self._as_added = None
        elif guesses := guesses_for(state, self._workspace.session):
            self._as_added, state.guesses, values = None, guesses, state.values
            for location, guess in guesses.items():
                values = with_value(self.schema, values, location, guess.value)
            self.draft.start_with(values)
            for location in guesses:
                if (editor := self.form.editor(*location)).input.hasFocus():
                    editor.select_prefilled()

    def close_page(self) -> None:
        self._inspector.cancel()
        self.draft.close()

    def _view_before_column_choices(self) -> View | None:
        """Return the view without the node's choice among its own columns, if it makes one."""
        values = self.form.values()
        others = without_output_choices(self.schema, values)
        return None if others == values else self._workspace.session.view_with(self.node_id, others)

    def _take(self, inspection: Inspection, own: Inspection, likely: Mapping[str, Columns]) -> None:
        self._inspection, self.form.state.likely_columns = inspection, likely
        tables = [port.name for port in self.node_type.inputs if port.kind == "table"]
        columns = {port: inspection.inputs.get(port) for port in tables}
        if columns != self.form.state.columns:
            self.form.state.columns = columns
        output = next(iter(own.outputs.values()), None)
        if output is not None and isinstance(output, pl.DataFrame):
            self.form.state.own_columns = output.schema
        self._show()
        self._guess()

    def _show(self) -> None:
        workspace, state, inspection = self._workspace, self.form.state, self._inspection
        diagnosis = Diagnosis(self.draft.view, workspace.problems)
        status = diagnosis.waiting_status(self.node_id)
        result = status.result if status.state in ("done", "warning", "failed") else None
        # What a run detected holds for the whole file; an inspection saw only its start.
        source = result if result and status.has_result else inspection
        foreseen = () if result or workspace.iteration else inspection.messages
        if self.has_inside and status.state == "ready":
            # Without their settings and fixes, which belong to the nodes inside.
            inside = workspace.problems.get(self.node_id, ())
            foreseen = [*(Message(m.level, m.text) for m in inside), *foreseen]
        foreseen = diagnosis.calmed(self.node_id, foreseen)
        messages = gravest_first({m.text: m for m in (*status.messages, *foreseen)}.values())
        state.messages = [message for message in messages if not message.fix]
        state.detected = source.detected
        ref = self._first_input()
        stored = ref and workspace.view.stored(ref)
        state.input_version = ref, vars(stored) if isinstance(stored, StoredTable) else None
        view = self.draft.view
        state.linked = {
            port.name: [
                title_of(view.project, ref.node) for ref in view.input_refs(self.node_id, port.name)
            ]
            for port in self.node_type.inputs
            if port.keeps_places
        }
        state.variables = {**status.variables, **(inspection.variables if status.streamed else {})}
        # Inside a component, a round's values are variables that nothing declares.
        state.offers_variables = bool(status.variables or split_id(self.node_id)[0])
        state.folder, state.read_only = workspace.session.folder, workspace.read_only
        state.data_folder = workspace.data_folder
        self.form.refresh()
        if self._top_rows:
            self._top_rows.refresh()
        self.notices = [m for m in messages if m.fix or not self.form.shows(m.setting)]
        self.offers = source.offers
        self.shown.emit()

    def _choices(self, values: Mapping[str, Any], setting: str) -> Sequence[str]:
        session = self._workspace.session
        with contextlib.suppress(FlowmillError, OSError):
            resolved = session.view_with(self.node_id, values).everything.get(self.node_id)
            if not resolved or (
                session.inspector.confined and leaves_folder(resolved, session.folder)
            ):
                return ()
            if resolved.configured.settings:
                return self.node_type.choices(resolved.configured.settings, setting)
        return ()

    def _first_input(self) -> Ref | None:
        view, ports = self._workspace.view, self.node_type.inputs[:1]
        return next((ref for p in ports for ref in view.input_refs(self.node_id, p.name)), None)

    def _input_rows(self) -> tuple[Rows | None, str]:
        """Return the first input's stored rows, or else a preview. This may read files."""
        view, ref = self._workspace.view, self._first_input()
        if ref and isinstance(stored := view.stored(ref), StoredTable):
            return Rows(stored), ""
        if origin := ref and view.origin(ref):
            preview = self._workspace.session.inspector.preview(view, origin.node)
            if isinstance(rows := preview.outputs.get(origin.port), pl.DataFrame):
                note = "" if preview.is_whole else "Only a sample of the input was counted."
                return Rows(rows), note
        return None, "Execute the input to list its values."

    def _column_values(self, column: str) -> Sequence[str]:
        rows, _ = self._input_rows()
        return common_values(rows, column) if rows and column in rows.types else ()


def common_values(rows: Rows, column: str) -> list[str]:
    """Return the commonest values in a table's first rows, sorted."""
    values = rows.read(range(_ROWS_READ), [column]).to_series().alias("value").drop_nulls()
    if type_name(values.dtype) not in ("text", "integer", "date"):
        return []
    common = values.value_counts(sort=True)["value"].head(_MOST_VALUES)
    return [text for text in common.sort().cast(pl.String) if text]
