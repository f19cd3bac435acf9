from typing import Annotated, Literal

from pydantic import Field

from flowmill import Hints, Node, NodeSettings, ShownWhen, Table, TablePort, counted, pl
from flowmill.sdk.tables import hidden_field
from flowmill_nodes._common.row_order import (
    GroupBy,
    OrderBy,
    Seed,
    key_of,
    over,
    position,
    share_of,
    shuffled_position,
    within,
)

_IN_ORDER = ("first", "last", "skip_first", "skip_last", "every_nth")


class SampleSettings(NodeSettings):
    method: Literal["first", "last", "random", "skip_first", "skip_last", "every_nth"] = Field(
        "first", title="Take", description="Which rows to take."
    )
    measure: Literal["rows", "percent"] = Field(
        "rows", title="Measured in", description="A number of rows, or a share of them."
    )
    rows: Annotated[int, ShownWhen("measure", ("rows",))] = Field(
        100, ge=1, lt=2**32, description="How many rows to take or skip, or the N of every Nth."
    )
    percent: Annotated[float, ShownWhen("measure", ("percent",))] = Field(
        10, ge=0, le=100, description="The share of rows to take or skip."
    )
    group_by: GroupBy = Field([])
    order_by: Annotated[OrderBy, ShownWhen("method", _IN_ORDER)] = Field([])
    seed: Annotated[Seed, ShownWhen("method", ("random",))] = 1

    @property
    def goes_by_row_number(self) -> bool:
        is_plain = self.measure == "rows" and not (self.group_by or self.order_by)
        return is_plain and self.method in ("first", "skip_first", "every_nth")


class Sample(Node[SampleSettings]):
    """Take the first, last or random rows, of the table or of each group.

    Rows keep the input's order, and the others go to the second output. A percentage is rounded to
    whole rows, with halves rounded up. Every Nth row starts with the first row. For each region's
    three largest orders, take the first 3 within each region, in descending order of amount.
    """

    title = "Sample"
    icon = "eyedropper"
    keywords = (
        *("head", "tail", "top n", "top k", "limit", "skip", "row sampling", "take", "random"),
        *("keep top rows", "remove top rows", "select records", "top 10", "top k row filter"),
        *("keep bottom rows", "remove bottom rows", "remove alternate rows", "random % sample"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("sample"), TablePort("rest"))
    hints = Hints(takes_stream=lambda settings, _: settings.goes_by_row_number)

    @classmethod
    def summary(cls, settings: SampleSettings) -> str:
        in_rows = settings.measure == "rows"
        amount = counted(settings.rows, "row") if in_rows else f"{settings.percent:g}%"
        return f"{settings.method.replace('_', ' ')}: {amount}"

    def build(self, settings: SampleSettings, table: Table) -> tuple[Table, Table]:
        place, size = position(), pl.len().cast(pl.Int64)
        if settings.goes_by_row_number:
            # Polars would read a stream twice to number its rows in an expression.
            number = hidden_field()
            table, place = table.prepared(lambda rows: rows.with_row_index(number)), pl.col(number)
        in_rows = settings.measure == "rows"
        amount = pl.lit(settings.rows) if in_rows else share_of(size, settings.percent)
        if settings.method == "random":
            # One shuffle for the whole table: one for each group would pick the same places in all.
            shuffled = shuffled_position(settings.seed)
            groups = [key_of(table, name) for name in settings.group_by]
            taken = over(place < amount, groups, [shuffled]) if groups else shuffled < amount
            return table.split(taken)
        share = round(settings.percent * 10**6)
        evenly = place % settings.rows == 0 if in_rows else place * share % 10**8 < share
        taken = {
            "first": place < amount,
            "last": place >= size - amount,
            "skip_first": place >= amount,
            "skip_last": place < size - amount,
            "every_nth": evenly,
        }[settings.method]
        return table.split(within(taken, table, settings.group_by, settings.order_by))
