"""Finds settings that are given but not in effect, because the mode that uses them is not named.

A mode is a setting that others name in `ShownWhen`, such as Sample's `measure`. Settings that
name their mode may keep the values of other modes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from flowmill._util.messages import Location
from flowmill.sdk.settings_schema import Schema, applies, dependents, groups_of_settings, replaced


@dataclass(frozen=True)
class MissingMode:
    """A mode that is not named, though settings are given that its default ignores."""

    location: Location
    default: Any
    # The given settings that have no effect under the default.
    unused: tuple[str, ...]
    # The modes under which every given setting has an effect.
    candidates: tuple[Any, ...]


def missing_modes(schema: Schema, settings: Mapping[str, Any]) -> Iterator[MissingMode]:
    for location, group, values in groups_of_settings(schema, settings, matters=_has_modes):
        fields = group["properties"]
        for mode, field in fields.items():
            if mode in values or "default" not in field or not applies(group, mode, values):
                continue
            filled = [name for name in dependents(group, mode) if _is_given(group, name, values)]
            used_by = {name: fields[name]["x-shown-when"]["values"] for name in filled}
            if unused := tuple(name for name in filled if field["default"] not in used_by[name]):
                fitting = (m for m in used_by[unused[0]] if all(m in u for u in used_by.values()))
                yield MissingMode((*location, mode), field["default"], unused, tuple(fitting))


def with_implied_modes(schema: Schema, settings: dict[str, Any]) -> dict[str, Any]:
    """Name each missing mode for which the given settings leave only one choice."""
    for missing in missing_modes(schema, settings):
        if len(missing.candidates) == 1:
            named = replaced(settings, missing.location, missing.candidates[0])
            return with_implied_modes(schema, named)
    return settings


def _has_modes(schema: Schema) -> bool:
    inner = (schema.get("items"), schema.get("additionalProperties"))
    children = (*schema.get("properties", {}).values(), *inner)
    return "x-shown-when" in schema or any(_has_modes(c) for c in children if isinstance(c, dict))


def _is_given(group: Schema, name: str, values: Mapping[str, Any]) -> bool:
    """Whether a setting asks for something. `percent: 10` does, though it is the default."""
    value = values.get(name)
    if value in (None, "", []) or (value is False and not group["properties"][name].get("default")):
        return any(_is_given(group, dependent, values) for dependent in dependents(group, name))
    return True
