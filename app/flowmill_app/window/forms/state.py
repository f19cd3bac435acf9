"""The values in a form and what surrounds them. Editors read and write only this."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PySide6.QtCore import QObject, Signal

from flowmill import Message
from flowmill._util.messages import Location
from flowmill.inspection.preview import Columns
from flowmill.inspection.visible_rows import Rows
from flowmill.sdk.settings_schema import Schema, dependents
from flowmill.values.variables import Variable

if TYPE_CHECKING:
    from flowmill_app.window.forms.editor import Editor

# Put in place of a value, it takes the setting out, so that its default applies.
UNSET: Any = object()


class Guess(NamedTuple):
    """A value that a new node was started with, and the reason that the form gives for it."""

    value: str
    reason: str


class FormState(QObject):
    """A form's values, and the columns, variables and messages that its editors need."""

    edited = Signal(object)  # The Location.
    # The user is done with a field: Enter, a choice, or leaving it.
    settled = Signal()
    refresh_requested = Signal()
    # The focus may go on from this editor, after a click (True) or after Enter.
    left = Signal(object, bool)

    def __init__(
        self,
        parent: QObject,
        schema: Schema,
        values: Mapping[str, Any],
        editor_for: Callable[[Schema, Any, Location], type[Editor]],
    ) -> None:
        super().__init__(parent)
        self.schema, self.values, self.editor_for = schema, dict(values), editor_for
        # By table input, in their order; None where they are not known.
        self.columns: Mapping[str, Columns | None] = {}
        # Where they are not known, those of a sample. They are offered, but others may exist.
        self.likely_columns: Mapping[str, Columns] = {}
        # By input that takes many links, the titles of the nodes that feed it.
        self.linked: Mapping[str, Sequence[str]] = {}
        # What the node gave when its settings were last complete.
        self.own_columns: Columns = {}
        self.variables: Mapping[str, Variable] = {}
        self.offers_variables = False
        self.detected: Mapping[str, Any] = {}
        self.guesses: Mapping[Location, Guess] = {}
        self.messages: Sequence[Message] = ()
        self.folder = Path.cwd()
        # Where choosing a file starts, if not in `folder`.
        self.data_folder: Callable[[], Path | None] = lambda: None
        self.read_only = False
        # Set when an editor is made, after which the Tab order needs setting.
        self.is_rebuilt = False
        # Takes the values and a setting's name. Called off the interface thread.
        self.choices: Callable[[Mapping[str, Any], str], Sequence[str]] = lambda *_: ()
        # Takes the name of a column of the first input. Called off the interface thread.
        self.column_values: Callable[[str], Sequence[str]] = lambda _: ()
        # Gives the first input's rows, and a remark on them. Called off the interface thread.
        self.input_rows: Callable[[], tuple[Rows | None, str]] = lambda: (None, "")
        # Changes whenever those rows do.
        self.input_version: object = None

    def columns_at(self, port: str) -> Columns | None:
        return self.columns.get(port or next(iter(self.columns), ""))

    def offered_at(self, port: str) -> Columns:
        port = port or next(iter(self.columns), "")
        return self.columns.get(port) or self.likely_columns.get(port, {})

    def get(self, location: Location) -> Any:
        """Return the stored value, or else the default."""
        schema, value = self.schema, self.values
        for step in location:
            schema, value = _child(schema, value, step)
        return value

    def put(self, location: Location, value: Any, *, typing: bool = False) -> None:
        values = with_value(self.schema, self.values, location, value)
        if values != self.values and not self.read_only:
            self.values = values
            self.edited.emit(location)
        if not typing:
            self.settled.emit()


def _child(schema: Schema, value: Any, step: str | int) -> tuple[Schema, Any]:
    if isinstance(step, int):
        is_there = isinstance(value, list) and step < len(value)
        return schema["items"], value[step] if is_there else None
    child = schema["properties"][step]
    return child, (value if isinstance(value, dict) else {}).get(step, child.get("default"))


def with_value(schema: Schema, value: Any, location: Location, new: Any) -> Any:
    """Copy settings with another value at one place, and leave out a value that is the default."""
    if not location:
        return new
    step = location[0]
    child, old = _child(schema, value, step)
    new = with_value(child, old, location[1:], new)
    if isinstance(step, int):
        items = value if isinstance(value, list) else []
        return [*items[:step], "" if new is UNSET else new, *items[step + 1 :]]
    values = {**(value if isinstance(value, dict) else {}), step: new}
    if new is UNSET or (new == child.get("default", UNSET) and not _is_mode(schema, step)):
        del values[step]
    # Without its mode, a value that another mode left behind would seem to be meant.
    while rule := schema["properties"][step].get("x-shown-when"):
        step = rule["setting"]
        if _is_mode(schema, step):
            values.setdefault(step, schema["properties"][step]["default"])
    return values


def _is_mode(schema: Schema, name: str) -> bool:
    """Tell whether a setting switches others on, some of which its default leaves off."""
    settings = schema["properties"]
    return "default" in settings[name] and any(
        settings[name]["default"] not in settings[dependent]["x-shown-when"]["values"]
        for dependent in dependents(schema, name)
    )
