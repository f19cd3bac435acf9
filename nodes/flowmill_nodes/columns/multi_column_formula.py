from typing import Self

from pydantic import Field, model_validator

from flowmill import (
    FormulaText,
    Hints,
    InputColumn,
    Node,
    NodeError,
    NodeSettings,
    Table,
    TablePort,
)
from flowmill.sdk.formulas import FormulaError, Formulas
from flowmill.sdk.values import TypeName, is_among


class MultiColumnFormulaSettings(NodeSettings):
    columns: list[InputColumn] = Field([], description="The columns to apply the formula to.")
    types: list[TypeName] = Field(
        [],
        title="And all of type",
        description="Also apply it to every column of these types. Number includes decimal.",
    )
    formula: FormulaText = Field(
        description="Write [_] for each column in turn, as in ROUND([_] / [Total], 2)."
    )
    prefix: str = Field("", description="Make new columns, with this before each name.")
    suffix: str = Field("", description="Make new columns, with this after each name.")

    @model_validator(mode="after")
    def _has_columns(self) -> Self:
        if not self.columns and not self.types:
            raise ValueError("Choose columns, by name or by type.")
        return self


class MultiColumnFormula(Node[MultiColumnFormulaSettings]):
    """Apply one formula to many columns.

    In the formula, [_] stands for each column in turn and COLUMNNAME() for its name. Other
    columns are read as they came in. Without a prefix or a suffix, each result replaces its column.
    """

    title = "Multi-Column Formula"
    icon = "table-column-plus-after"
    keywords = (
        *("multi-field formula", "math formula multi column", "transform columns", "across"),
        "normalizer",
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"),)
    hints = Hints(streamable=True, row_wise=True)

    @classmethod
    def summary(cls, settings: MultiColumnFormulaSettings) -> str:
        return " ".join(settings.formula.split())

    def build(self, settings: MultiColumnFormulaSettings, table: Table) -> Table:
        chosen = [
            name
            for name, dtype in table.schema.items()
            if name in settings.columns or is_among(dtype, settings.types)
        ]
        if not chosen:
            self.context.warn("No column has one of the chosen types, so nothing was changed.")
        formulas, values = Formulas(table), {}
        for name in chosen:
            target = settings.prefix + name + settings.suffix
            if target != name and target in table.schema:
                raise NodeError(
                    f'There is already a column named "{target}".',
                    "Choose another prefix or suffix.",
                    setting="suffix" if settings.suffix else "prefix",
                )
            formulas.set_current_column(name)
            try:
                values[target] = formulas.value(settings.formula, "formula", target)
            except FormulaError as error:
                problem = f'For column "{name}": {error.problem}'
                raise NodeError(problem, error.remedy, setting="formula") from None
        return formulas.with_columns(values)
