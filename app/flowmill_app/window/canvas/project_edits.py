"""The edits behind the canvas's gestures. Each returns a new project, and none uses Qt."""

import contextlib
import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from flowmill._util.messages import FlowmillError
from flowmill.project import copy_paste, edits, links
from flowmill.project.file import project_from_json, project_to_json
from flowmill.project.layout import COLUMN_WIDTH, ROW_HEIGHT
from flowmill.project.model import (
    INPUTS,
    OUTPUTS,
    Graph,
    Link,
    Note,
    Point,
    Project,
    join_id,
    split_id,
)
from flowmill.project.node_types import type_of_node
from flowmill.sdk.node import ORDER_PORT
from flowmill.sdk.registry import NodeType
from flowmill.table.names import unused_name

# The port at a component's inner edge that becomes a real one when it is linked.
SPARE = "\0spare"
GRID = 10
Axis = Literal[0, 1]


def snapped(point: Point) -> Point:
    return float(round(point[0] / GRID) * GRID), float(round(point[1] / GRID) * GRID)


def places_of(graph: Graph) -> dict[str, Point]:
    return {name: spec.position or (0.0, 0.0) for name, spec in graph.nodes.items()}


def free_place(graph: Graph, point: Point) -> Point:
    """Return the point, or the first place below it where a node would cover nothing."""
    x, y = snapped(point)
    return x, y + _drop_needed([(x, y)], places_of(graph).values(), graph.notes.values())


def _drop_needed(
    places: Collection[Point], others: Iterable[Point], notes: Iterable[Note]
) -> float:
    """Measure how far down nodes must move together to cover no other node and no comment."""
    comments = [note for note in notes if note.kind != "frame"]
    width, height = COLUMN_WIDTH * 0.6, ROW_HEIGHT * 0.7
    cells = defaultdict(list)
    for x, y in others:
        for across, down in itertools.product((-1, 0, 1), repeat=2):
            cells[x // width + across, y // height + down].append((x, y))

    def covers(x: float, y: float) -> bool:
        near = cells.get((x // width, y // height), ())
        on_node = any(abs(x - at[0]) < width and abs(y - at[1]) < height for at in near)
        return on_node or any(_lies_on(comment, x, y) for comment in comments)

    drop = 0.0
    while any(covers(x, y + drop) for x, y in places):
        drop += ROW_HEIGHT
    return drop


def _lies_on(note: Note, x: float, y: float) -> bool:
    """Tell whether a node at this place, with the words under it, would overlap a note."""
    (left, top), (width, height) = note.position, note.size
    return left - 60 < x < left + width + 60 and top - 85 < y < top + height + 30


def uncovered(
    project: Project, level: str, names: Collection[str], notes: Collection[str] = ()
) -> Project:
    """Move new nodes, and the notes that came with them, clear of other nodes and comments."""
    graph = project.graph(level)
    others = places_of(graph)
    new = {name: others.pop(name) for name in names}
    other_notes = (note for name, note in graph.notes.items() if name not in notes)
    drop = _drop_needed(new.values(), others.values(), other_notes)

    def lowered(places: Mapping[str, Point]) -> dict[str, Point]:
        return {name: (x, y + drop) for name, (x, y) in places.items()}

    note_places = {name: graph.notes[name].position for name in notes}
    return move(project, level, lowered(new), lowered(note_places))


def add_link(project: Project, level: str, link: Link) -> Project:
    """Add a link. A port left empty is the first that fits, and a spare port is created."""
    if link.source == INPUTS and link.source_port == SPARE:
        return _link_new_port(project, level, link, "inputs")
    if link.target == OUTPUTS and link.target_port == SPARE:
        return _link_new_port(project, level, link, "outputs")
    source, target = (type_of_node(project, join_id(level, n)) for n in (link.source, link.target))
    if source.hints.leads_path and not target.inputs and not link.target_port:
        # A trigger or a form can only start a source, which takes no data.
        link = link._replace(source_port=ORDER_PORT)
    if ORDER_PORT in (link.source_port, link.target_port):
        link = link._replace(
            source_port=link.source_port or ORDER_PORT, target_port=link.target_port or ORDER_PORT
        )
    refusals = []
    for candidate in _candidates(project, level, link):
        try:
            return edits.add_link(project, level, candidate)
        except links.LinkRefused as refusal:
            refusals.append(refusal)
    if lacks_report(source, target):
        with contextlib.suppress(links.LinkRefused):
            return _link_through_report(project, level, link)
    raise refusals[0]


def lacks_report(source: NodeType, target: NodeType) -> bool:
    """Tell whether the target takes only a report, which the source's result could be put into."""
    gives = {port.kind for port in source.outputs} & {"table", "chart"}
    return bool(gives) and [port.kind for port in target.inputs] == ["report"]


def _link_through_report(project: Project, level: str, link: Link) -> Project:
    """Add a Report in the target's place, move the target on, and link all three."""
    x, y = places_of(project.graph(level)).get(link.target, (0.0, 0.0))
    project, report = edits.add_node(project, "report", level=level, position=(x, y))
    name, beside = split_id(report)[1], free_place(project.graph(level), (x + COLUMN_WIDTH, y))
    project = add_link(project, level, link._replace(target=name, target_port=""))
    project = edits.add_link(project, level, link._replace(source=name, source_port=""))
    return move(project, level, {link.target: beside}, {})


def _candidates(project: Project, level: str, link: Link) -> Iterator[Link]:
    outputs = [p.name for p in type_of_node(project, join_id(level, link.source)).outputs]
    inputs = [p.name for p in type_of_node(project, join_id(level, link.target)).inputs]
    for output, input_ in itertools.product(
        [link.source_port] if link.source_port or not outputs else outputs,
        [link.target_port] if link.target_port or not inputs else inputs,
    ):
        yield link._replace(source_port=output, target_port=input_)


def _link_new_port(project: Project, level: str, link: Link, side: str) -> Project:
    is_input = side == "inputs"
    name, port_name = link[2:] if is_input else link[:2]
    if port_name in (SPARE, ORDER_PORT):
        raise links.LinkRefused("Link a new port to a data port of a node, which gives its kind.")
    node_type = type_of_node(project, join_id(level, name))
    taken = {k.target_port for k in project.graph(level).links if is_input and k.target == name}
    ports = [port for port in getattr(node_type, side) if port_name in ("", port.name)]
    if not ports:
        raise links.LinkRefused(f"That node has no {side[:-1]}.")
    port = next((port for port in ports if port.name not in taken), ports[0])
    existing = getattr(project.node(level), side)
    new = unused_name(port.name, existing)
    project = project.with_changes(level, **{side: {**existing, new: port.kind}})
    ends = (INPUTS, new, name, port.name) if is_input else (name, port.name, OUTPUTS, new)
    return edits.add_link(project, level, Link(*ends))


def insert_on_link(project: Project, node_id: str, link: Link) -> Project:
    """Route a link through a node, and move what follows to the right if it lacks the room."""
    level, name = split_id(node_id)
    project = edits.insert_on_link(project, node_id, link)
    graph = project.graph(level)
    places = places_of(graph)
    x, y = places[name]
    if link.source in places and 0 <= x - places[link.source][0] < COLUMN_WIDTH * 0.8:
        x = places[link.source][0] + COLUMN_WIDTH
    moved = {name: (x, y)}
    lacking = x + COLUMN_WIDTH - places[link.target][0] if link.target in places else 0
    if COLUMN_WIDTH * 0.2 < lacking < COLUMN_WIDTH * 2:
        following: dict[str, list[str]] = {}
        for edge in graph.links:
            following.setdefault(edge.source, []).append(edge.target)
        for later in links.reachable([link.target], lambda n: following.get(n, ())) & set(places):
            moved[later] = places[later][0] + lacking, places[later][1]
    return move(project, level, moved, {})


def can_insert(project: Project, node_id: str, link: Link) -> bool:
    with contextlib.suppress(FlowmillError):
        return not link.is_order and bool(edits.insert_on_link(project, node_id, link))
    return False


def move(
    project: Project, level: str, nodes: Mapping[str, Point], notes: Mapping[str, Point]
) -> Project:
    graph = project.graph(level)
    return project.with_changes(
        level,
        nodes={
            n: s.changed(position=nodes[n]) if n in nodes else s for n, s in graph.nodes.items()
        },
        notes={
            n: s.changed(position=notes[n]) if n in notes else s for n, s in graph.notes.items()
        },
    )


def aligned(places: Mapping[str, Point], axis: Axis) -> dict[str, Point]:
    """Put the places on one line, at their median, so that the fewest move."""
    line = sorted(place[axis] for place in places.values())[(len(places) - 1) // 2]
    return {name: _with(place, axis, line) for name, place in places.items()}


def distributed(places: Mapping[str, Point], axis: Axis) -> dict[str, Point]:
    """Space the places evenly between the outermost two, or wider if they would overlap."""
    names = sorted(places, key=lambda name: places[name][axis])
    first, last = places[names[0]][axis], places[names[-1]][axis]
    step = max((last - first) / (len(names) - 1), (COLUMN_WIDTH, ROW_HEIGHT)[axis] * 0.8)
    return {n: _with(places[n], axis, round(first + i * step)) for i, n in enumerate(names)}


def _with(point: Point, axis: Axis, value: float) -> Point:
    return (float(value), point[1]) if axis == 0 else (point[0], float(value))


def put_note(project: Project, level: str, note: Note, name: str = "") -> tuple[Project, str]:
    notes = project.graph(level).notes
    name = name or unused_name(note.kind, notes)
    return project.with_changes(level, notes={**notes, name: note}), name


def around(frame: Note, places: Collection[Point]) -> Note:
    """Fit a frame around the nodes at these places."""
    xs, ys = [place[0] for place in places], [place[1] for place in places]
    size = max(xs) - min(xs) + COLUMN_WIDTH, max(ys) - min(ys) + 190
    return frame.changed(position=(min(xs) - COLUMN_WIDTH / 2, min(ys) - 90), size=size)


def remove(
    project: Project,
    level: str,
    node_ids: Iterable[str] = (),
    gone_links: Iterable[Link] = (),
    notes: Collection[str] = (),
    reconnect: bool = False,
) -> Project:
    for link in gone_links:
        project = edits.remove_link(project, level, link)
    kept = {name: note for name, note in project.graph(level).notes.items() if name not in notes}
    return edits.remove_nodes(
        project.with_changes(level, notes=kept), node_ids, reconnect=reconnect
    )


def copy(
    project: Project, level: str, node_ids: Sequence[str], notes: Collection[str], folder: Path
) -> str:
    """Write nodes and notes as the text of a project, for `paste`."""
    nodes = (
        copy_paste.copy_nodes(project, node_ids, folder) if node_ids else project_to_json(Project())
    )
    selected = {name: note.model_dump() for name, note in project.graph(level).notes.items()}
    document = json.loads(nodes)
    if notes:
        document["notes"] = {name: selected[name] for name in notes}
    return json.dumps(document, indent=2, ensure_ascii=False)


def paste(
    project: Project, level: str, text: str, at: Point, folder: Path
) -> tuple[Project, list[str], list[str]]:
    """Paste copied text. Return the project and the names of the new nodes and notes."""
    fragment = project_from_json(text)
    places = list(places_of(fragment).values()) or [n.position for n in fragment.notes.values()]
    left, top = (min((place[axis] for place in places), default=0) for axis in (0, 1))
    project, node_ids = copy_paste.paste(project, text, level=level, at=at, folder=folder)
    names = []
    for note in fragment.notes.values():
        position = note.position[0] + at[0] - left, note.position[1] + at[1] - top
        project, name = put_note(project, level, note.changed(position=position))
        names.append(name)
    nodes = [split_id(node_id)[1] for node_id in node_ids]
    return uncovered(project, level, nodes, names), nodes, names
