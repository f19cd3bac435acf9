"""Inserts the steps that the user asked for in the grid into the flowchart."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from flowmill.inspection.trial import NodeRecipe
from flowmill.planning.commands import Command
from flowmill.planning.plan import Ref
from flowmill.project import edits, links
from flowmill.project.layout import COLUMN_WIDTH
from flowmill.project.model import INPUTS, Link, Project, join_id, split_id
from flowmill.project.node_types import type_of_node
from flowmill.values.types import TypeName
from flowmill_app.window.canvas import project_edits
from flowmill_app.window.results.step_merging import merged_settings
from flowmill_app.window.results.view_state import Filter, ViewState
from flowmill_app.window.workspace import Workspace


@dataclass(frozen=True)
class StepPlace:
    """The place in the flowchart whose rows the grid shows, where new steps go."""

    workspace: Workspace
    ref: Ref
    types: Mapping[str, TypeName]
    # The node and port of the input on show. Only that link then leads through the steps.
    input: tuple[str, str] | None
    # The columns that the node at `ref` added.
    made: Sequence[str]
    # Called with the output that is about to be shown in place of this one, and `is_named`.
    on_insert: Callable[[Ref, bool], None]

    def add(self, node_type: str, **settings: object) -> bool:
        return self.insert([NodeRecipe(node_type, settings)])

    def add_filter(self, added: Filter) -> None:
        self.insert(ViewState((added,)).recipes(self.types))

    def export(self, recipes: Sequence[NodeRecipe]) -> None:
        """Add steps that end in an export as a branch, and execute it."""
        workspace, ref = self.workspace, self.ref

        def edit(project: Project) -> Project:
            nonlocal ref
            for recipe in recipes:
                project, ref = inserted(project, ref, recipe, ())
            return project

        if self._is_ready() and workspace.edit("Add export", edit):
            workspace.show_node(ref.node)
            workspace.execute(Command("to_here", (ref.node,)))

    def _is_ready(self) -> bool:
        """Apply what a form still holds, and tell whether the place is still there."""
        self.workspace.commit_requested.emit()
        return self.workspace.project.has_node(split_id(self.ref.node)[0] or self.ref.node)

    def insert(self, recipes: Sequence[NodeRecipe], *, is_named: bool = False) -> bool:
        """Insert steps as one undo step, and show their result.

        The grid offers to name a new column, unless `is_named` says that this is done elsewhere.
        """
        workspace, ref = self.workspace, self.ref
        if not recipes or not self._is_ready():
            return False
        has_result = workspace.view.stored(ref) is not None

        def edit(project: Project) -> Project:
            nonlocal ref
            for recipe in recipes:
                project, ref = self._with_step(project, ref, recipe)
                if recipe.type == "rename":
                    workspace.renaming_started.emit(ref.node)
            return project

        if not workspace.edit("Add steps" if len(recipes) > 1 else "Add step", edit):
            return False
        self.on_insert(ref, is_named)
        workspace.results_requested.emit(*ref)
        workspace.reveal_requested.emit(ref.node)
        if has_result and workspace.view.status(ref.node).needed:
            workspace.execute(Command("to_here", (ref.node,)))
        return True

    def _with_step(self, project: Project, ref: Ref, recipe: NodeRecipe) -> tuple[Project, Ref]:
        level, name = split_id(ref.node)
        leaving = [k for k in project.graph(level).links if k.source == name and not k.is_order]
        onward = [
            link
            for link in leaving
            if link.source_port == ref.port
            and self.input in (None, (join_id(level, link.target), link.target_port))
        ]
        # Merging must change nothing that leaves the node by another link.
        if name != INPUTS and leaving == onward and ref == _first_output(project, ref.node):
            settings = merged_settings(project.node(ref.node), recipe, self.types, self.made)
            if settings is not None:
                return edits.configure(project, ref.node, settings), ref
        return inserted(project, ref, recipe, onward)


def _first_output(project: Project, node_id: str) -> Ref:
    return Ref(node_id, type_of_node(project, node_id).outputs[0].name)


def inserted(
    project: Project, ref: Ref, recipe: NodeRecipe, onward: Sequence[Link]
) -> tuple[Project, Ref]:
    """Add a node after an output, and let the `onward` links start from it."""
    level, source = split_id(ref.node)
    graph = project.graph(level)
    places = project_edits.places_of(graph)
    x, y = places.get(source, (0, 0))
    targets = {link.target for link in onward} & set(places)
    lacking = max((x + 2 * COLUMN_WIDTH - places[target][0] for target in targets), default=0)
    if lacking > COLUMN_WIDTH * 0.2:
        shift = min(lacking, 2 * COLUMN_WIDTH)
        later = links.reachable(targets, lambda n: (k.target for k in graph.links if k.source == n))
        moved = {n: (places[n][0] + shift, places[n][1]) for n in later & set(places)}
        project = project_edits.move(project, level, moved, {})
    place = project_edits.free_place(project.graph(level), (x + COLUMN_WIDTH, y))
    project, node_id = edits.add_node(project, *recipe, level=level, position=place)
    name, output = split_id(node_id)[1], _first_output(project, node_id)
    # Each link keeps its place in the list, which is the order of a Merge's inputs.
    rerouted = tuple(
        link._replace(source=name, source_port=output.port) if link in onward else link
        for link in graph.links
    )
    project = project.with_changes(level, links=rerouted)
    return edits.add_link(project, level, Link(source, ref.port, name, "")), output
