"""The actions of the window itself: files, undo, settings, panels and help."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from flowmill.project.model import Project, join_id, split_id
from flowmill.project.node_types import type_of_node
from flowmill.sdk import registry
from flowmill.sdk.registry import NodeType
from flowmill.session import Session
from flowmill_app.window import dialogs
from flowmill_app.window.connections.manager import manage_connections
from flowmill_app.window.settings.preferences_dialog import PreferencesDialog
from flowmill_app.window.settings.project_settings import ProjectSettingsDialog
from flowmill_app.window.widgets import literal

if TYPE_CHECKING:
    from flowmill_app.window.main_window import MainWindow

_CONTENTS = "README.md"


def add_window_actions(window: MainWindow) -> None:
    """Add the actions that need the whole window, once its panels exist."""
    workspace, files, add = window.workspace, window.documents, window.workspace.actions.add
    add("file.new", files.new)
    add("file.open", files.choose_and_open)
    add("file.save", files.save)
    add("file.save_as", files.save_as)
    add("file.close", window.close_project)
    add("file.quit", window.close)
    add(
        "settings.project",
        lambda: ProjectSettingsDialog(window, workspace).open(),
        enabled=workspace.can_edit,
    )
    add("settings.preferences", lambda: PreferencesDialog(window).open())
    add("connections.manage", partial(manage_connections, window))
    add("panel.canvas", partial(window.go_to, window.canvas))
    add("panel.nodes", partial(window.go_to, window.palette_panel))
    add("panel.project", partial(window.go_to, window.tree))
    add("panel.properties", partial(window.go_to, window.properties))
    add("panel.results", partial(window.go_to, window.results))
    add("panel.run_iterations", partial(window.go_to, window.history.panel))
    add("panel.tasks", partial(window.go_to, window.tasks))
    add("panel.problems", partial(window.go_to, window.problems))
    add("panel.reset", window.editor.reset_layout)
    _add_undo_actions(window)
    _add_help_actions(window)


def _add_undo_actions(window: MainWindow) -> None:
    workspace = window.workspace

    def declare(
        name: str, travel: Callable[[Session], None], step: Callable[[], str | None]
    ) -> None:
        def run() -> None:
            workspace.commit_requested.emit()
            before, selected = workspace.project, workspace.current
            workspace.attempt(travel)
            if selected and not workspace.project.has_node(selected):
                workspace.show_node(_surviving_input(before, workspace.project, selected))

        def retitle() -> None:
            title = f"{name.capitalize()} {step() or ''}".strip()
            workspace.actions[f"edit.{name}"].setText(literal(title))
            workspace.actions[f"edit.{name}"].setToolTip(title)

        workspace.project_changed.connect(retitle)
        workspace.actions.add(
            f"edit.{name}", run, enabled=workspace.if_editable(lambda: step() is not None)
        )

    declare("undo", Session.undo, lambda: workspace.session.undo_label)
    declare("redo", Session.redo, lambda: workspace.session.redo_label)


def _surviving_input(before: Project, after: Project, node_id: str) -> str:
    """Find the nearest node that led to a vanished one, from which the work goes on."""
    level, name = split_id(node_id)
    sources = {link.target: link.source for link in reversed(before.graph(level).links)}
    while name in sources and not after.has_node(join_id(level, name)):
        name = sources[name]
    return join_id(level, name)


def _add_help_actions(window: MainWindow) -> None:
    workspace = window.workspace

    def show(topic: NodeType | str) -> None:
        # Loading the formula language would slow the start.
        from flowmill_app.window.help_window import HelpWindow

        (window.findChild(HelpWindow) or HelpWindow(window)).show_topic(topic)

    def topic_at_hand() -> NodeType | str:
        palette = window.palette_panel
        if palette.isAncestorOf(window.focusWidget()) and palette.current_type:
            return registry.find(palette.current_type) or _CONTENTS
        if workspace.current:
            return type_of_node(workspace.project, workspace.current)
        return _CONTENTS

    def about() -> None:
        text = f"Flowmill {importlib.metadata.version('flowmill')}\n\nUnder the MIT licence."
        dialogs.tell(window, "About Flowmill", text, "info")

    add = workspace.actions.add
    add("help.node", lambda: show(topic_at_hand()))
    add("help.manual", partial(show, _CONTENTS))
    add("help.formulas", partial(show, "formulas.md"))
    add("help.welcome", window.close_project)
    add("help.about", about)
