"""Works out columns and previews before execution.

They come from kept results where there are any, and else from the sources. Small tables are taken
whole, and large ones by their first rows. Only `build` is called, so nothing is written, sent or
run.
"""

from __future__ import annotations

import json
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from propcache import cached_property

from flowmill._util.file_state import Watched
from flowmill._util.lazy_imports import pl
from flowmill._util.messages import Fix, Message
from flowmill._util.task import StartOver
from flowmill.execution.node_call import as_node_error, call_node, missing_columns
from flowmill.inspection.diagnosis import as_doubt, is_about_a_value, is_doubt
from flowmill.inspection.formula_faults import formula_faults
from flowmill.planning.configuration import error_message
from flowmill.planning.node_state import StepState
from flowmill.planning.plan import Ref
from flowmill.planning.view import View
from flowmill.project.component_settings import ROUND, ComponentSettings
from flowmill.project.model import INPUTS, join_id, split_id
from flowmill.project.node_types import type_of_node
from flowmill.sdk.context import Context
from flowmill.sdk.node import Effect
from flowmill.sdk.settings_schema import PATH_EDITORS
from flowmill.store.result import StoredArtifact
from flowmill.store.stored_table import StoredTable
from flowmill.table.context import ColumnsUnknown
from flowmill.table.empty_columns import MAY_BE_EMPTY
from flowmill.table.names import with_column_names, with_field_names
from flowmill.table.table import Table
from flowmill.values.artifact import Artifact
from flowmill.values.variables import Variable

# A table within these limits is previewed whole, if its files are small too.
_WHOLE_ROWS, _WHOLE_CELLS, _WHOLE_BYTES = 50_000, 2_500_000, 16_000_000
# Of a larger table a preview takes this many rows. A node's further inputs are mostly looked up
# in, so more of them is read.
_SAMPLE_ROWS, _LOOKUP_ROWS = 10_000, 250_000
# For columns only, and for previews.
_CACHE_SIZES = {True: 4000, False: 24}

Columns = Mapping[str, "pl.DataType"]


@dataclass(frozen=True)
class Inspection:
    """What a node would do. An output is None where that cannot be known before it runs."""

    # Frames without rows, unless this is a preview.
    outputs: Mapping[str, pl.DataFrame | Artifact | None] = field(default_factory=dict)
    # Errors carry the setting that they are about.
    messages: Sequence[Message] = ()
    inputs: Mapping[str, Columns | None] = field(default_factory=dict)
    detected: Mapping[str, Any] = field(default_factory=dict)
    offers: Sequence[Fix] = ()
    watched: Sequence[Watched] = ()
    # Inside a component that repeats, with the values of its first round.
    variables: Mapping[str, Variable] = field(default_factory=dict)
    # How else it differs from a run, here or earlier, than by having only the first rows.
    caveats: Sequence[str] = ()
    # False for a preview that no limit has cut short, here or earlier.
    is_sample: bool = True
    # By output, the display formats of its columns.
    formats: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # For outputs whose columns depend on values, the columns that a sample gives.
    likely: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    @property
    def errors(self) -> list[Message]:
        return [message for message in self.messages if message.level == "error"]

    @property
    def faults(self) -> list[Message]:
        """Its errors, and the warnings of those that only a sample suggests."""
        return [m for m in self.messages if m.level == "error" or is_doubt(m)]

    @property
    def is_whole(self) -> bool:
        """Whether a preview has all the rows that a run would give."""
        return not (self.is_sample or self.caveats)


class Inspector:
    """A cache of inspections. It may read files, so call it off the interface thread."""

    def __init__(self) -> None:
        # While True, no file outside the project's folder is looked at.
        self.confined = False
        self._caches = {mode: OrderedDict[str, Inspection]() for mode in _CACHE_SIZES}
        self._lock = threading.Lock()
        # The files that `problems` last looked into.
        self._watched: list[Watched] = []

    def columns(self, view: View, node_id: str) -> Inspection:
        """Work out a node's input and output columns, and what is wrong with its settings."""
        return _Pass(self, view, columns_only=True).inspect(node_id)

    def check(self, view: View, node_id: str) -> Inspection:
        """Do as `columns` does, and also judge settings that wait for unknown columns."""
        return _Pass(self, view, columns_only=True).check(node_id)

    def checked_preview(self, view: View, node_id: str, stop: threading.Event) -> Inspection:
        """Make a preview. If it has no output, it names the same faults as `check`."""
        preview = self.preview(view, node_id, stop)
        if all(output is None for output in preview.outputs.values()):
            faults = _Pass(self, view, columns_only=True, stop=stop).check(node_id).faults
            return replace(preview, messages=faults or preview.messages)
        return preview

    def preview(self, view: View, node_id: str, stop: threading.Event | None = None) -> Inspection:
        """Work out a node's outputs for its inputs, or for the first rows of large ones."""
        return _Pass(self, view, columns_only=False, stop=stop).inspect(node_id)

    def likely_columns(self, view: View, node_id: str) -> dict[str, Columns]:
        """Find the columns that a sample shows at those inputs whose columns are not certain."""
        likely: dict[str, Columns] = {}
        for port, certain in self.columns(view, node_id).inputs.items():
            for ref in view.input_refs(node_id, port) if certain is None else ():
                origin = view.origin(ref)
                rows = origin and self.preview(view, origin.node).outputs.get(origin.port)
                if isinstance(rows, pl.DataFrame):
                    likely[port] = {**likely.get(port, {}), **rows.schema}
        return likely

    def problems(self, view: View) -> dict[str, list[Message]]:
        """Find the faults that nodes yet to run would meet, as far as columns tell."""
        columns = _Pass(self, view, columns_only=True)
        problems: dict[str, list[Message]] = {}
        for id, state in view.everything.items():
            faults = columns.check(id).faults if state.state in ("ready", "blocked") else []
            if state.state == "blocked":
                # What it lacks besides a wrong value may come of the node that it waits for.
                faults = [m for m in faults if is_about_a_value(m, state.step.spec.settings)]
            # They are also those of the components around it.
            while faults and id:
                problems.setdefault(id, []).extend(faults)
                id = split_id(id)[0] if state.step.needed else ""
        self._watched = columns.watched
        return problems

    def notices_changed_file(self) -> bool:
        """Tell, once, that a file has changed which a node yet to run would read."""
        has_changed = any(watched.has_changed() for watched in self._watched)
        if has_changed:
            self._watched = []
        return has_changed

    def recall(self, columns_only: bool, key: str) -> Inspection | None:
        with self._lock:
            inspection = self._caches[columns_only].get(key)
        return (
            None
            if inspection is None or any(w.has_changed() for w in inspection.watched)
            else inspection
        )

    def remember(self, columns_only: bool, key: str, inspection: Inspection) -> None:
        with self._lock:
            cache = self._caches[columns_only]
            cache[key] = inspection
            cache.move_to_end(key)
            if len(cache) > _CACHE_SIZES[columns_only]:
                cache.popitem(last=False)


class _Pass:
    """One inspection of a view, which visits each unexecuted node once."""

    def __init__(
        self,
        inspector: Inspector,
        view: View,
        columns_only: bool,
        stop: threading.Event | None = None,
        trusts_samples: bool = False,
    ) -> None:
        self._inspector, self._view, self._columns_only = inspector, view, columns_only
        self._trusts_samples = trusts_samples
        self._stop = stop or threading.Event()
        self._done: dict[str, Inspection] = {}
        self._keys: dict[str, str] = {}
        self._insides: dict[str, Mapping[str, StepState]] = {}

    @property
    def watched(self) -> list[Watched]:
        return [watched for inspection in self._done.values() for watched in inspection.watched]

    @cached_property
    def _previews(self) -> _Pass:
        """The pass that looks at rows, for what columns alone cannot tell."""
        return _Pass(self._inspector, self._view, columns_only=False, stop=self._stop)

    @cached_property
    def _guesses(self) -> _Pass:
        """The pass that takes the likely columns for the real ones."""
        return _Pass(self._inspector, self._view, True, self._stop, trusts_samples=True)

    def check(self, node_id: str) -> Inspection:
        """Inspect a step, and add what is wrong with it though it cannot be built yet."""
        inspection, state = self.inspect(node_id), self._step(node_id)
        is_built = any(output is not None for output in inspection.outputs.values())
        if state is None or is_built or inspection.errors:
            return inspection
        faults = [error_message(state.step, e) for e in formula_faults(state, inspection.inputs)]
        if not faults and None in inspection.inputs.values():
            settings = state.step.spec.settings
            faults = [as_doubt(m, settings) for m in self._guesses.inspect(node_id).errors]
        return replace(inspection, messages=[*faults, *inspection.messages])

    def inspect(self, node_id: str) -> Inspection:
        # An explicit stack, since a chain may be longer than Python's recursion allows.
        waiting = [] if node_id in self._done else [node_id]
        while waiting:
            lacking = [id for id in self._unexecuted_before(waiting[-1]) if id not in self._done]
            if lacking:
                waiting += lacking
            elif (id := waiting.pop()) not in self._done:
                self._done[id] = self._inspect_one(id)
        return self._done[node_id]

    def _step(self, node_id: str) -> StepState | None:
        """Return a step's state; inside a component that repeats, that of the first round."""
        level, everything = split_id(node_id)[0], self._view.everything
        while level and level not in everything:
            level = split_id(level)[0]
        if not (around := self._step(level) if level else None):
            return everything.get(node_id)
        if level not in self._insides:
            plan, inside = around.step.inner, around.inner
            values = self.inspect(join_id(level, INPUTS)).variables if around.step.repeats else {}
            if values and plan and around.inside:
                inside = around.inside.with_variables(values).resolve_all(plan)
            self._insides[level] = inside
        return self._insides[level].get(node_id)

    def _refs(self, node_id: str) -> dict[str, list[Ref]]:
        view, (level, name) = self._view, split_id(node_id)
        if name == INPUTS:
            return dict(list(self._refs(level).items())[:1])
        if state := view.everything.get(node_id):
            linked = {port: list(refs) for port, refs in state.step.inputs.items()}
        else:
            ports = type_of_node(view.project, node_id).inputs
            linked = {port.name: view.input_refs(node_id, port.name) for port in ports}
        return {port: [o for r in refs if (o := self._origin(r))] for port, refs in linked.items()}

    def _origin(self, ref: Ref) -> Ref | None:
        level, name = split_id(ref.node)
        if name == INPUTS and (around := self._view.everything.get(level)):
            if around.step.repeats and ref.port == next(iter(around.step.inputs)):
                return ref
            return next(map(self._origin, around.step.inputs[ref.port]), None)
        origin = self._view.origin(ref)
        state = self._view.everything.get(origin.node) if origin else None
        if origin and state and state.step.inner and not state.is_usable:
            inside = state.step.inner.outputs[origin.port]
            return self._origin(inside) if inside else None
        return origin

    def _unexecuted_before(self, node_id: str) -> list[str]:
        refs = (ref for refs in self._refs(node_id).values() for ref in refs)
        return [ref.node for ref in refs if self._stored(ref) is None]

    def _stored(self, ref: Ref) -> StoredTable | StoredArtifact | None:
        # Inside a loop, what is stored is the last round, and a preview shows the first.
        return self._view.stored(ref) if ref.node in self._view.states else None

    def _value(self, ref: Ref) -> StoredTable | StoredArtifact | pl.DataFrame | Artifact | None:
        stored = self._stored(ref)
        return self._done[ref.node].outputs.get(ref.port) if stored is None else stored

    def _left_out(self, state: StepState) -> list[Ref]:
        """List the links that a step goes on without, because their branch was not taken."""
        steps, left_out = self._view.everything, list[Ref]()
        for port in (port for port in state.step.node_type.inputs if port.many):
            linked = state.step.inputs[port.name]
            untaken = [
                origin
                for ref in linked
                if (origin := self._origin(ref))
                and any(
                    end.node in steps and not steps[end.node].link(end.port).is_taken
                    for end in (ref, origin)
                )
            ]
            left_out += untaken if port.optional or len(untaken) < len(linked) else ()
        return left_out

    def _inspect_one(self, node_id: str) -> Inspection:
        refs, (level, name) = self._refs(node_id), split_id(node_id)
        state = self._step(level if name == INPUTS else node_id)
        identity = [[self._identity(ref) for ref in linked] for linked in refs.values()]
        if state is None:
            return Inspection(inputs=self._input_columns(refs))
        waits = [self._view.everything[id].is_usable for id in state.step.after]
        configured, left_out = state.configured, self._left_out(state)
        meaning = [configured.signature, state.step.spec.settings, state.step.title, waits]
        meaning += [left_out, state.step.input_titles, [str(error) for error in configured.errors]]
        key = self._keys[node_id] = str(hash(json.dumps([node_id, meaning, identity])))
        key += f"{self._view.resolver.folder}{self._inspector.confined}"
        inspection = self._inspector.recall(self._columns_only, key)
        if inspection is None:
            inspection = (self._first_round if name == INPUTS else self._build)(state, refs)
            if not self._stop.is_set():
                self._inspector.remember(self._columns_only, key, inspection)
        self._keys[node_id] += str([watched.stamp for watched in inspection.watched])
        if self._trusts_samples and inspection.likely:
            inspection = replace(inspection, outputs={**inspection.outputs, **inspection.likely})
            self._keys[node_id] += "likely"
        used = (ref for linked in refs.values() for ref in linked if ref not in left_out)
        earlier = [c for r in used if self._stored(r) is None for c in self._done[r.node].caveats]
        caveats = tuple(dict.fromkeys([*earlier, *self._caveats(node_id, state)]))
        variables = inspection.variables if name == INPUTS else configured.variables
        is_sample = inspection.is_sample or not self._has_whole_inputs(refs, left_out)
        return replace(inspection, variables=variables, caveats=caveats, is_sample=is_sample)

    def _has_whole_inputs(self, refs: Mapping[str, list[Ref]], left_out: Sequence[Ref]) -> bool:
        def is_whole(ref: Ref, place: int) -> bool:
            if (stored := self._stored(ref)) is None:
                return not self._done[ref.node].is_sample
            return not isinstance(stored, StoredTable) or stored.rows <= _rows_read(stored, place)

        return all(
            is_whole(ref, place)
            for place, linked in enumerate(refs.values())
            for ref in linked
            if ref not in left_out
        )

    def _caveats(self, node_id: str, state: StepState) -> Iterator[str]:
        level, step = split_id(node_id)[0], state.step
        while level:
            if (around := self._view.everything.get(level)) and around.step.repeats:
                yield f'Only the first round of "{around.step.title}" is shown.'
            level = split_id(level)[0]
        if step.may_fork and not step.inner and state.configured.effect is Effect.NONE:
            yield f'"{step.title}" passes its rows to both of its branches here.'

    def _first_round(self, state: StepState, refs: Mapping[str, list[Ref]]) -> Inspection:
        """Work out the rows and variables with which a component that repeats would start."""
        settings, (port, linked) = state.configured.settings, next(iter(refs.items()), ("", []))
        if not (linked and isinstance(settings, ComponentSettings)):
            return Inspection()
        ref, per_row = linked[0], settings.repeat == "per_row"
        rows = self._value(ref)
        if isinstance(rows, StoredTable):
            rows = rows.page(0, 1 if per_row else _rows_read(rows, 0))
        elif self._columns_only:
            # The columns inside may depend on values, such as the name of a file.
            first = self._previews.inspect(ref.node).outputs.get(ref.port)
            rows = rows if first is None else first
        if not isinstance(rows, pl.DataFrame):
            return Inspection()
        origin, variables = f'each round of "{state.step.title}"', dict[str, Variable]()
        keys = [key for key in rows.columns if per_row or key in settings.group_by]
        if state.step.loops:
            keys, variables = [], {ROUND: Variable(1, origin)}
        rows = rows.head(1) if per_row else rows
        for key in keys:
            values = rows.get_column(key).alias("value")
            variables[key] = Variable(next(iter(values), None), origin, known=len(values) > 0)
            same = values.eq_missing(values.head(1))
            rows = with_column_names(with_field_names(rows).filter(same))
        return Inspection({port: rows.clear() if self._columns_only else rows}, variables=variables)

    def _identity(self, ref: Ref) -> list[str]:
        state = self._view.everything.get(ref.node)
        kept = state.result if state and state.is_usable else None
        return [kept.id if kept else self._keys.get(ref.node, ""), ref.port]

    def _input_columns(self, refs: Mapping[str, list[Ref]]) -> dict[str, Columns | None]:
        def schema(ref: Ref) -> Columns | None:
            value = self._value(ref)
            return value.schema if isinstance(value, StoredTable | pl.DataFrame) else None

        def merged(schemas: list[Columns | None]) -> Columns | None:
            if not schemas or any(columns is None for columns in schemas):
                return None
            return {name: dtype for columns in schemas for name, dtype in (columns or {}).items()}

        return {port: merged([schema(ref) for ref in linked]) for port, linked in refs.items()}

    def _build(self, state: StepState, refs: Mapping[str, list[Ref]]) -> Inspection:
        step, configured = state.step, state.configured
        columns = self._input_columns(refs)
        unknown = Inspection(dict.fromkeys(p.name for p in step.node_type.outputs), inputs=columns)
        if errors := [*configured.errors, *missing_columns(state, columns.get)]:
            return replace(unknown, messages=[error_message(step, error) for error in errors])
        if (
            configured.settings is None
            or not all(variable.known for variable in configured.used.values())
            or (self._inspector.confined and leaves_folder(state, self._view.resolver.folder))
        ):
            return unknown
        memo: dict[str, Any] = {}
        most_rows = self._most_rows(state, refs)
        while True:
            context = Context(
                step.id,
                self._view.resolver.folder,
                variables={name: v.value for name, v in configured.variables.items() if v.known},
                input_titles=step.input_titles,
                # A tenth more, so that a cut shows even where a source drops a few rows.
                sample_rows=most_rows + most_rows // 10,
                columns_only=self._columns_only,
                memo=memo,
                stop=self._stop,
            )
            outputs, errors, formats = unknown.outputs, [], dict[str, Mapping[str, str]]()
            likely = {}
            try:
                with context.cleanup:
                    outputs, formats = self._outputs(state, refs, context, most_rows)
            except StartOver:
                continue
            except ColumnsUnknown:
                # Columns that depend on values, as a pivot's do, are certain if all rows are seen.
                if self._columns_only and self._may_be_previewed(state, refs):
                    tried = self._previews.inspect(step.id)
                    if tried.is_whole:
                        outputs, formats = {**outputs, **_without_rows(tried)}, dict(tried.formats)
                    else:
                        likely = _without_rows(tried)
            except Exception as error:
                # A node that it waits for may yet write the file that it reads.
                awaited = (self._view.everything[id] for id in step.after)
                if step.refs or all(other.is_usable for other in awaited):
                    errors = [as_node_error(error, context)]
            if errors and step.refs and self._columns_only and memo.get(MAY_BE_EMPTY):
                # Only rows can tell whether the text that was refused is an empty column.
                tried = self._previews.inspect(step.id)
                if not tried.errors:
                    outputs, errors = {**outputs, **_without_rows(tried)}, []
            messages = [*(error_message(step, error) for error in errors), *context.messages]
            detected, offers = context.form.detected, context.form.offers
            return Inspection(
                outputs,
                messages,
                columns,
                detected,
                offers,
                context.watched,
                formats=formats,
                likely=likely,
                is_sample=self._columns_only or context.is_partial,
            )

    def _may_be_previewed(self, state: StepState, refs: Mapping[str, list[Ref]]) -> bool:
        """Tell whether a step gives a table from inputs that are all known."""
        values = [self._value(ref) for linked in refs.values() for ref in linked]
        gives_table = any(port.kind == "table" for port in state.step.node_type.outputs)
        return gives_table and bool(values) and all(value is not None for value in values)

    def _most_rows(self, state: StepState, refs: Mapping[str, list[Ref]]) -> int:
        """Return how many rows to compute: more than a sample only if that may be all of them."""
        if self._columns_only:
            return _SAMPLE_ROWS
        if state.step.refs:
            is_whole = self._has_whole_inputs(refs, self._left_out(state))
            return _WHOLE_ROWS if is_whole else _SAMPLE_ROWS
        source = self._inspector.columns(self._view, state.step.id)
        if sum(watched.size for watched in source.watched) > _WHOLE_BYTES:
            return _SAMPLE_ROWS
        widths = (rows.width for rows in source.outputs.values() if isinstance(rows, pl.DataFrame))
        return _whole_rows(max(widths, default=0))

    def _outputs(
        self, state: StepState, refs: Mapping[str, list[Ref]], context: Context, most_rows: int
    ) -> tuple[dict[str, pl.DataFrame | Artifact | None], dict[str, Mapping[str, str]]]:
        """Return the outputs by port, and the display formats of those that are tables."""
        inputs, left_out = {}, self._left_out(state)
        for place, port in enumerate(state.step.node_type.inputs):
            if not refs[port.name] and not port.optional:
                raise ColumnsUnknown
            inputs[port.name] = [
                None if ref in left_out else self._sample(ref, place, context)
                for ref in refs[port.name]
                if port.keeps_places or ref not in left_out
            ]
        outputs: dict[str, pl.DataFrame | Artifact | None] = {}
        built = call_node(state, context, inputs, executing=False)
        for name, value in built.items():
            if not isinstance(value, Table):
                outputs[name] = value if isinstance(value, Artifact) else None
            elif self._columns_only:
                outputs[name] = pl.DataFrame(schema=dict(value.schema))
            else:
                limit = min(most_rows, _whole_rows(len(value.schema)))
                first = value.pick_rows(partial(pl.LazyFrame.head, n=limit + 1)).collect()
                if first.height > limit:
                    first, context.is_partial = first.head(_SAMPLE_ROWS), True
                outputs[name], value.rows.known = first, first.height
        if not self._columns_only:
            context.finish()
        return outputs, {port: t.formats for port, t in built.items() if isinstance(t, Table)}

    def _sample(self, ref: Ref, place: int, context: Context) -> Table | Artifact:
        value = self._value(ref)
        if isinstance(value, StoredTable):
            return replace(value, rows=_rows_read(value, place)).as_table(context)
        if isinstance(value, pl.DataFrame):
            table = Table.from_frame(context, value)
            table.rows.known = value.height
            return table.with_formats(self._done[ref.node].formats.get(ref.port, {}))
        if value is None:
            raise ColumnsUnknown
        return value.load(context.folder) if isinstance(value, StoredArtifact) else value


def _without_rows(preview: Inspection) -> dict[str, pl.DataFrame]:
    tables = preview.outputs.items()
    return {port: rows.clear() for port, rows in tables if isinstance(rows, pl.DataFrame)}


def _whole_rows(columns: int) -> int:
    """Return the most rows with which a table of this width is previewed whole."""
    return max(_SAMPLE_ROWS, min(_WHOLE_ROWS, _WHOLE_CELLS // max(columns, 1)))


def _rows_read(table: StoredTable, place: int) -> int:
    """Return how many rows a preview reads of a node's first or later input."""
    if place:
        return min(table.rows, _LOOKUP_ROWS)
    return table.rows if table.rows <= _whole_rows(len(table.types)) else _SAMPLE_ROWS


def leaves_folder(state: StepState, folder: Path) -> bool:
    """Whether a step's settings name a file outside a folder."""
    paths = (text.text for text in state.configured.texts if text.kind in PATH_EDITORS)
    for path in (folder / os.path.expanduser(path) for path in paths):
        # The name is judged first, since even resolving a network path contacts its server.
        inside = Path(os.path.abspath(path)).is_relative_to(folder)
        if not inside or not path.resolve().is_relative_to(folder.resolve()):
            return True
        # A folder that is read whole may hold links that lead out.
        links = filter(Path.is_symlink, path.rglob("*") if path.is_dir() else ())
        if any(not Path(os.path.realpath(link)).is_relative_to(folder.resolve()) for link in links):
            return True
    return False
