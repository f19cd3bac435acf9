from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from flowmill import InputColumn, Node, NodeSettings, ShownWhen, Table, TablePort, col, pl
from flowmill.table.names import hidden_field
from flowmill_nodes._windows import Seed, over, position, share_of


class SplitSettings(NodeSettings):
    percent: float = Field(
        80, ge=0, le=100, title="Percent to train", description="The first output's share of rows."
    )
    method: Literal["random", "in_order"] = Field(
        "random", description="Pick rows at random, or train on the first rows."
    )
    stratify_by: list[InputColumn] = Field(
        [], description="Keep the mix of these columns' values the same in both outputs."
    )
    seed: Annotated[Seed, ShownWhen("method", ("random",))] = 1


class Split(Node[SplitSettings]):
    """Divide rows into a training set and a test set.

    Every row leaves by exactly one output, in the input's order. The share is rounded to whole
    rows, halves up. When stratified, each class is within one row of its exact share, and a
    missing value is a class of its own.
    """

    type = "split"
    title = "Split"
    section = "Rows"
    icon = "call-split"
    keywords = ("train", "test", "partitioning", "create samples", "holdout", "stratified")
    inputs = (TablePort("table"),)
    outputs = (TablePort("train"), TablePort("test"))

    @classmethod
    def summary(cls, settings: SplitSettings) -> str:
        return f"{settings.percent:g}% / {100 - settings.percent:g}%"

    def build(self, settings: SplitSettings, table: Table) -> tuple[Table, Table]:
        at_random = settings.method == "random"
        place = position().shuffle(settings.seed) if at_random else position()
        if not settings.stratify_by:
            return table.split(place < share_of(pl.len(), settings.percent))
        classes = [col(name) for name in settings.stratify_by]
        # Rounding the running total, not each class, keeps many small classes from adding up wrong.
        size, opens_class = over(pl.len(), classes, ()), pl.struct(classes).is_first_distinct()
        so_far = pl.when(opens_class).then(size).otherwise(0).cum_sum()
        due = share_of(so_far, settings.percent) - share_of(so_far - size, settings.percent)
        quota = hidden_field()
        taken = over(position() < pl.col(quota).max(), classes, [place] if at_random else ())
        marked = table.with_columns({quota: pl.when(opens_class).then(due)})
        train, test = (side.drop([quota]) for side in marked.split(taken))
        return train, table.rest_after(train, test)
