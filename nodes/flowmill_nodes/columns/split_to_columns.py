from __future__ import annotations

from functools import partial
from typing import Annotated

from pydantic import Field

from flowmill import Advanced, FilledText, Node, NodeError, ShownWhen, Table, TablePort, pl
from flowmill.sdk.tables import hidden_field
from flowmill.sdk.values import once_per_value
from flowmill_nodes._common.new_columns import numbered_names
from flowmill_nodes._common.text import TextSplitSettings, text_of
from flowmill_nodes._io.reading.part_types import with_detected_types
from flowmill_nodes._io.reading.settings import (
    DateOrderChoice,
    DecimalMarkChoice,
    LatestYear,
    ReadingSettings,
)

MOST_COLUMNS = 1000
_TYPED = ShownWhen("detect_types", (True,))


class SplitToColumnsSettings(TextSplitSettings):
    names: list[FilledText] = Field(
        [],
        title="New columns",
        max_length=MOST_COLUMNS,
        description="A name for each part; the last takes the rest of the text. "
        "If empty, as many columns are made as the longest text needs.",
    )
    keep_original: bool = Field(
        True, description="Keep the column that is split.", json_schema_extra={"x-initial": False}
    )
    in_place: bool = Field(
        False,
        title="Put the parts where the original is",
        description="Put the new columns where the split column is, and not at the end.",
        json_schema_extra={"x-initial": True},
    )
    detect_types: bool = Field(
        False,
        description="Make a new column numbers, dates or times if all of its parts are.",
        json_schema_extra={"x-initial": True},
    )
    decimal_mark: Annotated[DecimalMarkChoice, _TYPED, Advanced()] = "automatic"
    date_order: Annotated[DateOrderChoice, _TYPED, Advanced()] = "automatic"
    latest_year: Annotated[LatestYear, _TYPED] = 2049


class SplitToColumns(Node[SplitToColumnsSettings]):
    """Split text into parts, and put each part in a column of its own.

    No text is lost: when there are more parts than named columns, the last column takes the rest.
    An empty part is a missing value. At most 1,000 columns are made. For parts of fixed widths,
    use Regex to extract a pattern such as `(.{3})(.{5})`.

    With "Detect types", each new column gets its type by the rules of a source, so 12,50 can be a
    decimal and 31.01.2024 a date. Codes such as 007 stay text, and so does a column in which any
    part does not fit. You are warned if numbers or dates can be read in two ways.
    """

    title = "Split to Columns"
    icon = "arrow-split-vertical"
    keywords = (
        *("text to columns", "cell splitter", "textsplit", "split column"),
        *("delimiter", "separate", "parse"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"),)

    @classmethod
    def summary(cls, settings: SplitToColumnsSettings) -> str:
        return settings.column

    def build(self, settings: SplitToColumnsSettings, table: Table) -> Table:
        count = len(settings.names) or _most_parts(settings, table)
        names = numbered_names(table, settings.column, count, settings.names)
        whole = hidden_field()
        split = once_per_value(text_of(table, settings.column), partial(_parts, settings, count))
        result = table.with_hidden({whole: split}).with_columns(
            {name: pl.col(whole).struct[f"field_{n}"] for n, name in enumerate(names)}
        )
        if settings.detect_types:
            spelling = ReadingSettings(
                decimal_mark=settings.decimal_mark,
                date_order=settings.date_order,
                latest_year=settings.latest_year,
            )
            separator = settings.plain_separator() or ""
            result = with_detected_types(self.context, result, names, spelling, separator)
        if settings.in_place:
            old = [name for name in table.columns if name == settings.column or name not in names]
            after = old.index(settings.column) + 1
            result = result.select(dict.fromkeys([*old[:after], *names, *old[after:]]))
        keeps = settings.keep_original or settings.column in names
        return result.drop([] if keeps else [settings.column])


def _parts(settings: SplitToColumnsSettings, count: int, text: pl.Expr) -> pl.Expr:
    """Split each text into a struct of `count` parts."""
    if (separator := settings.plain_separator()) is not None:
        split = text.str.splitn(separator, count)
    elif settings.names:
        gap = settings.separator_pattern()
        later = "".join(f"(?:(?:{gap})(?P<field_{n}>(?s:.*?)))?" for n in range(1, count))
        split = settings.ready(text).str.extract_groups(rf"\A(?P<field_0>(?s:.*?)){later}\z")
    else:
        split = settings.parts(text).list.to_struct([f"field_{n}" for n in range(count)])
    parts = [f"field_{n}" for n in range(count)]
    return split.struct.with_fields(settings.tidied(pl.field(part)) for part in parts)


def _most_parts(settings: SplitToColumnsSettings, table: Table) -> int:
    parts = settings.parts(text_of(table, settings.column)).list.len()
    most = table.group([], {"parts": parts.max()}).collect().item() or 1
    if most > MOST_COLUMNS:
        raise NodeError(
            f"A text has {most:,} parts, and at most {MOST_COLUMNS:,} columns are made.",
            "Name the columns that you need, or use Split to Rows.",
            setting="names",
        )
    return int(most)
