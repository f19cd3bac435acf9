"""`flowmill run` executes a project without a window."""

import os
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from flowmill import FlowmillError, Message, counted
from flowmill.execution.executor import Event
from flowmill.execution.freshness import SourceChanged, changed_text, out_of_date
from flowmill.execution.run import Run
from flowmill.planning.commands import Command, Kind
from flowmill.session import Session
from flowmill_app.cli.arguments import WrongCall
from flowmill_app.cli.open_project import open_project
from flowmill_app.cli.printing import messages_json, print_json, print_messages, printable
from flowmill_app.cli.signals import on_interrupt

_MARKS = {"done": "✓", "warning": "!", "failed": "✗", "ready": "■"}


def main(options: Namespace) -> int:
    try:
        with open_project(options) as session:
            command = replace(_command(options), allow_stale=options.allow_stale)
            run = _execute(session, command, show_progress=not options.json)
            print_messages(_about_changed_files(session, run))
    except FlowmillError as error:
        if options.json:
            print_json({"ok": False, "executed": [], "error": str(error)})
        raise
    for node, messages in run.messages.items():
        print_messages((m for m in messages if not options.json or m.level == "error"), node)
    if options.json:
        nodes = {
            node: {"state": state, "messages": messages_json(run.messages[node])}
            for node, state in run.outcomes.items()
        }
        outcome = {"ok": run.ok, "executed": run.executed, "iteration": run.number, "nodes": nodes}
        print_json({**outcome, "reused": run.reused})
    else:
        ending = {"done": "done", "warning": "done, with warnings"}.get(run.state, run.state)
        print(f"Iteration {run.number}: {ending}. {counted(len(run.executed), 'node')} executed.")
    return 0 if run.ok else 1


def _about_changed_files(session: Session, run: Run) -> list[Message]:
    messages = []
    if run.changed_files and not run.command.allow_stale:
        messages.append(Message("info", f"{changed_text(run.changed_files)} Read again."))
    if run.command.kind != "all":
        outdated = session.outdated()
        concerned = outdated if run.command.kind == "continue" else run.outcomes
        if files := {name: None for id in concerned for name in outdated.get(id, ())}:
            messages.append(out_of_date(list(files)))
    return messages


def _command(options: Namespace) -> Command:
    named: dict[Kind, str | None] = {
        "to_here": options.to,
        "from_here": options.start,
        "re_execute": options.node,
    }
    for kind, node in named.items():
        if node is not None:
            if options.path:
                raise WrongCall("--path cannot be combined with --to, --from or --node.")
            return Command(kind, (node,), cause="command line")
    kind = "continue" if options.resume else "all"
    return Command(kind, path=options.path, cause="command line", stream=options.stream)


def _execute(session: Session, command: Command, show_progress: bool) -> Run:
    def report(event: Event) -> None:
        if (task := event.task) and task.finished:
            rows = f"  {counted(task.rows, 'row')}" if task.rows is not None else ""
            mark = _MARKS.get(task.state, "·")
            reused = f"  ({task.reused})" if task.reused else ""
            line = f"{mark} {printable(task.node)}{rows}  {task.seconds:.2f} s{reused}"
            try:
                print(line, flush=True)
            except BrokenPipeError:
                # Its reader, such as `head`, has seen enough. The run goes on in silence.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    if show_progress:
        session.listen(report)
    on_interrupt(session.stop)
    run = session.submit(command)
    # A quick run is not kept waiting for the progress bars' library.
    is_long = show_progress and sys.stdout.isatty() and not run.finished.wait(0.3)
    with _progress_bars(session) if is_long else nullcontext():
        # Windows delivers a signal only between waits.
        while not run.finished.wait(0.2):
            pass
    if isinstance(run.error, SourceChanged):
        raise FlowmillError(f"{run.error} To go on with the rows as read, use --allow-stale.")
    return run.wait()


def _progress_bars(session: Session) -> AbstractContextManager[object]:
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def bars() -> Table:
        grid = Table.grid(padding=(0, 2))
        for task in session.tasks.values():
            total = None if task.progress is None else 1
            bar = ProgressBar(total, task.progress or 0, width=30)
            detail = f"{task.seconds:.0f} s" + (f", round {task.round:,}" if task.round else "")
            grid.add_row(Text(printable(task.node)), bar, detail)
        return grid

    return Live(get_renderable=bars, transient=True, refresh_per_second=8)
