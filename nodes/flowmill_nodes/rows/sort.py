from typing import Annotated, Literal

from pydantic import Field

from flowmill import Advanced, Hints, Node, NodeSettings, Table, TablePort
from flowmill_nodes._common.row_order import SortKey, order_summary


class SortSettings(NodeSettings):
    by: list[SortKey] = Field(
        min_length=1, title="Sort by", description="Later columns break ties."
    )
    order: Annotated[Literal["dictionary", "as_stored"], Advanced()] = Field(
        "dictionary",
        description="As stored sorts like a database: text by character code, so that Z comes "
        "before a and 100 before 9, and a missing value is the lowest.",
    )


class Sort(Node[SortSettings]):
    """Put rows in order.

    Ties keep their input order, and missing values come last. Text sorts as in a dictionary: case
    and accents only break ties. Numbers, dates and times in a text column sort by their value, so 9
    comes before 100. If most values are of that kind, words such as "pending" come after them,
    whichever way you sort.
    """

    title = "Sort"
    icon = "sort"
    keywords = ("order", "arrange", "sorter", "sort rows", "sortby", "order by", "reverse rows")
    inputs = (TablePort("table"),)
    outputs = (TablePort("sorted"),)
    # Many rows are sorted twice as fast from disk, where only their keys are read.
    hints = Hints(takes_stream=lambda _, is_summed_up: is_summed_up)

    @classmethod
    def summary(cls, settings: SortSettings) -> str:
        return order_summary(settings.by)

    def build(self, settings: SortSettings, table: Table) -> Table:
        sort = table.sort_as_stored if settings.order == "as_stored" else table.sort
        return sort(
            [key.column for key in settings.by],
            descending=[key.descending for key in settings.by],
        )
