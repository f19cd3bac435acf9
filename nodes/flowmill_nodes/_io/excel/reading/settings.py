"""The settings of Excel Source."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from flowmill import Advanced, Editor, FilledText, NodeSettings, ProjectPath, ShownWhen
from flowmill_nodes._io.excel.reading.area import Area
from flowmill_nodes._io.reading.settings import ReadingSettings

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# A sheet may well be called 2024.
Name = Annotated[str, Field(coerce_numbers_to_str=True), Editor("choice", only=("listed",))]
_ONE, _STACKED = ShownWhen("stack_sheets", (False,)), ShownWhen("stack_sheets", (True,))


def _is_a_range(text: str) -> str:
    Area.parse(text)
    return text


class _WhatToRead(NodeSettings):
    path: Annotated[ProjectPath, Editor("input_file", only=ENDINGS)] = Field(
        title="File", description="The workbook to read."
    )
    stack_sheets: bool = Field(False, description="Read many sheets, one below the other.")
    sheet: Annotated[Name, _ONE] = Field(
        "", description="If empty, the first visible sheet that holds something."
    )
    table: Annotated[Name, _ONE] = Field(
        "", title="Named table", description="A table or named range to read in place of a sheet."
    )
    sheets: Annotated[list[Name], _STACKED] = Field(
        default_factory=list, description="Names, or patterns such as 2024-*. If empty, all."
    )
    skip_sheets: Annotated[list[Name], _STACKED] = Field(
        default_factory=list, description="Names or patterns of sheets to leave out."
    )
    match_columns: Annotated[Literal["name", "position"], _STACKED] = Field(
        "name", description="By position, the columns take their names from the first sheet."
    )
    sheet_column: Annotated[FilledText, _STACKED, Advanced()] = Field(
        "sheet", description="The name of the column that tells each row's sheet."
    )
    title_column: Annotated[str, Advanced()] = Field(
        "", description="Name a column here to have each row carry the title above its table."
    )
    range: Annotated[str, AfterValidator(_is_a_range)] = Field(
        "", description="Such as B3:F20, B:F, or B3 for all from there on. If empty, everything."
    )
    list_sheets: Annotated[bool, Advanced()] = Field(
        False, description='Give only the names of the sheets, in a column "sheet".'
    )


class ExcelSourceSettings(ReadingSettings, _WhatToRead):
    pass
