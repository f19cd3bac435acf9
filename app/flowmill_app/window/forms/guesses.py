"""The values that a new node starts with, where its surroundings leave an obvious one."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator

from flowmill._util.messages import Location
from flowmill.project.file_names import rewrite_paths
from flowmill.sdk.settings_schema import Schema, applies
from flowmill.session import Session
from flowmill.values.types import type_name
from flowmill_app.window.forms.state import FormState, Guess


def guesses_for(state: FormState, session: Session) -> dict[Location, Guess]:
    """Guess the required settings that are empty: an export's file, and the only fitting column."""
    guesses: dict[Location, Guess] = {}
    for location, hints in _required_editors(state.schema, ()):
        if state.get(location):
            continue
        only = hints["only"]
        if hints["kind"] == "output_file" and only:
            guesses[location] = Guess(_unused_file(session, only[0]), "")
        elif hints["kind"] == "column":
            columns = state.columns_at(hints["port"]) or {}
            fitting = [name for name in columns if not only or type_name(columns[name]) in only]
            if len(fitting) == 1:
                guesses[location] = Guess(fitting[0], "Filled in, as no other column fits.")
    # A column that fits two settings answers neither.
    uses = Counter(guess.value for guess in guesses.values())
    return {location: guess for location, guess in guesses.items() if uses[guess.value] == 1}


def _required_editors(schema: Schema, location: Location) -> Iterator[tuple[Location, Schema]]:
    """List the editor hints of the required settings, and of those in a required first row."""
    for name in schema.get("required", ()):
        setting = schema["properties"][name]
        if not applies(schema, name, {}):
            continue
        if "x-editor" in setting:
            yield (*location, name), setting["x-editor"]
        elif "items" in setting:
            yield from _required_editors(setting["items"], (*location, name, 0))


def _unused_file(session: Session, ending: str) -> str:
    """Name a file after the project, unlike any that exists or that another node names."""
    named = set()

    def note(path: str) -> str:
        named.add(os.path.basename(path).casefold())
        return path

    rewrite_paths(session.project, note)
    stem = session.path.stem if session.path else "result"
    names = (f"{stem} {n}{ending}" if n > 1 else stem + ending for n in itertools.count(1))
    return next(
        name
        for name in names
        if name.casefold() not in named and not os.path.lexists(session.folder / name)
    )
