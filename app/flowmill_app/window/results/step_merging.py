"""Folds a step from the grid into the node before it, where one node gives the same rows as two."""

from collections.abc import Callable, Mapping, Sequence
from unicodedata import normalize

from pydantic import ValidationError

from flowmill.inspection.trial import NodeRecipe
from flowmill.project.model import NodeSpec
from flowmill.sdk import registry
from flowmill.values.types import NUMERIC, TypeName
from flowmill_app.window.results.step_renaming import Settings, renamed_at_origin

Types = Mapping[str, TypeName]
# Change Type lets a value pass that Select Columns would fail on. These conversions have none.
_SAFE_CONVERSIONS: dict[TypeName, tuple[TypeName, ...]] = {
    "integer": ("number", "decimal"),
    "decimal": ("number",),
    "boolean": (*NUMERIC,),
    "date": ("datetime",),
    "datetime": ("date", "time"),
    "time": ("duration",),
}


def merged_settings(
    node: NodeSpec, step: NodeRecipe, types: Types, made: Sequence[str] = ()
) -> Settings | None:
    """Return settings that do the node's work and then the step's, or None if there are none.

    `types` are those of the columns between the two, and `made` are those that the node added.
    """
    node_type, step_type = registry.find(node.type), registry.find(step.type)
    if node.disabled or not node_type or not step_type:
        return None
    model = node_type.settings_model
    try:
        old = model.model_validate(node.settings).model_dump()
        new = step_type.settings_model.model_validate(step.settings).model_dump()
    except ValidationError:
        return None  # The node is not set up yet, or takes a setting from a variable.
    changes = None
    if node.type == step.type and (merge := _MERGERS.get(step.type)):
        changes = merge(old, new, types)
    elif node.type == "select_columns":
        changes = _into_select_columns(old, step.type, new, types)
    elif step.type == "rename" and len(new["columns"]) == 1:
        [entry] = new["columns"]
        changes = renamed_at_origin(node.type, old, made, entry["column"], entry["name"])
    if changes is None:
        return None
    return model.model_validate(old | changes).model_dump(mode="json", exclude_defaults=True)


def _alike_except(old: Settings, new: Settings, *names: str) -> bool:
    return all(old[name] == new[name] for name in old if name not in names)


def _filter_rows(old: Settings, new: Settings, _: Types) -> Settings | None:
    if not _alike_except(old, new, "conditions", "condition") or old["match"] != "all":
        return None
    first, second = old["condition"].strip(), new["condition"]
    both = f"({first.removeprefix('=')}) AND {second}" if first and second else first or second
    return {"conditions": old["conditions"] + new["conditions"], "condition": both}


def _formula(old: Settings, new: Settings, _: Types) -> Settings | None:
    return {"formulas": old["formulas"] + new["formulas"]}


def _sort(old: Settings, new: Settings, _: Types) -> Settings | None:
    # Ties keep their order, so the earlier keys go on breaking them.
    named = {key["column"] for key in new["by"]}
    keys = new["by"] + [key for key in old["by"] if key["column"] not in named]
    return {"by": keys} if _alike_except(old, new, "by") else None


def _rename(old: Settings, new: Settings, _: Types) -> Settings | None:
    if {old["method"], new["method"]} != {"list"}:
        return None
    later = {entry["column"]: entry["name"] for entry in new["columns"]}
    names = {entry["column"]: later.pop(entry["name"], entry["name"]) for entry in old["columns"]}
    return {"columns": [{"column": c, "name": name} for c, name in (names | later).items()]}


def _change_type(old: Settings, new: Settings, _: Types) -> Settings | None:
    first, second = ({entry["column"] for entry in each["columns"]} for each in (old, new))
    if first & second or not _alike_except(old, new, "columns"):
        return None
    return {"columns": old["columns"] + new["columns"]}


def _filter_columns(old: Settings, new: Settings, _: Types) -> Settings | None:
    if not _alike_except(old, new, "remove", "keep", "move_first"):
        return None
    if new["keep"]:
        return new
    front = dict.fromkeys(new["move_first"] + old["move_first"])
    return {
        "remove": old["remove"] + new["remove"],
        "move_first": [name for name in front if name not in new["remove"]],
    }


def _into_select_columns(old: Settings, kind: str, new: Settings, types: Types) -> Settings | None:
    # Every column is listed, since the places of unlisted ones depend on those of the others.
    listed = {entry["name"] or entry["column"]: entry for entry in old["columns"] if entry["keep"]}
    if not listed.keys() <= types.keys():
        return None  # A name comes from a variable.
    kept = {name: listed.get(name, {"column": name}) for name in types}
    removed = [entry for entry in old["columns"] if not entry["keep"]]
    rule = old["other_columns"]
    if kind == "rename" and new["method"] == "list":
        for change in new["columns"]:
            entry = kept[change["column"]]
            entry["name"] = "" if change["name"] == entry["column"] else change["name"]
    elif kind == "filter_columns":
        order = (*new["move_first"], *(new["keep"] or types))
        remaining = {name: kept.pop(name) for name in dict.fromkeys(order)}
        dropped = [*kept.values(), *(remaining.pop(name) for name in new["remove"])]
        removed += [{"column": entry["column"], "keep": False} for entry in dropped]
        kept, rule = remaining, "remove" if new["keep"] and rule != "fail" else rule
    elif kind == "change_type":
        for change in new["columns"]:
            entry, safe = kept[change["column"]], _SAFE_CONVERSIONS.get(types[change["column"]], ())
            if entry.get("type") or entry.get("format") or change["type"] not in ("text", *safe):
                return None
            entry["type"] = change["type"]
    else:
        return None
    return {"columns": [*kept.values(), *removed], "other_columns": rule}


def _on_more_columns(old: Settings, new: Settings, _: Types) -> Settings | None:
    # No columns at all means every column.
    is_apart = old["columns"] and not set(old["columns"]) & set(new["columns"])
    if is_apart and _alike_except(old, new, "columns"):
        return {"columns": old["columns"] + new["columns"]}
    return None


def _clean_text(old: Settings, new: Settings, types: Types) -> Settings | None:
    if set(old["columns"]) != set(new["columns"]):
        return _on_more_columns(old, new, types)
    cases = {old["case"], new["case"]} - {"unchanged"}
    if len(cases) > 1 or new["remove"]:
        return None
    switches = {
        name: old[name] or new[name] for name in ("trim", "single_spaces", "empty_as_missing")
    }
    return {**switches, "case": cases.pop() if cases else "unchanged"}


def _replace(old: Settings, new: Settings, types: Types) -> Settings | None:
    if not _alike_except(old, new, "replacements"):
        return _on_more_columns(old, new, types)
    if old["match"] == "whole_value":
        # One node replaces a whole value only once, and a number has many spellings.
        used = {normalize("NFC", text) for pair in old["replacements"] for text in pair.values()}
        is_text = all(types.get(name) == "text" for name in new["columns"])
        if not is_text or any(normalize("NFC", p["find"]) in used for p in new["replacements"]):
            return None
    return {"replacements": old["replacements"] + new["replacements"]}


# Each takes both nodes' whole settings, and returns those of the first that change.
_MERGERS: dict[str, Callable[[Settings, Settings, Types], Settings | None]] = {
    "filter_rows": _filter_rows,
    "formula": _formula,
    "sort": _sort,
    "rename": _rename,
    "change_type": _change_type,
    "filter_columns": _filter_columns,
    "missing_values": _on_more_columns,
    "clean_text": _clean_text,
    "replace": _replace,
}
