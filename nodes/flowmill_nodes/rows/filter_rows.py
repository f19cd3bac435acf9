from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from flowmill import Editor, Hints, Node, NodeSettings, Table, TablePort
from flowmill.sdk.formulas import Formulas, Options, remark_on_named_values
from flowmill_nodes._common.conditions import Condition


class FilterRowsSettings(NodeSettings):
    conditions: list[Condition] = Field([], description="Tests on single columns.")
    match: Literal["all", "any"] = Field(
        "all", description="Whether a row must pass all of those tests, or any one."
    )
    condition: Annotated[str, Editor("formula")] = Field(
        "",
        title="Formula",
        description='Such as [Status] <> "cancelled" AND [Quantity] > 0. If there are tests '
        "above as well, a row must meet both.",
    )
    ignore_case: bool = Field(False, description="Treat capital and small letters as equal.")

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not self.conditions and not self.condition.strip():
            raise ValueError("Add a condition, or type a formula.")
        return self


class FilterRows(Node[FilterRowsSettings]):
    """Keep the rows that meet a condition, and send all others to a second output.

    Every row goes to exactly one output. A condition on a missing value is not met, except that a
    missing value differs from every value. "Is missing" also finds text that is empty or all
    spaces.

    When a datetime is compared with a date, only its day counts, so "at most 2024-01-31" keeps all
    of that day. Numbers and dates in a text column are compared by value, so "greater than 20"
    keeps 100, but neither 9 nor "pending". If a text that you typed occurs nowhere, a message names
    the closest value.
    """

    title = "Filter Rows"
    icon = "filter-outline"
    keywords = (
        *("row filter", "row splitter", "where", "select rows", "autofilter", "exclude"),
        *("keep rows", "remove rows", "rule-based row filter", "advanced filter", "delete rows"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("kept"), TablePort("rejected"))
    hints = Hints(streamable=True, row_wise=True)

    @classmethod
    def summary(cls, settings: FilterRowsSettings) -> str:
        word = " AND " if settings.match == "all" else " OR "
        tests = word.join(entry.summary() for entry in settings.conditions)
        return "; ".join(filter(None, [tests, " ".join(settings.condition.split())]))

    def build(self, settings: FilterRowsSettings, table: Table) -> tuple[Table, Table]:
        written = [*(entry.formula() for entry in settings.conditions), settings.condition]
        table = remark_on_named_values(table, written, settings.ignore_case)
        formulas = Formulas(table, Options(ignore_case=settings.ignore_case))
        tests = [
            entry.compiled(formulas, ("conditions", place))
            for place, entry in enumerate(settings.conditions)
        ]
        if tests and settings.match == "any":
            tests = [formulas.any_of(tests)]
        if settings.condition.strip():
            tests.append(formulas.condition(settings.condition, "condition"))
        return formulas.split(formulas.all_of(tests).expr)
