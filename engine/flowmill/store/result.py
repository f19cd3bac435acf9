"""The immutable record of one execution of one node."""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from propcache import cached_property

from flowmill._util.file_state import Watched
from flowmill._util.lazy_imports import pl
from flowmill._util.messages import Fix, Message, messages_from_json
from flowmill.store.blocks import Block
from flowmill.store.column_reader import ColumnReader, Segment
from flowmill.store.provenance import Provenance
from flowmill.store.stored_table import StoredTable, block_from_json
from flowmill.values.artifact import Artifact, with_paths
from flowmill.values.settings import stored_path
from flowmill.values.variables import Variable, as_json, type_of, typed_value

State = Literal[
    "unconfigured",
    "ready",
    "queued",
    "running",
    "done",
    "warning",
    "failed",
    "blocked",
    "interrupted",
    "skipped",
    "disabled",
]
USABLE: tuple[State, ...] = ("done", "warning")
FAULTY: tuple[State, ...] = ("unconfigured", "failed", "blocked")


@dataclass(frozen=True)
class StoredArtifact:
    """A stored output that is no table, such as a chart or a model."""

    reader: ColumnReader
    block: Block
    info: Mapping[str, Any]

    @property
    def blocks(self) -> set[Block]:
        return {self.block}

    def load(self, folder: Path) -> Artifact:
        """Read the artifact, and make its files' paths absolute from the project's folder."""
        data = self.reader.range([Segment(self.block, 0)], pl.Binary(), 0, 1)[0]
        return Artifact(data, with_paths(self.info, lambda path: os.path.abspath(folder / path)))


# None stands for a branch that was not taken.
Output = StoredTable | StoredArtifact | None


@dataclass(frozen=True)
class InnerOutcome:
    """The outcome of a node inside a streamed or repeated component, which has no record."""

    state: State
    messages: Sequence[Message] = ()
    rows: Mapping[str, int] = field(default_factory=dict)
    # The outputs that it left out, as an If does.
    untaken: Sequence[str] = ()
    # Only the last round of a loop keeps them.
    outputs: Mapping[str, Output] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Result:
    """What one execution of a node gave: its state, messages, outputs and variables."""

    state: State
    messages: Sequence[Message] = ()
    outputs: Mapping[str, Output] = field(default_factory=dict)
    log: Sequence[str] = ()
    started: float = field(default_factory=time.time)
    seconds: float = 0
    variables_seen: Mapping[str, Variable] = field(default_factory=dict)
    variables_set: Mapping[str, Any] = field(default_factory=dict)
    given: Mapping[str, Any] = field(default_factory=dict)
    watched: Sequence[Watched] = ()
    detected: Mapping[str, Any] = field(default_factory=dict)
    pinned: Mapping[str, Any] = field(default_factory=dict)
    offers: Sequence[Fix] = ()
    # By the inner node's id within the component.
    inner: Mapping[str, InnerOutcome] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    # What was taken from an earlier run, such as "42 of 43 files unchanged". It is no message,
    # since those are the same as a fresh run's.
    reused: str = ""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @cached_property
    def blocks(self) -> set[Block]:
        inside = (output for outcome in self.inner.values() for output in outcome.outputs.values())
        outputs = (*self.outputs.values(), *inside)
        return self.provenance.blocks.union(*(output.blocks for output in outputs if output))

    def without_outputs(self) -> Result:
        inner = {name: replace(outcome, outputs={}) for name, outcome in self.inner.items()}
        return replace(self, outputs={}, inner=inner, provenance=Provenance())

    @property
    def rows(self) -> dict[str, int]:
        return {port: o.rows for port, o in self.outputs.items() if isinstance(o, StoredTable)}

    def to_json(self, folder: Path) -> dict[str, Any]:
        return {
            "messages": [asdict(message) for message in self.messages],
            "outputs": {port: _output_json(output) for port, output in self.outputs.items()},
            "log": self.log,
            "started": self.started,
            "seconds": self.seconds,
            "seen": {n: [*_typed(v.value), v.origin] for n, v in self.variables_seen.items()},
            "set": {name: _typed(value) for name, value in self.variables_set.items()},
            "given": as_json(self.given),
            "watched": [
                [stored_path(w.path, folder), w.pattern, w.stamp, w.digest] for w in self.watched
            ],
            "detected": as_json(self.detected),
            "pinned": as_json(self.pinned),
            "offers": [asdict(offer) for offer in self.offers],
            "inner": {name: _outcome_json(outcome) for name, outcome in self.inner.items()},
            "provenance": self.provenance.to_json() if self.provenance.recipe else None,
            "reused": self.reused,
        }

    @classmethod
    def from_json(
        cls, id: str, state: State, data: Mapping[str, Any], reader: ColumnReader, folder: Path
    ) -> Result:
        provenance = data.get("provenance")
        return cls(
            id=id,
            state=state,
            messages=messages_from_json(data["messages"]),
            outputs={port: _output(reader, output) for port, output in data["outputs"].items()},
            log=data["log"],
            started=data["started"],
            seconds=data["seconds"],
            variables_seen={
                name: Variable(typed_value(name, kind, value), origin)
                for name, (kind, value, origin) in data["seen"].items()
            },
            variables_set={name: _untyped(name, *value) for name, value in data["set"].items()},
            given=data["given"],
            watched=[Watched(folder / path, *rest) for path, *rest in data["watched"]],
            detected=data["detected"],
            pinned=data["pinned"],
            provenance=Provenance.from_json(reader, provenance) if provenance else Provenance(),
            reused=data.get("reused", ""),
            offers=[Fix(**offer) for offer in data["offers"]],
            inner={
                name: InnerOutcome(
                    inner["state"],
                    messages_from_json(inner["messages"]),
                    inner["rows"],
                    inner.get("untaken", ()),
                    {port: _output(reader, o) for port, o in inner.get("outputs", {}).items()},
                )
                for name, inner in data["inner"].items()
            },
        )


def _typed(value: Any) -> list[Any]:
    return (
        ["path", value.as_posix()] if isinstance(value, Path) else [type_of(value), as_json(value)]
    )


def _untyped(name: str, kind: Any, value: Any) -> Any:
    return Path(value) if kind == "path" else typed_value(name, kind, value)


def _outcome_json(outcome: InnerOutcome) -> dict[str, Any]:
    outputs = {port: _output_json(output) for port, output in outcome.outputs.items()}
    return {**asdict(replace(outcome, outputs={})), "outputs": outputs}


def _output_json(output: Output) -> dict[str, Any] | None:
    if isinstance(output, StoredArtifact):
        return {"block": [output.block.id, output.block.parts], "info": as_json(output.info)}
    return output.to_json() if output else None


def _output(reader: ColumnReader, data: Mapping[str, Any] | None) -> Output:
    if data and "block" in data:
        return StoredArtifact(reader, block_from_json(data["block"]), data["info"])
    return StoredTable.from_json(reader, data) if data else None
