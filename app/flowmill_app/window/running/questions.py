"""What the user is asked before a run. Each question may change the command, or drop it."""

from collections.abc import Callable, Sequence
from concurrent import futures
from dataclasses import dataclass, replace

from PySide6.QtWidgets import QCheckBox, QWidget

from flowmill.execution import freshness
from flowmill.planning.commands import TITLES, Command
from flowmill.planning.node_state import StepState
from flowmill.planning.run_values import questions_in, withheld_secrets
from flowmill.planning.view import View
from flowmill.session import Session
from flowmill_app.window import dialogs
from flowmill_app.window.background import Background
from flowmill_app.window.files import storage_tasks
from flowmill_app.window.preferences import remember, window_preferences
from flowmill_app.window.running.input_form import InputFormDialog, SecretsDialog
from flowmill_app.window.workspace import Workspace

_TITLE, _AS_READ = "A source has changed", "Use the old rows"
_MOST_EFFECTS_NAMED = 12


@dataclass(frozen=True)
class Request:
    """A command on its way through the questions before a run."""

    command: Command
    view: View
    # The steps that the command would run.
    steps: Sequence[str]
    # The steps that the user has just allowed to send, so that no second question names them.
    agreed_sends: frozenset[str] = frozenset()


# Calls its last argument, at once or after a dialog, unless the user declines.
Question = Callable[[QWidget, Request, Callable[[Request], None]], None]


def confirm_effects(parent: QWidget, request: Request, go_on: Callable[[Request], None]) -> None:
    """Ask before a run writes or sends something that the user did not point at."""
    view, command = request.view, request.command
    effects = _unchosen_effects(request)
    if not (effects and window_preferences().ask_before_effects):
        go_on(request)
        return

    never_again = QCheckBox("Don't ask again")

    def agreed() -> None:
        if never_again.isChecked():
            remember(ask_before_effects=False)
        go_on(request)

    answers: dict[str, Callable[[], object]] = {TITLES[command.kind]: agreed}
    if command.kind == "execute":
        to_here = replace(command, kind="to_here")
        shorter = Request(to_here, view, to_here.steps(view.project, view.plan, view.states))
        if not _unchosen_effects(shorter):
            answers[TITLES["to_here"]] = lambda: go_on(shorter)
    lines = [_effect_line(view, node) for node in effects[:_MOST_EFFECTS_NAMED]]
    if len(effects) > len(lines):
        lines.append(f"and {len(effects) - len(lines):,} more")
    opening = (
        "This run also writes or sends:" if command.nodes else "This run writes or sends again:"
    )
    text = "\n".join([opening, "", *lines])
    dialogs.ask(parent, "Write or send?", text, answers, option=never_again)


def _unchosen_effects(request: Request) -> list[StepState]:
    """List the nodes that would write or send besides the chosen ones.

    A command for the whole project chooses every node, so there only repeating one counts.
    """
    view, command = request.view, request.command
    if view.project.settings.disable_outputs:
        return []
    chosen = command.chosen_steps(view.plan)
    # The steps of a queued command are not known yet.
    steps = set(request.steps or view.plan.downstream(chosen)) - chosen
    if not command.nodes:
        steps = {id for id in steps if view.states[id].is_usable}
    return [
        node
        for id, node in view.everything.items()
        if not node.step.inner
        and node.writes_or_sends
        and node.step.needed
        and id not in request.agreed_sends
        and node.state not in ("disabled", "unconfigured")
        and any(outer.id in steps for outer in view.plan.steps_of(id))
    ]


def _effect_line(view: View, node: StepState) -> str:
    summary = view.status(node.step.id).summary
    return f"• {node.step.title}" + (f": {summary}" if summary else "")


def fill_in_forms(parent: QWidget, request: Request, go_on: Callable[[Request], None]) -> None:
    view, steps = request.view, set(request.steps)
    asking = [
        resolved
        for id, resolved in view.everything.items()
        if resolved.configured.settings
        and resolved.step.node_type.questions(resolved.configured.settings)
        and not resolved.step.disabled
        and id not in request.command.given
        and any(outer.id in steps for outer in view.plan.steps_of(id))
    ]
    if not asking:
        go_on(request)
        return
    dialog = InputFormDialog(parent, asking)

    def answered() -> None:
        answers = {**request.command.given, **dialog.answers}
        go_on(replace(request, command=replace(request.command, given=answers, cause="form")))

    dialog.accepted.connect(answered)
    dialog.open()


def fill_in_secrets(
    session: Session, parent: QWidget, request: Request, go_on: Callable[[Request], None]
) -> None:
    view = request.view
    typed = {*view.project.variables, *(question.name for _, question in questions_in(view))}
    names = [name for name in withheld_secrets(view, set(request.steps)) if name in typed]
    if not names:
        go_on(request)
        return
    dialog = SecretsDialog(parent, session, names)
    dialog.accepted.connect(lambda: go_on(request))
    dialog.open()


QUESTIONS: tuple[Question, ...] = (confirm_effects, fill_in_forms)


def ask_in_turn(
    parent: QWidget,
    request: Request,
    questions: Sequence[Question],
    start: Callable[[Command], None],
) -> None:
    if questions:
        questions[0](parent, request, lambda new: ask_in_turn(parent, new, questions[1:], start))
    else:
        start(request.command)


def confirm_changed_sources(
    workspace: Workspace, parent: QWidget, request: Request, go_on: Callable[[Request], None]
) -> None:
    """Compare the files on another thread, and ask only if one differs."""
    session, asked = workspace.session, (request.view, request.command, request.steps)
    pool = futures.ThreadPoolExecutor(1, "sources")
    work = pool.submit(freshness.changes_behind_effects, *asked, freshness.comparing_bytes())
    pool.shutdown(wait=False)
    if futures.wait([work], storage_tasks.PATIENCE_SECONDS).done:
        _ask_about_changes(parent, request, work.result(), go_on)
        return

    def compared(changes: freshness.Changes) -> None:
        waiting.deleteLater()
        if session is workspace.session:
            _ask_about_changes(parent, request, changes, go_on)

    workspace.notice.emit("info", "Checking whether the source files have changed…")
    waiting = Background(workspace)
    waiting.start(lambda _: work.result(), compared)


def _ask_about_changes(
    parent: QWidget, request: Request, changes: freshness.Changes, go_on: Callable[[Request], None]
) -> None:
    if not changes:
        go_on(request)
        return
    as_read = replace(request, command=replace(request.command, allow_stale=True))
    answers: dict[str, Callable[[], object]] = {_AS_READ: lambda: go_on(as_read)}
    try:
        steps = freshness.with_rereading(request.view, request.command, request.steps, changes)
    except freshness.SourceChanged as refusal:
        dialogs.ask(parent, _TITLE, str(refusal), answers, is_risky=True)
        return
    changed = freshness.changed_text(freshness.file_names(changes))
    text = f"{changed} Read again, so that the new rows go out?"
    again = {"Read again": lambda: go_on(replace(request, steps=steps))}
    dialogs.ask(parent, _TITLE, text, again | answers)
