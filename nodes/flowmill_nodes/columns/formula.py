from pydantic import Field

from flowmill import Hints, Node, NodeSettings, Table, TablePort
from flowmill.sdk.formulas import Formulas, Value, columns_in
from flowmill_nodes._common.new_columns import ColumnFormula


class FormulaSettings(NodeSettings):
    formulas: list[ColumnFormula] = Field(
        min_length=1, description="Each formula can use the results of those above it."
    )


class Formula(Node[FormulaSettings]):
    """Compute columns with formulas like a spreadsheet's.

    Write a column as [Name], text as "text" and a variable as $name. Sums, differences and products
    of integers and decimals are exact, so 3 * 1.10 is 3.30. Arithmetic on a missing value gives a
    missing value, but & treats it as empty text. Dividing by zero gives a missing value and a
    warning.
    """

    title = "Formula"
    icon = "function-variant"
    keywords = (
        *("calculate", "expression", "math formula", "string manipulation", "custom column"),
        *("add column", "calculated column", "extract", "flash fill", "column combiner"),
        *("constant value column", "column expressions", "column merger", "duplicate column"),
        *("merge columns", "column from examples", "extract date&time fields", "add prefix"),
        *("add suffix", "text before delimiter", "text after delimiter"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"),)
    hints = Hints(streamable=True, row_wise=True)

    @classmethod
    def summary(cls, settings: FormulaSettings) -> str:
        first, *others = settings.formulas
        if others:
            return ", ".join(dict.fromkeys(entry.column for entry in settings.formulas))
        return first.summary()

    def build(self, settings: FormulaSettings, table: Table) -> Table:
        # Formulas that do not use each other are applied at once, and so widen their types at once.
        formulas = Formulas(table)
        values: dict[str, Value] = {}
        for place, entry in enumerate(settings.formulas):
            if not values.keys().isdisjoint([entry.column, *columns_in(entry.formula)]):
                formulas, values = Formulas(formulas.with_columns(values)), {}
            setting = ("formulas", place, "formula")
            values[entry.column] = formulas.value(entry.formula, setting, entry.column)
        return formulas.with_columns(values)
