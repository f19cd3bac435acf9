"""Takes a requested command through its questions to the engine, and follows up on the run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from flowmill import FlowmillError, Message
from flowmill._util.messages import counted
from flowmill.execution.run import Run
from flowmill.planning.commands import Command
from flowmill.project.node_types import title_of
from flowmill.session import Session
from flowmill_app.window import dialogs
from flowmill_app.window.forms.labels import without_place
from flowmill_app.window.running.questions import (
    QUESTIONS,
    Question,
    Request,
    ask_in_turn,
    confirm_changed_sources,
    confirm_effects,
    fill_in_secrets,
)
from flowmill_app.window.workspace import Workspace

_MOST_FILES_NAMED = 8


class Runner(QObject):
    """The handler of the workspace's run requests and finished runs."""

    def __init__(self, window: QWidget, workspace: Workspace, ask_for_trust: Question) -> None:
        super().__init__(window)
        self._ask_for_trust = ask_for_trust
        self._window, self._workspace = window, workspace
        self._finished: list[Run] = []
        workspace.command_requested.connect(self._request)
        workspace.run_started.connect(self._on_started)
        workspace.run_finished.connect(self._on_finished)
        workspace.session_replaced.connect(self._finished.clear)

    def _request(self, command: Command, questions: Sequence[Question] = QUESTIONS) -> None:
        def ask(session: Session) -> None:
            view = session.view
            try:
                steps = command.steps(view.project, view.plan, view.states)
            except FlowmillError:
                # What it lacks may come from the run that it will wait for.
                if not session.is_running:
                    raise
                steps = []
            if steps or session.is_running:
                asked: tuple[Question, ...] = (
                    self._ask_for_trust,
                    partial(confirm_changed_sources, self._workspace),
                    *questions,
                    partial(fill_in_secrets, session),
                )
                ask_in_turn(self._window, Request(command, view, steps), asked, self._submit)
            else:
                self._workspace.notice.emit("info", "No node is left to execute.")

        self._workspace.attempt(ask)

    def _submit(self, command: Command) -> None:
        waits = self._workspace.session.is_running
        if self._workspace.attempt(lambda session: session.submit(command)) and waits:
            self._workspace.notice.emit("info", "Queued until the current run has finished")

    def _on_started(self, run: Run) -> None:
        if run.command.cause != "trigger":
            self._workspace.notice_withdrawn.emit("Execution finished")
            self._workspace.notice.emit("info", "Execution started")

    def _on_finished(self, run: Run) -> None:
        self._workspace.notice_withdrawn.emit("Execution started")
        self._report(run)
        if run.command.cause != "trigger":
            self._finished.append(run)
        session = self._workspace.session
        # Both of these edit the project, which would stop the nodes of a queued run.
        if not session.is_running:
            while self._finished:
                finished = self._finished.pop(0)
                for node_id in filter(session.project.has_node, finished.executed):
                    session.save_pinned(node_id)
                self._offer_to_replace_files(finished)

    def _report(self, run: Run) -> None:
        project, notice = self._workspace.session.project, self._workspace.notice
        faults = [
            id
            for id, state in run.outcomes.items()
            if state in ("failed", "unconfigured") and project.has_node(id)
        ]
        if run.error and run.command.cause == "trigger":
            notice.emit("error", str(run.error))
        elif run.error:
            dialogs.tell(self._window, "Execution refused", str(run.error))
        elif len(faults) > 1:
            notice.emit("error", f"{counted(len(faults), 'node')} could not be executed.")
        elif faults:
            errors = (without_place(m.text) for m in run.messages[faults[0]] if m.level != "info")
            title = title_of(project, faults[0])
            notice.emit("error", f'"{title}" could not be executed. {next(errors, "")}'.strip())
        elif run.stopped:
            notice.emit("info", "Execution stopped")
        elif run.command.cause != "trigger":
            notice.emit("info", "Execution finished")

    def _offer_to_replace_files(self, run: Run) -> None:
        session = self._workspace.session
        refusals = {
            id: message
            for id, messages in run.messages.items()
            for message in messages
            if _is_about_an_existing_file(message)
            and session.project.has_node(id)
            and session.status(id).state == "failed"
        }
        if not refusals:
            return

        def allow(session: Session) -> None:
            for id, message in refusals.items():
                assert message.fix
                session.configure(id, {**session.project.node(id).settings, **message.fix.settings})

        def replace_files() -> None:
            if self._workspace.attempt(allow):
                command = replace(run.command, kind="execute", nodes=tuple(refusals), path="")
                if run.command.kind in ("to_here", "re_execute"):
                    # Finishing these must not reach the nodes after the chosen ones.
                    left = (id for id in run.command.nodes if not session.status(id).has_result)
                    command = replace(run.command, nodes=tuple(left))
                self._request(command, [q for q in QUESTIONS if q is not confirm_effects])

        reasons = [message.text for message in refusals.values()][:_MOST_FILES_NAMED]
        text = "\n\n".join([*reasons, "If you replace it now, later runs will replace it too."])
        answer = "Replace the file" if len(refusals) == 1 else f"Replace {len(refusals)} files"
        box = dialogs.ask(self._window, "The file exists", text, {answer: replace_files}, "Keep it")
        box.escapeButton().setFocus()


def _is_about_an_existing_file(message: Message) -> bool:
    return message.level == "error" and bool(message.fix and "if_exists" in message.fix.settings)
