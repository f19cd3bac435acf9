"""Remembers which projects this user trusts, and lists what a project would do.

Trust is kept among the user's own settings, for one file with one content. So nothing that comes
with a project can claim it, and neither does a download that takes a trusted file's place.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from flowmill._util.preferences import UserFile
from flowmill._util.secret_values import redact
from flowmill.automation.attempt import triggers_in
from flowmill.inspection.preview import leaves_folder
from flowmill.planning.node_state import StepState
from flowmill.planning.view import View
from flowmill.project.model import Project
from flowmill.sdk.node import Effect, Trigger
from flowmill.sdk.settings_schema import PATH_EDITORS, path_variables, schema_of
from flowmill.store.history import History
from flowmill.store.store import Store
from flowmill.values.variables import as_json

_MOST_NODES_REMEMBERED = 1000
_DESCRIPTIONS = {
    Effect.RUNS_CODE: "Runs code",
    Effect.SENDS: "Sends or changes data",
    Effect.WRITES_FILE: "Writes a file",
    Effect.READS_REMOTE: "Asks a database or service",
    Effect.NONE: "Reads outside its folder",
}


@dataclass(frozen=True)
class Capability:
    """Something that a node does beyond the project's own folder and results."""

    node_id: str
    title: str
    what: str
    summary: str
    # All of its settings, for a reader who wants to see the script or the address.
    details: str


class TrustedProjects(UserFile):
    """The user's file of trusted projects and nodes."""

    file_name: ClassVar[str] = "trusted.json"

    # The fingerprint of each file, by its path.
    projects: dict[str, str] = Field(default_factory=dict)
    # The fingerprints of nodes that the user copied, saved as a component or let in, oldest first.
    nodes: list[str] = Field(default_factory=list)


def fingerprint(project: Project) -> str:
    """Hash what a project does, leaving out positions, titles and notes."""
    cosmetic = {"nodes", "notes", "position", "title"}
    graphs = [("", project), *project.walk()]
    meaning = [(id, graph.model_dump(exclude=cosmetic)) for id, graph in graphs]
    return hashlib.sha256(json.dumps(as_json(meaning), sort_keys=True).encode()).hexdigest()


def is_trusted(path: Path, project: Project) -> bool:
    return TrustedProjects.load().projects.get(os.path.realpath(path)) == fingerprint(project)


def trust(path: Path, project: Project) -> None:
    if not is_trusted(path, project):
        trusted = TrustedProjects.load()
        trusted.projects[os.path.realpath(path)] = fingerprint(project)
        trusted.save()


def trust_nodes(nodes: Project) -> None:
    trusted, new = TrustedProjects.load(), fingerprint(nodes)
    trusted.nodes = [*(old for old in trusted.nodes if old != new), new][-_MOST_NODES_REMEMBERED:]
    trusted.save()


def untrusted_capabilities(
    nodes: Project, project: Project, view_of: Callable[[Project], View]
) -> list[Capability]:
    """List what pasted nodes would do in a project, unless the user has trusted them."""
    if fingerprint(nodes) in TrustedProjects.load().nodes:
        return []
    variables = nodes.variables | project.variables
    return capabilities(view_of(nodes.changed(variables=variables)))


def capabilities(view: View) -> list[Capability]:
    """List what all nodes would do, disabled ones too, gravest first. Touches no file outside."""
    folder = view.resolver.folder
    acting, unsure = [], []
    for node in view.everything.values():
        if node.configured.effect is not Effect.NONE or _looks_outside(node, folder):
            acting.append(node)
        elif path_variables(schema_of(node.step.node_type.settings_model), node.step.spec.settings):
            # Whatever it names now, a node or a round may give it another value during the run.
            unsure.append(replace(capability_of(node), what="Reads what a variable names"))
    acting.sort(key=lambda node: list(_DESCRIPTIONS).index(node.configured.effect))
    return [*_on_clusters(view), *map(capability_of, acting), *unsure]


def _on_clusters(view: View) -> Iterator[Capability]:
    for node in view.everything.values():
        # As stored, since a variable may get its value only during the run.
        if node.step.inner and (address := node.step.spec.settings.get("scheduler_address")):
            details = "\n".join(_settings_as_text(node))
            what = "Sends data to a Dask cluster"
            summary = address if isinstance(address, str) else "at an address from a variable"
            yield Capability(node.step.id, node.step.title, what, summary, details)


def capability_of(node: StepState) -> Capability:
    step, settings = node.step, node.configured.settings
    paths = [text.text for text in node.configured.texts if text.kind in PATH_EDITORS]
    summary = step.node_type.summary(settings) if settings else ""
    if paths and node.configured.effect in (Effect.NONE, Effect.WRITES_FILE):
        summary = ", ".join(paths)
    summary = redact(summary, node.configured.secrets)
    details = "\n".join(_settings_as_text(node))
    return Capability(step.id, step.title, _DESCRIPTIONS[node.configured.effect], summary, details)


def repeated_sends(view: View, steps: Iterable[str], store: Store) -> list[StepState]:
    """Return those of the steps that would mail, write or change something a second time."""
    history = History(store)
    return [
        node
        for node in (view.states[id] for id in steps)
        if _sends(view, node)
        and (
            node.is_usable
            or node.state == "interrupted"
            or history.has_succeeded(node.step.id)
            # A component starts again at its first round, and at its first node.
            or (node.step.inner and node.state == "failed")
        )
    ]


def sends_behind_triggers(view: View, steps: Iterable[str]) -> tuple[list[StepState], list[str]]:
    """Return the steps that would send what a trigger also sends, and the triggers' cautions."""
    sending = [node for node in (view.states[id] for id in steps) if _sends(view, node)]
    sends: list[StepState] = []
    cautions: dict[str, None] = {}
    for id, node in triggers_in(view).items():
        kind = node.step.node_type
        assert issubclass(kind, Trigger)
        if kind.caution_by_hand:
            after = view.plan.downstream(step.id for step in view.plan.steps_of(id))
            if behind := [sender for sender in sending if sender.step.id in after]:
                sends += behind
                cautions[kind.caution_by_hand] = None
    return sends, list(cautions)


def _sends(view: View, node: StepState) -> bool:
    is_off = node.state == "disabled" or view.resolver.disable_outputs
    return Effect.SENDS in node.effects and not is_off


def stays_in_folder(view: View) -> bool:
    """Tell whether every file that a project names or watches lies in its own folder."""
    return not any(_looks_outside(node, view.resolver.folder) for node in view.everything.values())


def _looks_outside(node: StepState, folder: Path) -> bool:
    # A stored result names the files that it watches, and it may have come with the project.
    watched = (os.path.abspath(w.path) for w in (node.result.watched if node.result else ()))
    elsewhere = any(not Path(path).is_relative_to(folder) for path in watched)
    return elsewhere or leaves_folder(node, folder)


def _settings_as_text(node: StepState) -> Iterator[str]:
    yield node.step.node_type.title
    for name, value in node.step.spec.settings.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"
    for name, variable in node.configured.used.items():
        yield f"variable {name}: {variable.shown if variable.known else 'set during the run'}"
