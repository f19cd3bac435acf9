from __future__ import annotations

from functools import partial
from typing import Annotated

from pydantic import Field

from flowmill import Advanced, FilledText, Node, NodeError, ShownWhen, Table, TablePort, col, pl
from flowmill.sdk.tables import hidden_field
from flowmill.sdk.values import once_per_value
from flowmill_nodes._common.new_columns import numbered_names
from flowmill_nodes._common.text import TextSplitSettings, text_of
from flowmill_nodes._io.reading.columns import ColumnTypes, listed
from flowmill_nodes._io.reading.plain import read_any
from flowmill_nodes._io.reading.readings import TEXT
from flowmill_nodes._io.reading.settings import (
    DateOrderChoice,
    DecimalMarkChoice,
    LatestYear,
    ReadingSettings,
)
from flowmill_nodes._io.reading.type_messages import report_spelling

MOST_COLUMNS = 1000
_FIRST_ROWS = 1000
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
            result = self._typed(settings, result, names)
        if settings.in_place:
            after = table.columns.index(settings.column) + 1
            earlier = [name for name in table.columns[:after] if name not in names]
            result = result.select(dict.fromkeys([*earlier, *names, *table.columns[after:]]))
        keeps = settings.keep_original or settings.column in names
        return result.drop([] if keeps else [settings.column])

    def _typed(self, settings: SplitToColumnsSettings, table: Table, names: list[str]) -> Table:
        """Give these text columns the types that a source would give them."""
        choices = settings.model_dump(include={"decimal_mark", "date_order", "latest_year"})
        spelling = ReadingSettings(**choices, rules_off=["wrapped_codes"])
        first = table.select(names).query(lambda rows: rows.head(_FIRST_ROWS)).collect()
        types = ColumnTypes(self.context, spelling, first, settings.plain_separator() or "", {})

        def read(columns: list[str]) -> None:
            if columns:
                table.select(columns).for_each_batch(lambda batch: types.take(batch.to_dict()))

        watched = set(filter(types.needs_every_text, names))
        # The first rows rule out most columns, which spares reading all of theirs.
        read([name for name in names if not types.is_text_for_good(name)])
        # A column that came to look like clauses, such as 1.10, only further down is read again.
        read([name for name in names if types.needs_every_text(name) and name not in watched])
        readings = {
            n: r for n, r in types.readings.items() if r != TEXT and not types.may_be_labels(n)
        }
        report_spelling(self.context, types.file, readings)
        if signed := listed(name for name, reading in readings.items() if reading.unit):
            self.context.info(
                f"Read as decimals without their sign, so that $5 is 5 and 5% is 0.05: {signed}."
            )
        if worded := listed(n for n in readings if "missing word" in types.evidence[n].signs):
            self.context.info(f"Words such as NA or null were read as missing: {worded}.")
        return table.with_columns(
            {
                name: col(name).map_batches(partial(read_any, how), how.dtype, is_elementwise=True)
                for name, how in readings.items()
            }
        )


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
