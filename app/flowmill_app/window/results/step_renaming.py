"""Renames a column in the node that made it, where that gives the same rows as a Rename node."""

from collections.abc import Callable, Sequence
from typing import Any

Settings = dict[str, Any]


def renamed_at_origin(
    node_type: str, settings: Settings, made: Sequence[str], old: str, new: str
) -> Settings | None:
    """Return the settings that change, or None if a step of its own is needed.

    `made` lists the columns that the node's input lacks, in their order.
    """
    rename = _RENAMERS.get(node_type)
    return rename(settings, made, old, new) if rename and old in made else None


def _is_read(name: str, formula: str) -> bool:
    """Tell whether a formula may depend on a column's name."""
    from flowmill.formula import columns_in

    names = {each.casefold() for each in columns_in(formula)}
    return name.casefold() in names or "COLUMNNAME" in formula.upper()


def _formula(settings: Settings, made: Sequence[str], old: str, new: str) -> Settings | None:
    entries = settings["formulas"]
    if any(_is_read(old, entry["formula"]) for entry in entries):
        return None
    return {"formulas": [e | {"column": new} if e["column"] == old else e for e in entries]}


def _multi_row(settings: Settings, made: Sequence[str], old: str, new: str) -> Settings | None:
    return None if _is_read(old, settings["formula"]) else {"column": new}


def _only_column(settings: Settings, made: Sequence[str], old: str, new: str) -> Settings | None:
    # The formulas of a loop in Generate Rows read the new column.
    return None if settings.get("until") == "condition" else {"name": new}


def _with_names(
    entries: list[Settings], made: Sequence[str], old: str, new: str
) -> list[Settings] | None:
    """Name all results, since one that is left to its node may depend on the others."""
    if len(entries) != len(made):
        return None
    pairs = zip(entries, made, strict=True)
    return [
        entry | {"name": new if name == old else entry["name"] or name} for entry, name in pairs
    ]


def _window_totals(settings: Settings, made: Sequence[str], old: str, new: str) -> Settings | None:
    totals = _with_names(settings["totals"], made, old, new)
    return {"totals": totals} if totals else None


def _aggregate(settings: Settings, made: Sequence[str], old: str, new: str) -> Settings | None:
    results = _with_names(settings["aggregations"], made, old, new)
    return {"aggregations": results} if results and not settings["formulas"] else None


def _unpivot(settings: Settings, made: Sequence[str], old: str, new: str) -> Settings | None:
    if len(made) != 2:
        return None
    names, values = (new if name == old else name for name in made)
    return {"name_column": names, "value_column": values}


def _split(settings: Settings, made: Sequence[str], old: str, new: str) -> Settings | None:
    # Naming the parts for the first time would also fix their number.
    names = settings["names"]
    return {"names": [new if name == old else name for name in names]} if old in names else None


_RENAMERS: dict[str, Callable[[Settings, Sequence[str], str, str], Settings | None]] = {
    "formula": _formula,
    "multi_row_formula": _multi_row,
    "rank": _only_column,
    "row_number": _only_column,
    "generate_rows": _only_column,
    "window_totals": _window_totals,
    "aggregate": _aggregate,
    "unpivot": _unpivot,
    "split_to_columns": _split,
}
