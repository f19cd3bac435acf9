"""The conditions of Filter Rows that are chosen in a form, and the formula for each."""

import re
from collections.abc import Callable
from typing import Annotated, Literal, get_args

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from flowmill import InputColumn, Location, NodeError, NodeSettings, ShownWhen, Table
from flowmill.sdk.formulas import FormulaError, Formulas, Value, literal, quote_column
from flowmill.sdk.values import type_name

Comparison = Literal[
    "equals",
    "does_not_equal",
    "greater_than",
    "at_least",
    "less_than",
    "at_most",
    "between",
    "contains",
    "does_not_contain",
    "starts_with",
    "ends_with",
    "matches_regex",
]
Membership = Literal["is_one_of", "is_none_of"]
Operator = Literal[Comparison, Membership, "is_missing", "is_not_missing", "is_true", "is_false"]

_FORMULAS: dict[Operator, str] = {
    "equals": "{column} = {value}",
    "does_not_equal": "{column} <> {value}",
    "greater_than": "{column} > {value}",
    "at_least": "{column} >= {value}",
    "less_than": "{column} < {value}",
    "at_most": "{column} <= {value}",
    "between": "BETWEEN({column}, {value}, {upper})",
    "contains": "CONTAINS({column}, {value})",
    "does_not_contain": "NOT CONTAINS({column}, {value})",
    "starts_with": "STARTSWITH({column}, {value})",
    "ends_with": "ENDSWITH({column}, {value})",
    "matches_regex": "REGEXTEST({column}, {value})",
    "is_one_of": "{column} IN ({values})",
    "is_none_of": "{column} NOT IN ({values})",
    "is_missing": "ISEMPTY({column})",
    "is_not_missing": "NOT ISEMPTY({column})",
    "is_true": "{column} = TRUE",
    "is_false": "{column} = FALSE",
}
_ON_TEXT = ("contains", "does_not_contain", "starts_with", "ends_with", "matches_regex")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_REQUESTS = {
    "value": 'Type a value, or choose "is missing".',
    "upper": "Type the upper end.",
    "values": "Add at least one value.",
}


class Condition(NodeSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True, validate_default=True)

    column: InputColumn = Field(description="The column to test.")
    operator: Operator = Field("equals", description="The test.")
    value: Annotated[str, ShownWhen("operator", get_args(Comparison))] = Field(
        "",
        description="Write text without quotes, a number as 1234.5 and a date as 2024-01-31.",
        json_schema_extra={"x-suggests": "column_values"},
    )
    upper: Annotated[str, ShownWhen("operator", ("between",))] = Field(
        "", title="And", description="The upper end, which is included."
    )
    values: Annotated[list[str], ShownWhen("operator", get_args(Membership))] = Field(
        [],
        description="The values to look for.",
        json_schema_extra={"x-suggests": "column_values"},
    )

    @field_validator(*_REQUESTS)
    @classmethod
    def _is_filled_in(cls, given: object, info: ValidationInfo) -> object:
        field = str(info.field_name)
        if not given and f"{{{field}}}" in _FORMULAS.get(info.data.get("operator", ""), ""):
            raise ValueError(_REQUESTS[field])
        return given

    def formula(self, spell: Callable[[str], str] = literal) -> str:
        """Write the condition as a formula. Values are text, read as the column's type."""
        return _FORMULAS[self.operator].format(
            column=quote_column(self.column),
            value=spell(self.value),
            upper=spell(self.upper),
            values=", ".join(map(spell, self.values)),
        )

    def summary(self) -> str:
        """Write the condition for the canvas, with no quotes around what looks like a number."""
        if self.operator in _ON_TEXT:
            return self.formula()
        return self.formula(lambda value: value if _NUMBER.fullmatch(value) else literal(value))

    def compiled(self, formulas: Formulas, setting: Location) -> Value:
        try:
            return formulas.condition(self.formula(), setting)
        except FormulaError as error:
            raise self._in_own_words(error, formulas.table, setting) from None

    def _in_own_words(self, error: FormulaError, table: Table, setting: Location) -> NodeError:
        if not error.what.startswith("This compares"):
            return NodeError(error.what, error.remedy, setting=setting)
        typed = f'Column "{self.column}" has the type {type_name(table.dtype(self.column))}'
        if self.operator in ("is_true", "is_false"):
            return NodeError(
                f"{typed}, so it is neither true nor false.",
                'Test it with "equals", or make it a boolean with Change Type first.',
                setting=setting,
            )
        return NodeError(
            f"{typed}, and what it is compared with cannot be read as that.",
            "Write a number as 1234.5, a date as 2024-01-31, a time as 14:30, or true or false.",
            setting=setting,
        )
