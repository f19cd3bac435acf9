"""Records iterations: every run, with the flowchart as it then was and what each node gave."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from flowmill._util.messages import FlowmillError
from flowmill.store.store import Store
from flowmill.values.variables import as_json

Cause = Literal["manual", "form", "trigger", "command line"]
RunState = Literal["running", "done", "warning", "failed", "stopped", "interrupted"]


@dataclass(frozen=True)
class Iteration:
    """One run in the history."""

    serial: int
    # Empty for the present history; else the name that it was archived under.
    archive: str
    # Counted from 1 within its archive.
    number: int
    cause: Cause
    label: str
    state: RunState
    started: float
    finished: float | None
    variables: Mapping[str, Any]


class History:
    """The iterations and archives in a data folder's database."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def iterations(self, archive: str = "", limit: int = -1) -> list[Iteration]:
        """List the iterations of an archive, or of the present history, newest first."""
        query = (
            "SELECT serial, archive, number, cause, label,"
            " CASE WHEN state = 'running' AND serial <= ? THEN 'interrupted' ELSE state END,"
            " started, finished, json(variables)"
            " FROM iterations WHERE archive = ? ORDER BY number DESC LIMIT ?"
        )
        rows = self._database.read(query, 0, archive, limit)
        running = [row[0] for row in rows if row[5] == "running"]
        if running and not (self._store.is_written_by_another() or self._store.is_writing):
            # They are read again, since their writer may have finished in the meantime.
            rows = self._database.read(query, max(running), archive, limit)
        return [Iteration(*(*row[:-1], json.loads(row[-1]))) for row in rows]

    def archives(self) -> list[str]:
        rows = self._database.read(
            "SELECT archive FROM iterations WHERE archive <> ''"
            " GROUP BY archive ORDER BY max(serial) DESC"
        )
        return [name for (name,) in rows]

    def flowchart(self, iteration: Iteration) -> str:
        project = self._database.value(
            "SELECT project FROM iterations JOIN flowcharts ON digest = flowchart WHERE serial = ?",
            iteration.serial,
        )
        if project is None:
            raise FlowmillError(f"Iteration {iteration.number} is no longer in the history.")
        return str(project)

    def results(self, iteration: Iteration) -> dict[str, str]:
        """Give the id of the result that each node had when the run ended, or has so far."""
        query = "SELECT json(nodes) FROM iterations WHERE serial = ?"
        nodes = json.loads(self._database.value(query, iteration.serial) or "{}")
        return {**nodes, **self.executed(iteration)}

    def executed(self, iteration: Iteration) -> dict[str, str]:
        query = "SELECT node, id FROM results WHERE iteration = ? ORDER BY serial"
        return dict(self._database.read(query, iteration.serial))

    def last_completed(self, node: str) -> int:
        """Give the serial of the latest iteration that ran a node and was not cut short, or 0."""
        query = (
            "SELECT iteration FROM results JOIN iterations ON iterations.serial = iteration"
            " WHERE node = ? AND iterations.state IN ('done', 'warning', 'failed')"
            " ORDER BY iteration DESC LIMIT 1"
        )
        return int(self._database.value(query, node) or 0)

    def has_succeeded(self, node: str) -> bool:
        """Tell whether any kept iteration ran a node to its end, with any settings."""
        query = "SELECT 1 FROM results WHERE node = ? AND state IN ('done', 'warning') LIMIT 1"
        return bool(self._database.read(query, node))

    # Writing, under the lock.

    def begin(
        self,
        cause: Cause,
        label: str,
        flowchart: str,
        variables: Mapping[str, Any],
        reused: Mapping[str, str],
    ) -> tuple[int, int]:
        """Record the start of an iteration, and give its serial and number."""
        digest = hashlib.sha256(flowchart.encode()).hexdigest()
        values = json.dumps(as_json(variables)), digest, json.dumps(reused)
        with self._database.writing() as db:
            db.execute("INSERT OR IGNORE INTO flowcharts VALUES (?, ?)", (digest, flowchart))
            [(serial, number)] = db.execute(
                "INSERT INTO iterations (number, cause, label, state, started, variables,"
                " flowchart, nodes) VALUES ((SELECT coalesce(max(number), 0) + 1 FROM iterations"
                " WHERE archive = ''), ?, ?, 'running', ?, ?, ?, ?) RETURNING serial, number",
                (cause, label, time.time(), *values),
            ).fetchall()
        return serial, number

    def end(self, serial: int, state: RunState, results: Mapping[str, str]) -> None:
        with self._database.writing() as db:
            db.execute(
                "UPDATE iterations SET state = ?, finished = ?, nodes = ? WHERE serial = ?",
                (state, time.time(), json.dumps(results), serial),
            )

    def archive(self, name: str) -> None:
        """Set the present iterations aside with their outputs, and reset every node."""
        if not name.strip() or name in self.archives():
            raise FlowmillError(f'An archive cannot be named "{name}". Choose another name.')
        with self._database.writing() as db:
            db.execute("UPDATE iterations SET archive = ? WHERE archive = ''", (name,))
            db.execute("DELETE FROM latest")
        self._mark_archived()

    def clear(self, archive: str = "") -> None:
        """Delete an archive, or else the present iterations, which resets every node."""
        with self._database.writing() as db:
            db.execute("DELETE FROM iterations WHERE archive = ?", (archive,))
            db.execute(
                "DELETE FROM flowcharts WHERE digest NOT IN (SELECT flowchart FROM iterations)"
            )
            if not archive:
                db.execute("DELETE FROM latest")
        self._mark_archived()

    def _mark_archived(self) -> None:
        with self._database.writing() as db:
            db.execute(
                "UPDATE results SET archived ="
                " iteration IN (SELECT serial FROM iterations WHERE archive <> '') OR id IN"
                " (SELECT value FROM iterations, json_each(nodes) WHERE archive <> '')"
            )
        self._store.forget_cached()
