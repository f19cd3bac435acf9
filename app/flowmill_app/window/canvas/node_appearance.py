"""What a node shows, as plain values: the canvas repaints a node only when these differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from flowmill._util.messages import Level, Message, counted
from flowmill.inspection.diagnosis import may_fail, would_fail
from flowmill.planning.view import Status
from flowmill.project.model import INPUTS, OUTPUTS, Project, split_id
from flowmill.project.node_types import UnknownNode, title_of, type_of_node
from flowmill.sdk.node import ORDER_PORT, Port
from flowmill.store.result import State
from flowmill_app.window.canvas.project_edits import SPARE

TILE = 56
_PORT_SPACING, _EDGE_PORT_SPACING = 20, 44
_STATE_WORDS: dict[State, str] = {
    "unconfigured": "Needs setting up",
    "warning": "Done with warnings",
}

_RUN_MODES = {
    "per_row": "Per row",
    "per_group": "Per group",
    "unchanged": "Until nothing changes",
    "empty": "Until empty",
    "condition": "Until a condition holds",
    "simple_streaming": "Simple streaming",
    "dask_cluster": "Dask cluster",
}


class Socket(NamedTuple):
    """A port, and where it is relative to the middle of its node."""

    name: str
    kind: str
    is_output: bool
    x: float
    y: float
    # Empty where the node has no other port on this side.
    label: str = ""
    optional: bool = False
    many: bool = False


@dataclass(frozen=True)
class NodeInfo:
    """The title, icon, size and ports of a node, which only an edit changes."""

    title: str
    type_title: str
    icon: str
    section: str
    width: float
    height: float
    sockets: tuple[Socket, ...]
    has_inside: bool
    is_edge: bool
    streamable: bool
    is_unknown: bool
    # How a component runs, unless that is once and node by node.
    run_mode: str


@dataclass(frozen=True)
class StatusInfo:
    """The state, row counts and messages of a node, which change as it runs."""

    state: State = "ready"
    summary: str = ""
    rows: Mapping[str, int] = field(default_factory=dict)
    messages: tuple[Message, ...] = ()
    changed_files: tuple[str, ...] = ()
    needed: bool = True
    in_stream: bool = False
    is_unknown: bool = False
    reused: str = ""
    would_fail: bool = False
    may_fail: bool = False
    lacks_input: bool = False

    @property
    def state_words(self) -> str:
        return _STATE_WORDS.get(self.state, self.state.capitalize())

    @property
    def caption(self) -> str:
        if self.rows and self.state in ("done", "warning"):
            return counted(next(iter(self.rows.values())), "row")
        if not self.needed and self.state == "ready":
            return "Not needed"
        if self.is_unknown and self.state == "unconfigured":
            return "Unknown type"
        if self.would_fail or self.may_fail:
            return "Check settings"
        if self.lacks_input:
            return "Needs an input"
        return "Done" if self.state == "warning" else self.state_words

    def texts(self, level: Level) -> list[str]:
        return [message.text for message in self.messages if message.level == level]


def node_info(project: Project, node_id: str) -> NodeInfo:
    node_type, name = type_of_node(project, node_id), split_id(node_id)[1]
    is_edge = name in (INPUTS, OUTPUTS)
    spare = (Port(SPARE, "table"),)
    inputs = node_type.inputs + spare * (name == OUTPUTS)
    outputs = node_type.outputs + spare * (name == INPUTS)
    spacing, width = (_EDGE_PORT_SPACING, 30) if is_edge else (_PORT_SPACING, TILE)
    height = max(TILE, max(len(inputs), len(outputs)) * spacing + (30 if is_edge else 0))
    sockets = [
        Socket(
            port.name,
            "spare" if port.name == SPARE else port.kind,
            is_output,
            (width / 2 + 5) * (1 if is_output else -1),
            (index - (len(ports) - 1) / 2) * spacing,
            "New port" if port.name == SPARE else port.title * (len(ports) > 1),
            port.optional,
            port.many,
        )
        for is_output, ports in ((False, inputs), (True, outputs))
        for index, port in enumerate(ports)
    ]
    for is_output in (False, True):
        if name != (OUTPUTS if is_output else INPUTS):
            x = 0 if is_edge else 10 if is_output else -10
            sockets.append(Socket(ORDER_PORT, "order", is_output, x, -height / 2 - 6, many=True))
    has_inside = not is_edge and project.node(node_id).has_inside
    settings = project.node(node_id).settings if has_inside else {}
    repeat = settings.get("repeat")
    if repeat == "until":
        repeat = settings.get("stop_when", "unchanged")
    run_modes = (_RUN_MODES.get(str(mode)) for mode in (repeat, settings.get("job_manager")))
    return NodeInfo(
        title_of(project, node_id),
        node_type.title,
        node_type.icon,
        node_type.section,
        width,
        height,
        tuple(sockets),
        has_inside,
        is_edge,
        node_type.hints.streamable,
        issubclass(node_type, UnknownNode),
        ", ".join(filter(None, run_modes)),
    )


def status_info(
    info: NodeInfo,
    status: Status,
    changed_files: Sequence[str],
    in_stream: bool,
    lacks_input: bool,
) -> StatusInfo:
    return StatusInfo(
        status.state,
        status.summary or info.run_mode,
        status.rows,
        tuple(status.messages),
        tuple(changed_files),
        status.needed,
        in_stream,
        info.is_unknown,
        status.reused,
        would_fail(status),
        may_fail(status),
        lacks_input,
    )
