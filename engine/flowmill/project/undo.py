"""The snapshots that Undo and Redo go back and forth through."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from flowmill.project.model import Project

UNDO_STEPS = 200


@dataclass(frozen=True)
class Snapshot:
    """A project as it was before an edit, or before that edit was undone."""

    label: str
    project: Project
    # By step, the result that was current then, which is kept on disk for it.
    results: Mapping[str, str]
    merge_key: str
    # The ids that nodes have in its project, where they differ.
    moved: Mapping[str, str]


class UndoHistory:
    """The snapshots to undo and to redo, each with the next one last."""

    def __init__(self) -> None:
        self.undo: list[Snapshot] = []
        self.redo: list[Snapshot] = []

    def add(self, snapshot: Snapshot) -> None:
        """Record an edit. Edits in a row with the same merge key share the first one's snapshot."""
        last_key = self.undo[-1].merge_key if self.undo and not self.redo else ""
        if not last_key or last_key != snapshot.merge_key:
            self.undo = [*self.undo[1 - UNDO_STEPS :], snapshot]
        self.redo = []

    def rewrite(self, change: Callable[[Project], Project]) -> None:
        self.undo = [replace(each, project=change(each.project)) for each in self.undo]
        self.redo = [replace(each, project=change(each.project)) for each in self.redo]
