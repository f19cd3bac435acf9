"""Actions that line nodes up, or lay a whole level out."""

import functools
from collections.abc import Callable, Mapping

from flowmill.project.layout import automatic_layout
from flowmill.project.model import Point, Project
from flowmill_app.window.action_table import ACTIONS
from flowmill_app.window.canvas import project_edits
from flowmill_app.window.canvas.project_edits import Axis, aligned, distributed
from flowmill_app.window.canvas.viewer import Viewer

_Rule = Callable[[Mapping[str, Point], Axis], dict[str, Point]]
# The rule with its axis, and the fewest nodes that it makes sense for.
_ARRANGEMENTS: dict[str, tuple[_Rule, Axis, int]] = {
    "arrange.row": (aligned, 1, 2),
    "arrange.column": (aligned, 0, 2),
    "arrange.across": (distributed, 0, 3),
    "arrange.down": (distributed, 1, 3),
}


class LayoutActions:
    """The Arrange submenu and Automatic layout."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._diagram = viewer, viewer.diagram
        workspace = self._workspace = viewer.diagram.workspace
        for id, (rule, axis, fewest) in _ARRANGEMENTS.items():
            run = functools.partial(self._arrange, ACTIONS[id].title, rule, axis)
            enabled = functools.partial(self._has_selected, fewest)
            workspace.actions.add(id, run, enabled=enabled)
        has_nodes = workspace.if_editable(lambda: self._diagram.graph.nodes)
        workspace.actions.add("arrange.automatic", self._lay_out, enabled=has_nodes)

    def _has_selected(self, fewest: int) -> bool:
        return not self._workspace.read_only and len(self._workspace.selection) >= fewest

    def _arrange(self, label: str, rule: _Rule, axis: Axis) -> None:
        places = project_edits.places_of(self._diagram.graph)
        moved = rule({name: places[name] for name in self._diagram.selected_nodes}, axis)
        self._workspace.edit(
            label, lambda p: project_edits.move(p, self._workspace.level, moved, {})
        )

    def _lay_out(self) -> None:
        self._workspace.edit("Automatic layout", self._laid_out)
        self._viewer.fit(self._diagram.extent())

    def _laid_out(self, project: Project) -> Project:
        """Lay the level out clear of its comments, and fit each frame around its nodes."""
        level, nodes = self._workspace.level, self._diagram.nodes
        places = automatic_layout(project.graph(level))
        project = project_edits.move(project, level, places, {})
        project = project_edits.uncovered(project, level, places)
        places = project_edits.places_of(project.graph(level))
        for name, frame in self._diagram.notes.items():
            framed = [
                places[n] for n in places if frame.is_frame and frame.body.contains(nodes[n].point)
            ]
            if framed:
                project, _ = project_edits.put_note(
                    project, level, project_edits.around(frame.note, framed), name
                )
        return project
