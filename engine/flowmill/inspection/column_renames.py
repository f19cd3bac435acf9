"""Finds the columns that an edit renamed, and rewrites the later settings that name them.

No node says what it renames. Comparing its columns before and after tells, and the same
comparison at each later node tells under which name a column leaves it.
"""

import difflib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flowmill._util.lazy_imports import pl
from flowmill._util.task import Stopped
from flowmill.formula import quote_column, tokens
from flowmill.formula.lexer import unquoted
from flowmill.inspection.formula_faults import names_made_before, result_names
from flowmill.inspection.preview import Columns, Inspection, Inspector
from flowmill.planning.plan import Plan, Ref, Step
from flowmill.planning.view import View
from flowmill.project.model import Link, Project, join_id, split_id
from flowmill.sdk.settings_schema import (
    EditedText,
    edited_texts,
    replaced,
    rewrite_texts,
    schema_of,
    without_output_choices,
)
from flowmill.store.stored_table import StoredTable

# New names by old ones.
Names = Mapping[str, str]
# Puts a node that renames columns on a link of a level, and gives that node's output.
RenameOnLink = Callable[[Project, str, Link, Names], tuple[Project, Ref]]


@dataclass(frozen=True)
class Renaming:
    """The columns that an edit renamed, and the project that follows it."""

    names: Names
    # The later nodes that used them, and the project in which they use the new names.
    nodes: Sequence[str]
    project: Project
    # Those of the nodes that stack tables, and would no longer match the column with its like.
    stacking: Sequence[str] = ()


def follow_renames(
    view_of: Callable[[Project], View],
    inspector: Inspector,
    node_id: str,
    before: Project,
    after: Project,
    stop: threading.Event | None = None,
    rename_on_link: RenameOnLink | None = None,
) -> Renaming | None:
    """Follow the columns that an edit renamed, if a later node uses any. Reads files.

    With `rename_on_link`, tables that are stacked with a renamed one get the new names too.
    """
    old_settings = before.node(node_id).settings if before.has_node(node_id) else {}
    old = _Columns(inspector, view_of(after.with_changes(node_id, settings=old_settings)))
    new = _Columns(inspector, view_of(after))
    if node_id not in new.view.everything:
        return None
    outputs = new.view.everything[node_id].step.node_type.outputs
    ports = [Ref(node_id, port.name) for port in outputs]
    if all(old.at(port) is None for port in ports):
        # A node that was put on a link: later ones were written for the table that enters it.
        old = _Columns(inspector, view_of(after.with_changes(node_id, disabled=True)))
    entering = {name for columns in new.inspect(node_id).inputs.values() for name in columns or ()}
    carried: dict[Ref, Names] = {
        port: _renamed(old.at(port) or {}, new.at(port) or {}, entering) for port in ports
    }
    names = {was: now for renames in carried.values() for was, now in renames.items()}
    changed, stacking = [], []
    for step in _in_order(new.view.plan) if names else ():
        if stop and stop.is_set():
            raise Stopped
        if rename_on_link and (unmatched := _unmatched_links(step, old, new, carried)):
            project = new.view.project
            for link, lacking in unmatched.items():
                project, output = rename_on_link(project, split_id(step.id)[0], link, lacking)
                carried[output] = lacking
            new = _Columns(inspector, view_of(project))
            stacking.append(step.id)
        arriving = _arriving(step, old, new, carried)
        if not any(arriving.values()):
            continue
        settings = _with_output_choices(
            step, _rewritten(step, arriving), arriving, old, new, view_of
        )
        if settings != step.spec.settings or step.id in stacking:
            changed.append(step.id)
            edited = new.view.project.with_changes(step.id, settings=settings)
            new = _Columns(inspector, view_of(edited))
        for ref in (Ref(step.id, port.name) for port in step.node_type.outputs):
            carried[ref] = _passed_on(step, arriving, old.at(ref) or {}, new.at(ref) or {})
    return Renaming(names, changed, new.view.project, stacking) if changed else None


class _Columns:
    """The columns at any port of one version of the project."""

    def __init__(self, inspector: Inspector, view: View) -> None:
        self.view = view
        self.inspector = inspector

    def inspect(self, node_id: str) -> Inspection:
        return self.inspector.columns(self.view, node_id)

    def origin(self, ref: Ref | None) -> Ref | None:
        """Find the port that a table comes from, even in a component that streams or repeats."""
        origin = self.view.origin(ref) if ref else None
        state = self.view.everything.get(origin.node) if origin else None
        if origin and state and state.step.inner:
            return self.origin(state.step.inner.outputs[origin.port])
        return origin

    def at(self, ref: Ref) -> Columns | None:
        if not (origin := self.origin(ref)):
            return None
        value = self.view.stored(origin) or self.inspect(origin.node).outputs.get(origin.port)
        return value.schema if isinstance(value, StoredTable | pl.DataFrame) else None


def _in_order(plan: Plan) -> Iterator[Step]:
    for step in plan.steps.values():
        yield step
        if step.inner:
            yield from _in_order(step.inner)


def _renamed(old: Columns, new: Columns, entering: set[str]) -> dict[str, str]:
    """Find the names that are gone, in whose place stands a new one of the same type."""
    was, now = list(old), list(new)
    opcodes = difflib.SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
    pairs = (
        pair
        for kind, a, b, c, d in opcodes
        if kind == "replace" and b - a == d - c
        for pair in zip(was[a:b], now[c:d], strict=True)
    )
    return {
        a: b
        for a, b in pairs
        # Two columns that both enter the node are not one: it merely picks another.
        if a not in new and b not in old and old[a] == new[b] and not {a, b} <= entering
    }


def _unmatched_links(
    step: Step, old: _Columns, new: _Columns, carried: Mapping[Ref, Names]
) -> dict[Link, Names]:
    """Find the stacked tables that still have a name which changed in another of them."""
    ports = [port.name for port in step.node_type.inputs if port.many and port.kind == "table"]
    if not ports or not any(port.kind == "table" for port in step.node_type.outputs):
        return {}
    level, name = split_id(step.id)
    tables = {
        link: origin
        for link in new.view.project.graph(level).links
        if link.target == name and link.target_port in ports
        if (origin := new.origin(Ref(join_id(level, link.source), link.source_port)))
    }
    output = Ref(step.id, step.node_type.outputs[0].name)
    names = {
        was: now
        for ref in tables.values()
        for was, now in carried.get(ref, {}).items()
        # Where only one of the names comes out, the node has matched them, as it does by position.
        if was in (old.at(output) or ()) and len({was, now} & set(new.at(output) or ())) != 1
    }
    unmatched: dict[Link, Names] = {}
    for link, ref in tables.items() if names else ():
        columns = new.at(ref) or {}
        if lacking := {a: b for a, b in names.items() if a in columns and b not in columns}:
            unmatched[link] = lacking
    return unmatched


def _arriving(
    step: Step, old: _Columns, new: _Columns, carried: Mapping[Ref, Names]
) -> dict[str, Names]:
    """Collect the renames at each table input. A name stays while any stacked table has it."""
    arriving: dict[str, Names] = {}
    for port in (port.name for port in step.node_type.inputs if port.kind == "table"):
        refs = [ref for ref in map(new.origin, new.view.input_refs(step.id, port)) if ref]
        arriving[port] = {
            was: now
            for ref in refs
            for was, now in carried.get(ref, {}).items()
            if all(
                carried.get(other, {}).get(was) == now or was not in (old.at(other) or ())
                for other in refs
            )
        }
    return arriving


def _rewritten(step: Step, arriving: Mapping[str, Names]) -> dict[str, Any]:
    schema, settings = schema_of(step.node_type.settings_model), step.spec.settings

    def rewrite(edited: EditedText) -> str:
        names = arriving.get(edited.port or next(iter(arriving)), {})
        if edited.kind == "column":
            return names.get(edited.text, edited.text)
        if edited.kind != "formula":
            return edited.text
        own, text = names_made_before(schema, settings, edited.location), edited.text
        # All at once, since one column's new name may be another's old one.
        for kind, start, end in reversed(tokens(text)):
            name = unquoted(text[start:end]) if kind == "column" else None
            if name is not None and name in names and name not in own:
                text = text[:start] + quote_column(names[name]) + text[end:]
        return text

    return rewrite_texts(schema, settings, rewrite)


def _with_output_choices(
    step: Step,
    settings: dict[str, Any],
    arriving: Mapping[str, Names],
    old: _Columns,
    new: _Columns,
    view_of: Callable[[Project], View],
) -> dict[str, Any]:
    """Follow the renames in a node's list of its own columns, where names may have a suffix."""
    schema = schema_of(step.node_type.settings_model)
    entries = settings.get("columns")
    if without_output_choices(schema, settings) == settings or not isinstance(entries, list):
        return settings

    def unchosen(columns: _Columns, stored: Mapping[str, Any]) -> Columns:
        bare = without_output_choices(schema, stored)
        view = view_of(columns.view.project.with_changes(step.id, settings=bare))
        output = Ref(step.id, step.node_type.outputs[0].name)
        return _Columns(columns.inspector, view).at(output) or {}

    names = _passed_on(step, arriving, unchosen(old, step.spec.settings), unchosen(new, settings))
    for place, entry in enumerate(entries):
        if isinstance(entry, dict) and (name := names.get(str(entry.get("column")))):
            settings = replaced(settings, ("columns", place, "column"), name)
    return settings


def _passed_on(step: Step, arriving: Mapping[str, Names], old: Columns, new: Columns) -> Names:
    """Work out how a later node's columns are renamed: those it passes on, and those it derives."""
    schema, settings = schema_of(step.node_type.settings_model), step.spec.settings
    own = set(result_names(schema, settings))
    (first_port, first), *others = arriving.items()
    # Where both inputs have a name, the output's column of that name is the first input's.
    gone = {was: now for _, names in others for was, now in names.items() if was not in new}
    moved = {was: now for was, now in {**gone, **first}.items() if was in old and now in new}

    # Key columns of one name become one column, so a rename can add or remove the second.
    touched = {name for names in arriving.values() for pair in names.items() for name in pair}
    keys = {
        name
        for edited in edited_texts(schema, settings)
        if edited.kind == "column" and edited.port not in ("", first_port)
        for name in (edited.text, arriving.get(edited.port, {}).get(edited.text))
        if name in touched
    }
    before, after = _without_extra(old, new, keys), _without_extra(new, old, keys)

    # Places tell the rest, unless the node only reorders, as it does when it sorts by name.
    is_explained = {moved.get(name, name) for name in old} == set(new)
    if not is_explained and [old[name] for name in before] == [new[name] for name in after]:
        moved |= {was: now for was, now in zip(before, after, strict=True) if was != now}
    return {was: now for was, now in moved.items() if not own & {was, now}}


def _without_extra(columns: Columns, others: Columns, suspects: set[str]) -> list[str]:
    """Drop the last of the suspects, until there are no more columns than others."""
    candidates = [name for name in reversed(list(columns)) if name in suspects]
    extra = candidates[: max(len(columns) - len(others), 0)]
    return [name for name in columns if name not in extra]
