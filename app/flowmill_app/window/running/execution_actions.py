"""The actions that start and stop runs, and that show what a node's execution gave."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from flowmill import Message
from flowmill.automation.attempt import triggers_in
from flowmill.planning.commands import Command, Kind
from flowmill.project.node_types import title_of, type_of_node
from flowmill_app.window import dialogs
from flowmill_app.window.workspace import Workspace

_NODE_COMMANDS: tuple[Kind, ...] = ("execute", "to_here", "from_here", "re_execute")
_NO_TRIGGER = (
    "Start Workflow waits for a Scheduler or a File Listener, and this project has neither. "
    "To execute the nodes now, press Run."
)


def add_execution_actions(window: QWidget, workspace: Workspace) -> None:
    _add_run_actions(workspace)
    _add_viewing_actions(window, workspace)


def _add_run_actions(workspace: Workspace) -> None:
    def run_project(kind: Kind) -> None:
        workspace.execute(Command(kind, path=workspace.path))

    def run_selection(kind: Kind) -> None:
        workspace.execute(Command(kind, tuple(workspace.selection)))

    def selection_runs() -> bool:
        tasks = workspace.session.tasks
        return any(f"{id}/".startswith(f"{top}/") for id in tasks for top in workspace.selection)

    def switch_outputs() -> None:
        settings = workspace.project.settings
        switched = settings.changed(disable_outputs=not settings.disable_outputs)
        label = "Disable all outputs" if switched.disable_outputs else "Enable outputs"
        workspace.edit(label, lambda project: project.changed(settings=switched))

    add, can_run = workspace.actions.add, workspace.if_editable(lambda: workspace.project.nodes)
    on_nodes = workspace.if_editable(lambda: workspace.selection)
    add("run.run", partial(run_project, "all"), enabled=can_run)
    add("run.all", partial(run_project, "all"), enabled=can_run)
    add("run.continue", partial(run_project, "continue"), enabled=can_run)
    for kind in _NODE_COMMANDS:
        add(f"run.{kind}", partial(run_selection, kind), enabled=on_nodes)
    add("run.stop", lambda: workspace.session.stop(), enabled=lambda: workspace.session.is_running)
    add(
        "run.stop_node",
        lambda: workspace.session.stop(*workspace.selection),
        applies=selection_runs,
    )
    add(
        "run.disable_outputs",
        switch_outputs,
        enabled=workspace.can_edit,
        checked=lambda: workspace.project.settings.disable_outputs,
    )


def _add_viewing_actions(window: QWidget, workspace: Workspace) -> None:
    def one_node() -> bool:
        return workspace.current is not None and workspace.project.has_node(workspace.current)

    def has_outputs() -> bool:
        return one_node() and bool(type_of_node(workspace.project, workspace.selection[0]).outputs)

    def faults() -> list[Message]:
        if not one_node():
            return []
        status = workspace.diagnosis.status(workspace.selection[0])
        is_waiting = status.state in ("blocked", "unconfigured")
        return [m for m in status.messages if m.level != "info" or is_waiting]

    def describe_faults() -> None:
        messages = faults()
        level = "error" if any(message.level == "error" for message in messages) else "warning"
        title = title_of(workspace.project, workspace.selection[0])
        dialogs.tell(window, title, "\n\n".join(message.text for message in messages), level)

    add = partial(workspace.actions.add, enabled=one_node)
    add("node.settings", lambda: workspace.settings_requested.emit(workspace.selection[0]))
    add(
        "node.results",
        lambda: workspace.results_requested.emit(workspace.selection[0], ""),
        enabled=has_outputs,
    )
    add("node.log", lambda: workspace.log_requested.emit(workspace.selection[0]))
    add("node.error", describe_faults, enabled=lambda: bool(faults()))


def add_trigger_actions(
    workspace: Workspace, when_trusted: Callable[[Callable[[], object]], None]
) -> None:
    """Add Start Workflow and Stop Workflow, which arm and disarm the triggers."""

    def start() -> None:
        workspace.commit_requested.emit()
        if workspace.session.triggers.nodes():
            when_trusted(lambda: workspace.attempt(lambda session: session.triggers.arm()))
        else:
            workspace.notice.emit("info", _NO_TRIGGER)

    def offer_button() -> None:
        # Beside Run, it would look like another way to execute.
        workspace.actions["triggers.button"].setVisible(bool(triggers_in(workspace.view)))

    def can_start() -> bool:
        session = workspace.session
        return not (session.triggers.armed or session.is_running or workspace.read_only)

    for id in ("triggers.start", "triggers.button"):
        workspace.actions.add(id, start, enabled=can_start)
    workspace.project_changed.connect(offer_button)
    offer_button()
    workspace.actions.add(
        "triggers.stop",
        lambda: workspace.session.triggers.disarm(),
        enabled=lambda: workspace.session.triggers.armed,
    )
