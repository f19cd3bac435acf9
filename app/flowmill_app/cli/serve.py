from __future__ import annotations

import logging
import signal
import sys
import threading
from argparse import Namespace

from flowmill.execution.executor import Event
from flowmill_app.cli.opening import open_project
from flowmill_app.cli.printing import printable

_log = logging.getLogger("flowmill.serve")


def main(options: Namespace) -> int:
    logging.basicConfig(stream=sys.stdout, format="%(asctime)s %(levelname)s %(message)s")
    _log.setLevel(logging.INFO)
    ending = threading.Event()
    with open_project(options)[0] as session:

        def on_signal(*_: object) -> None:
            if ending.is_set():
                session.stop()
            ending.set()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
        session.listen(_log_iteration)
        session.triggers.arm()
        _log.info("Serving %s: %s.", session.path, ", ".join(session.triggers.nodes()))
        # Windows delivers a signal only between waits.
        while not ending.wait(0.5):
            pass
        if session.is_running:
            _log.info("Finishing the running iteration. A second signal stops it.")
        session.triggers.disarm()
        session.triggers.wait()
    _log.info("Stopped.")
    return 0


def _log_iteration(event: Event) -> None:
    if event.kind != "run_finished" or not (run := event.run):
        return
    given = [str(value) for values in run.command.given.values() for value in values.values()]
    about = printable(", ".join([run.command.path, *given]))
    _log.log(
        logging.INFO if run.ok else logging.ERROR,
        "Iteration %s (%s): %s.",
        run.number,
        about,
        run.state,
    )
    for node, messages in run.messages.items():
        for message in messages:
            if message.level != "info":
                level = logging.ERROR if message.level == "error" else logging.WARNING
                _log.log(level, "  %s", printable(f"{node}: {message.text}"))
