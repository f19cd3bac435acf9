"""The settings that sources share."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from flowmill import Advanced, FilledText, NodeSettings, ShownWhen
from flowmill.sdk.values import TypeName
from flowmill_nodes._io.reading.rules import DOUBTFUL, ROW_RULES, Rule

Encoding = Annotated[
    str,
    Field(description="Such as cp1252. If empty: UTF-8, or what a byte-order mark says."),
    Advanced(),
]
Separator = Annotated[
    str,
    BeforeValidator(lambda text: {"tab": "\t", "\\t": "\t", "none": "\x1f"}.get(str(text), text)),
    Field(
        pattern=r"^[\t\x1f -!#-~]?$",
        description='One character, "tab", or "none" for whole lines. If empty, it is found.',
    ),
]
DecimalMarkChoice = Annotated[
    Literal["automatic", "point", "comma"],
    Field(description="What stands before a fraction, where the values leave it open."),
]
DateOrderChoice = Annotated[
    Literal["automatic", "day_first", "month_first", "year_first"],
    Field(description="How to read 01/02/03, where the values leave it open."),
]
LatestYear = Annotated[
    int,
    Field(ge=2000, le=2099, description="The latest year that two digits can stand for."),
    Advanced(),
]


class ColumnType(NodeSettings):
    column: FilledText = Field(
        description="The column's name.", json_schema_extra={"x-suggests": "own_columns"}
    )
    type: TypeName = Field("text", description="Values that do not fit are listed as problems.")
    format: Annotated[str, ShownWhen("type", ("date", "datetime", "time"))] = Field(
        "", description="Such as %d.%m.%Y. If empty, all usual spellings are read."
    )
    decimal_places: Annotated[int | None, ShownWhen("type", ("decimal",))] = Field(
        2, ge=0, le=18, description="The digits after the decimal mark. If empty, all that occur."
    )


def fixed_type(column: str, type: TypeName) -> dict[str, object]:
    """Make an entry for `types` under which a decimal keeps all places of later files."""
    places = {"decimal_places": None} if type == "decimal" else {}
    return {"column": column, "type": type, **places}


class ReadingSettings(NodeSettings):
    header_row: int | None = Field(
        None, ge=0, description="The line with the names, or 0 for none. If empty, it is found."
    )
    keep_every_row: Annotated[bool, Advanced()] = Field(
        False, description="Keep titles, header rows and blank rows as data, in numbered columns."
    )
    decimal_mark: DecimalMarkChoice = "automatic"
    date_order: DateOrderChoice = "automatic"
    types: list[ColumnType] = Field(
        default_factory=list, description="Fixed types. Other columns get theirs from their values."
    )
    latest_year: LatestYear = 2049
    unnamed_column: Annotated[Literal["automatic", "first", "last"], Advanced()] = Field(
        "automatic", description="The column without a name, if the header is one cell short."
    )
    doubtful_rows: Annotated[Literal["keep", "leave_out"], Advanced()] = Field(
        "keep", description="Rows that only may be a total, a header, an underline or a note."
    )
    rules_off: Annotated[list[Rule], Advanced()] = Field(
        default_factory=list,
        title="Rules to turn off",
        description="Rules for finding the table and its types that do not suit this file.",
    )

    def applies(self, rule: Rule) -> bool:
        """Tell whether a rule is on. "Keep every row" turns off those that take rows out."""
        return rule not in self.rules_off and not (self.keep_every_row and rule in ROW_RULES)

    def verdict(self, doubt: str) -> str:
        """Give the reason to list for a doubtful row, which also decides whether it stays."""
        return doubt if self.doubtful_rows == "keep" else DOUBTFUL[doubt]
