"""Checks a node's formulas while its input's columns or its variables are not yet known."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from flowmill._util.lazy_imports import pl
from flowmill._util.messages import Location, NodeError
from flowmill.planning.node_state import StepState
from flowmill.sdk.settings_schema import Schema, edited_texts, schema_of


def formula_faults(
    node: StepState, columns: Mapping[str, Collection[str] | None]
) -> Iterator[NodeError]:
    """Give the errors in a node's formulas that no column's type and no variable can mend."""
    node_type, settings = node.step.node_type, dict(node.step.spec.settings)
    schema = schema_of(node_type.settings_model)
    first = next((port.name for port in node_type.inputs if port.kind == "table"), "")
    for edited in (each for each in edited_texts(schema, settings) if each.kind == "formula"):
        from flowmill import formula

        text, sums_up = edited.text, "group" in edited.only
        names = columns.get(edited.port or first)
        if names is None or sums_up:
            names = formula.columns_in(text)
        own = names_made_before(schema, settings, edited.location)
        untyped = dict.fromkeys([*names, *own], pl.Null())
        variables = dict.fromkeys(formula.variables_in(text))
        if text.strip() and (fault := formula.check(text, untyped, variables, sums_up)):
            yield NodeError(fault.problem, fault.remedy, setting=edited.location)


def names_made_before(schema: Schema, settings: Mapping[str, Any], formula: Location) -> list[str]:
    """List the names of a node's own results that this formula of its can use.

    Those are the names in earlier rows of the formula's list, and the name of its own result if it
    stands alone and reads other rows.
    """
    from flowmill.formula import reads_other_rows

    if len(formula) == 1:
        text = settings.get(str(formula[0]))
        is_recurring = isinstance(text, str) and reads_other_rows(text)
        return result_names(schema, settings) if is_recurring else []
    name, place = str(formula[0]), formula[1]
    rows = settings.get(name)
    if not isinstance(rows, list) or not isinstance(place, int):
        return []
    item = schema["properties"][name]["items"]
    return [result for row in rows[:place] for result in result_names(item, row)]


def result_names(schema: Schema, value: Any) -> list[str]:
    """List what a node calls its results: the texts that are required and have no editor."""
    if isinstance(value, list) and "x-column-grid" not in schema:
        return [name for item in value for name in result_names(schema.get("items", {}), item)]
    if isinstance(value, Mapping):
        fields = schema.get("properties", {}).items()
        return [n for key, p in fields for n in result_names(p, value.get(key, p.get("default")))]
    is_name = schema.get("minLength") and "x-editor" not in schema
    return [value] if is_name and value and isinstance(value, str) else []
