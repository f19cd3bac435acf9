import re
from typing import Annotated, Literal

from pydantic import Field

from flowmill import (
    Advanced,
    FilledText,
    Hints,
    InputColumn,
    Node,
    NodeError,
    NodeSettings,
    Table,
    TablePort,
    col,
    counted,
    pl,
)
from flowmill.sdk.values import TypeName, aggregate, is_among, sort_keys


class FilterColumnsSettings(NodeSettings):
    remove: list[InputColumn] = Field([], description="The columns to leave out.")
    keep: list[InputColumn] = Field(
        [], title="Keep only", description="The columns to keep, in this order."
    )
    move_first: list[InputColumn] = Field(
        [], title="Move to the front", description="Columns that come first, in this order."
    )
    remove_matching: Annotated[list[FilledText], Advanced()] = Field(
        [], description="Leave out names like these: * is any text and ? any one character."
    )
    keep_matching: Annotated[list[FilledText], Advanced()] = Field(
        [], description="Keep names like these: * is any text and ? any one character."
    )
    remove_types: Annotated[list[TypeName], Advanced()] = Field(
        [], description="Leave out every column of these types. Number includes decimal."
    )
    keep_types: Annotated[list[TypeName], Advanced()] = Field(
        [], description="Keep every column of these types. Number includes decimal."
    )
    remove_empty: Annotated[bool, Advanced()] = Field(
        False, description="Leave out columns in which every value is missing."
    )
    order: Annotated[Literal["as_chosen", "as_input", "alphabetical"], Advanced()] = Field(
        "as_chosen", description="The order of the columns that are not moved to the front."
    )


class FilterColumns(Node[FilterColumnsSettings]):
    """Keep, remove and reorder columns.

    Choose columns by name, by type or by a pattern such as `Sales *`, which ignores letter case. If
    you choose none to keep, all are kept. A column that is both kept and removed is removed.
    """

    title = "Filter Columns"
    icon = "table-column-remove"
    keywords = (
        *("select", "column filter", "drop", "delete", "reorder", "resorter", "choosecols"),
        *("remove columns", "remove other columns", "hide columns", "dynamic select"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"),)
    hints = Hints(streamable=True, row_wise=lambda settings: not settings.remove_empty)

    @classmethod
    def summary(cls, settings: FilterColumnsSettings) -> str:
        if removed := [*settings.remove, *settings.remove_matching, *settings.remove_types]:
            return f"without {', '.join(removed)}"
        return ", ".join([*settings.keep, *settings.keep_matching, *settings.keep_types])

    def build(self, settings: FilterColumnsSettings, table: Table) -> Table:
        kept = table.columns
        if settings.keep or settings.keep_matching or settings.keep_types:
            kept = _chosen(table, settings.keep, settings.keep_matching, settings.keep_types)
        removed = set(
            _chosen(table, settings.remove, settings.remove_matching, settings.remove_types)
        )
        if settings.remove_empty:
            removed.update(self._empty_columns(table))
        if settings.order == "as_input":
            kept = sorted(kept, key={name: n for n, name in enumerate(table.columns)}.__getitem__)
        elif settings.order == "alphabetical":
            kept = _alphabetical(kept)
        names = [name for name in (*settings.move_first, *kept) if name not in removed]
        if not names:
            raise NodeError("No column would be left.", "Keep at least one column.")
        return table.select(names)

    def _empty_columns(self, table: Table) -> list[str]:
        count = {name: aggregate("count", col(name), dtype) for name, dtype in table.schema.items()}
        counts = table.group([], count).collect()
        empty = [column.name for column in counts if not column[0]]
        # Without any value there is no telling which columns are unused.
        if len(empty) == counts.width:
            return []
        if empty:
            self.context.info(f"Removed {counted(len(empty), 'empty column')}.")
        return empty


def _alphabetical(names: list[str]) -> list[str]:
    listed = pl.DataFrame({"name": names}, {"name": pl.String})
    return listed.sort(sort_keys(pl.col("name"), pl.String()))["name"].to_list()


def _chosen(
    table: Table, names: list[str], patterns: list[str], types: list[TypeName]
) -> list[str]:
    wildcards = [re.escape(text).replace(r"\*", ".*").replace(r"\?", ".") for text in patterns]
    return names + [
        name
        for name, dtype in table.schema.items()
        if is_among(dtype, types)
        or any(re.fullmatch(wildcard, name, re.IGNORECASE | re.DOTALL) for wildcard in wildcards)
    ]
