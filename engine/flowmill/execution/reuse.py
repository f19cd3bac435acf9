"""Executes a step with no more work than has changed since its last result.

There are three ways, and each gives exactly what a fresh execution would: the whole result again,
the earlier rows with new ones below them, or a source's unchanged pieces beside its new ones.
"""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from flowmill._util.file_state import Watched
from flowmill._util.messages import counted
from flowmill._util.task import Task
from flowmill.execution.appending import can_append
from flowmill.execution.component_step import run_component
from flowmill.execution.job import Job, JobEnvironment
from flowmill.execution.pieces import Pieces, hash_files, read_here
from flowmill.execution.recipe import recipe_of, steps_within
from flowmill.planning.node_state import StepState
from flowmill.planning.plan import Ref
from flowmill.planning.run_values import with_secrets_hidden
from flowmill.store.provenance import Contents, Provenance, digest_of
from flowmill.store.result import USABLE, Output, Result, StoredArtifact
from flowmill.store.store import Store
from flowmill.store.stored_table import StoredTable


class ReusingStep:
    """One execution of a step. It builds on an earlier result only until `close`."""

    def __init__(
        self, node: StepState, inputs: Mapping[Ref, Output], env: JobEnvironment, store: Store
    ) -> None:
        self._node, self._inputs, self._env, self._store = node, inputs, env, store
        self._pieces = Pieces(partial(read_here, env.keeper))
        self._hold = ExitStack()

    def close(self) -> None:
        self._hold.close()

    def run(self, *, afresh: bool) -> Result:
        started, clock = time.time(), time.perf_counter()
        recipe = recipe_of(self._node, self._env.folder)
        contents = (
            [contents_of(self._inputs[ref]) for ref in self._node.step.refs] if recipe else []
        )
        earlier = self._store.last_made_by(self._node.step.id, recipe) if recipe else None
        result = (earlier and not afresh and self._build_on(earlier, contents)) or self._execute()
        provenance = Provenance()
        if recipe and result.state in USABLE:
            provenance = replace(
                result.provenance, recipe=recipe, inputs=contents, notes=self._notes()
            )
        seconds = time.perf_counter() - clock
        return replace(result, provenance=provenance, started=started, seconds=seconds)

    def _execute(self) -> Result:
        node, stored = self._node, self._inputs.__getitem__
        if node.step.inner:
            return run_component(node, stored, self._env)
        result = Job([node], stored, self._env, pieces=self._pieces).run().results[node.step.id]
        return replace(result, reused=self._pieces.summary()) if result.state in USABLE else result

    def _build_on(self, earlier: Result, contents: Sequence[Contents]) -> Result | None:
        """Give a result that needs less than a whole execution, if there is one."""
        self._hold.enter_context(self._env.room.holding(earlier.id))
        before = earlier.provenance
        if before.is_reusable and before.notes == self._notes():
            if before.inputs == contents:
                watched = self._unchanged_files(earlier.watched)
                if watched is not None and self._is_whole(earlier):
                    return self._again(earlier, watched)
            elif before.inputs[1:] == contents[1:] and (result := self._appended(earlier)):
                return result
        if before.pieces:
            damaged = self._env.reader.damaged(before.blocks)
            whole = {k: piece for k, piece in before.pieces.items() if not piece.blocks & damaged}
            self._pieces.earlier = whole
        else:
            self.close()
        return None

    def _again(self, earlier: Result, watched: Sequence[Watched]) -> Result:
        files = sum(not file.pattern for file in watched)
        reused = f"{files:,} of {files:,} files" if files > 1 else "file" if files else "inputs"
        result = replace(
            earlier,
            watched=watched,
            variables_seen=self._node.configured.known_variables,
            reused=f"{reused if self._inputs or files else 'settings'} unchanged",
        )
        return with_secrets_hidden(result, self._node)

    def _appended(self, earlier: Result) -> Result | None:
        node, before = self._node, earlier.provenance
        table = self._inputs[node.step.refs[0]]
        if not (
            isinstance(table, StoredTable)
            and can_append(node, earlier)
            and before.inputs[0].is_start_of(table)
            and self._is_whole(earlier)
        ):
            return None
        job = Job([node], self._inputs.__getitem__, self._env, appending_to=earlier)
        result = job.run().results[node.step.id]
        rows = f"{before.inputs[0].rows:,} of {counted(table.rows, 'input row')}"
        # A whole execution words the failure, if it is one.
        return replace(result, reused=f"{rows} unchanged") if result.state in USABLE else None

    def _unchanged_files(self, watched: Sequence[Watched]) -> list[Watched] | None:
        """Give the files with their present stamps, if all still hold the bytes that were read."""
        pairs = [(then, Watched.now(then.path, then.pattern)) for then in watched]
        if not all(then.digest and now.may_equal(then) for then, now in pairs):
            return None
        files = list(dict.fromkeys(then.path for then in watched if not then.pattern))
        digests = self._pieces.digests
        digests |= hash_files(files, Task(stop=self._env.stop).check_stop)
        if all(
            then.pattern or (digests[then.path] == then.digest and not now.was_touched())
            for then, now in pairs
        ):
            return [replace(now, digest=then.digest) for then, now in pairs]
        return None

    def _is_whole(self, result: Result) -> bool:
        """Verify a result's files, but for those that an input has just vouched for."""
        inputs = (output.blocks for output in self._inputs.values() if output)
        return not self._env.reader.damaged(result.blocks.difference(*inputs))

    def _notes(self) -> str:
        ids, env = (state.step.id for state in steps_within(self._node)), self._env
        notes = [env.notes[id] if id in env.notes else env.record.notes(id) for id in ids]
        return digest_of(json.dumps(notes, sort_keys=True, default=str))


def contents_of(output: Output) -> Contents:
    if isinstance(output, StoredArtifact):
        info = json.dumps(output.info, sort_keys=True, default=str)
        return Contents(digest_of(output.block.digest, info))
    return Contents.of(output) if output else Contents("")
