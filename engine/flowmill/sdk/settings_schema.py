"""A node's settings as JSON Schema, and a walk over stored settings that the schema guides."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from flowmill._util.messages import Location
from flowmill.values.settings import NodeSettings

Schema = dict[str, Any]
PATH_EDITORS = ("input_file", "output_file", "folder")


@dataclass(frozen=True)
class EditedText:
    """One text in a node's settings that has an editor, such as a column's name or a formula."""

    location: Location
    kind: str
    port: str
    text: str
    only: tuple[str, ...] = ()


class _WithAllDefaults(GenerateJsonSchema):
    def get_default_value(self, schema: Any) -> Any:
        factory = schema.get("default_factory")
        return factory() if factory else super().get_default_value(schema)


@functools.cache
def schema_of(model: type[NodeSettings]) -> Schema:
    """Give a model's schema with references written out, and `X | None` as "x-nullable"."""
    whole = model.model_json_schema(schema_generator=_WithAllDefaults)
    definitions = whole.pop("$defs", {})

    def inlined(schema: Schema) -> Schema:
        schema = dict(schema)
        if reference := schema.pop("$ref", None):
            return inlined({**definitions[reference.rpartition("/")[2]], **schema})
        options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
        if len(options) == 1:
            del schema["anyOf"]
            return inlined({**options[0], **schema, "x-nullable": True})
        if "items" in schema:
            schema["items"] = inlined(schema["items"])
        if isinstance(schema.get("additionalProperties"), dict):
            schema["additionalProperties"] = inlined(schema["additionalProperties"])
        if "properties" in schema:
            schema["properties"] = {name: inlined(p) for name, p in schema["properties"].items()}
        return schema

    return inlined(whole)


def variable_in(value: Any) -> str | None:
    """Give the variable that a setting names in place of a value, if any."""
    if isinstance(value, dict) and len(value) == 1 and isinstance(value.get("variable"), str):
        return str(value["variable"])
    return None


def variables_within(values: Iterable[Any]) -> Iterator[str]:
    """List the variables that settings name in place of values, at any depth."""
    for value in values:
        if (name := variable_in(value)) is not None:
            yield name
        elif isinstance(value, dict | list):
            yield from variables_within(value.values() if isinstance(value, dict) else value)


def editor_of(schema: Schema, setting: str) -> str | None:
    """Give the kind of a setting's editor, if it has one."""
    editor = schema.get("properties", {}).get(setting, {}).get("x-editor")
    return str(editor["kind"]) if editor else None


def without_output_choices(schema: Schema, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the settings with which a node, such as Join, chooses among its own columns."""
    grid = schema.get("properties", {}).get("columns", {}).get("x-column-grid")
    choices = ("columns", "other_columns") if grid == "own_columns" else ()
    return {name: value for name, value in settings.items() if name not in choices}


def path_variables(
    schema: Schema, settings: Mapping[str, Any], editors: Collection[str] = PATH_EDITORS
) -> list[str]:
    """List the variables that settings take a file's or a folder's name from."""
    paths = (v for setting, v in settings.items() if editor_of(schema, setting) in editors)
    return [name for name in map(variable_in, paths) if name is not None]


def applies(schema: Schema, name: str, values: Mapping[str, Any]) -> bool:
    """Tell whether a setting is in use, given its siblings."""
    rule = schema["properties"][name].get("x-shown-when")
    if rule is None:
        return True
    sibling = rule["setting"]
    chosen = values.get(sibling, schema["properties"][sibling].get("default"))
    return applies(schema, sibling, values) and (
        variable_in(chosen) is not None or chosen in rule["values"]
    )


def dependents(schema: Schema, mode: str) -> list[str]:
    """List the settings that apply only while a sibling, their mode, has certain values."""
    rules = ((name, child.get("x-shown-when")) for name, child in schema["properties"].items())
    return [name for name, rule in rules if rule and rule["setting"] == mode]


def edited_texts(schema: Schema, value: Any, location: Location = ()) -> Iterator[EditedText]:
    if isinstance(value, str) and value and (editor := schema.get("x-editor")):
        yield EditedText(location, editor["kind"], editor["port"], value, tuple(editor["only"]))
    elif isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from edited_texts(schema["items"], item, (*location, index))
    elif isinstance(value, dict):
        for name, child in schema.get("properties", {}).items():
            setting = value.get(name, child.get("default"))
            if setting and applies(schema, name, value):
                yield from edited_texts(child, setting, (*location, name))


def rewrite_texts(
    schema: Schema, settings: Mapping[str, Any], rewrite: Callable[[EditedText], str]
) -> dict[str, Any]:
    result = dict(settings)
    for edited in edited_texts(schema, dict(settings)):
        if (text := rewrite(edited)) != edited.text:
            result = replaced(result, edited.location, text)
    return result


def value_at(value: Any, location: Location) -> Any:
    for step in location:
        value = value[step]
    return value


def replaced(value: Any, location: Location, new: Any) -> Any:
    """Copy settings with another value at one place."""
    if not location:
        return new
    step, rest = location[0], location[1:]
    if isinstance(step, int):
        return [*value[:step], replaced(value[step], rest, new), *value[step + 1 :]]
    return {**value, step: replaced(value[step], rest, new) if step in value else new}


def groups_of_settings(
    schema: Schema,
    value: Any,
    location: Location = (),
    matters: Callable[[Schema], bool] = lambda _: True,
) -> Iterator[tuple[Location, Schema, Mapping[str, Any]]]:
    """List a node's own settings and those of each nested row, with their place and schema.

    A list is passed over unless the schema of its rows `matters`.
    """
    if location and variable_in(value) is not None:
        return
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value if matters(schema["items"]) else ()):
            yield from groups_of_settings(schema["items"], item, (*location, index), matters)
    elif isinstance(value, Mapping) and "properties" in schema:
        yield location, schema, value
        for name, child in schema["properties"].items():
            if name in value and applies(schema, name, value):
                yield from groups_of_settings(child, value[name], (*location, name), matters)
    elif isinstance(value, Mapping) and isinstance(schema.get("additionalProperties"), dict):
        child = schema["additionalProperties"]
        for name, item in value.items():
            yield from groups_of_settings(child, item, (*location, name), matters)


def describe_location(schema: Schema, location: Location) -> str:
    """Give, for example, '"Column" in entry 1 of "Sort by"'."""
    parts: list[str] = []
    for step in location:
        if isinstance(step, int):
            schema = schema.get("items", {})
            parts.append(f"entry {step + 1} of")
        elif step in schema.get("properties", {}):
            schema = schema["properties"][step]
            title = schema.get("title", step)
            # "Formula" says nothing new in a list of "Formulas".
            if f'"{title}s" in' not in parts:
                parts.append(f'"{title}" in')
    return " ".join(reversed(parts)).removesuffix(" in")


def initial_settings(model: type[NodeSettings]) -> dict[str, Any]:
    """Return what a new node starts with, where the default has to stay as stored projects need."""
    settings = schema_of(model).get("properties", {})
    return {name: each["x-initial"] for name, each in settings.items() if "x-initial" in each}
