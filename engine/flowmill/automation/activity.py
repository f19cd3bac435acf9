"""Lets one user's Flowmill processes see what each other is running."""

import contextlib
import json
import os
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from flowmill._util.preferences import user_data_folder
from flowmill.automation.triggers import Triggers
from flowmill.execution.executor import Executor

_INTERVAL_SECONDS = 0.5
# A report this old is from a process that has died.
_STALE_SECONDS = 5


@dataclass(frozen=True)
class Activity:
    """A running node; or, without a node, a project whose triggers are waiting."""

    process: int
    project: str
    node: str = ""
    title: str = ""
    progress: float | None = None
    started: float | None = None


def all_activity() -> list[Activity]:
    activities: list[Activity] = []
    for file in sorted((user_data_folder() / "tasks").glob("*.json")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            if time.time() - file.stat().st_mtime > _STALE_SECONDS:
                file.unlink()
            else:
                activities += [Activity(**entry) for entry in json.loads(file.read_bytes())]
    return activities


class ActivityReport:
    """Keeps a small file up to date while a session is busy. A quick run writes none."""

    def __init__(
        self, executor: Executor, triggers: Triggers, path: Callable[[], Path | None]
    ) -> None:
        self._executor, self._triggers, self._path = executor, triggers, path
        self._file = user_data_folder() / "tasks" / f"{uuid.uuid4().hex}.json"
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        with self._lock:
            if self._thread is None and self._is_busy():
                self._thread = threading.Thread(target=self._report, name="activity", daemon=True)
                self._thread.start()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            thread = self._thread
        if thread:
            thread.join()

    def _is_busy(self) -> bool:
        return not self._closed.is_set() and (self._executor.is_running or self._triggers.armed)

    def _report(self) -> None:
        while True:
            self._closed.wait(_INTERVAL_SECONDS)
            # A home folder that cannot be written to must not disturb the run.
            with self._lock, contextlib.suppress(OSError):
                if self._is_busy():
                    self._write()
                else:
                    self._thread = None
                    self._file.unlink(missing_ok=True)
            if self._thread is not threading.current_thread():
                return

    def _write(self) -> None:
        process, project = os.getpid(), str(self._path() or "Untitled")
        entries = [
            Activity(process, project, task.node, task.title, task.progress, task.started)
            for task in self._executor.tasks.values()
        ] or [Activity(process, project)] * self._triggers.armed
        self._file.parent.mkdir(parents=True, exist_ok=True)
        draft = self._file.with_suffix(".draft")
        draft.write_text(json.dumps([asdict(entry) for entry in entries]), encoding="utf-8")
        draft.replace(self._file)
