from typing import Annotated, Literal

from pydantic import Field

from flowmill import InputColumn, Node, NodeSettings, ShownWhen, Table, TablePort, col, pl
from flowmill.sdk.joins import together
from flowmill.sdk.tables import hidden_field
from flowmill.sdk.values import fold_case
from flowmill_nodes._common.row_order import OrderBy, code_of, within


class DistinctSettings(NodeSettings):
    columns: list[InputColumn] = Field(
        [],
        title="Compare",
        description="Rows that agree in these columns are duplicates. If empty, all columns are "
        "compared.",
    )
    keep: Literal["first", "last", "only_once"] = Field(
        "first",
        description="Which row of each set of duplicates to keep. "
        '"Only once" keeps just the rows that have no duplicate.',
    )
    order_by: Annotated[OrderBy, ShownWhen("keep", ("first", "last"))] = Field([])
    ignore_case: bool = Field(False, description="Count text as equal whatever its letter case.")


class Distinct(Node[DistinctSettings]):
    """Remove duplicate rows.

    Every row goes to exactly one of the two outputs, in the input's order. Two missing values count
    as equal. To keep each customer's earliest row, choose the customer under "Compare" and the date
    under "In order of".
    """

    title = "Distinct"
    icon = "content-duplicate"
    keywords = (
        *("unique", "deduplicate", "remove duplicates", "duplicate row filter", "keep duplicates"),
        "dedupe",
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("distinct"), TablePort("duplicates"))

    @classmethod
    def summary(cls, settings: DistinctSettings) -> str:
        return ", ".join(settings.columns) or "all columns"

    def build(self, settings: DistinctSettings, table: Table) -> tuple[Table, Table]:
        keys = {
            hidden_field(): fold_case(col(name))
            if settings.ignore_case and table.dtype(name) == pl.String
            else code_of(table, name)
            for name in settings.columns or table.columns
        }
        key = together(list(keys.values()))
        if settings.keep == "only_once":
            return table.split(key.is_unique())
        chosen = key.is_first_distinct() if settings.keep == "first" else key.is_last_distinct()
        kept, duplicates = table.split(within(chosen, table, (), settings.order_by))
        if settings.keep == "last" or settings.order_by:
            return kept, duplicates
        # The same rows, found in two thirds of the time.
        kept = table.with_hidden(keys).pick_rows(
            lambda rows: rows.unique(list(keys), keep="first", maintain_order=True).drop(*keys)
        )
        return kept, table.rest_after(kept, duplicates)
