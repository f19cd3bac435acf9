"""One sheet of an export: its rows wait in a scratch file until all of them are known."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

from flowmill import Context, NodeError, col, counted, field, pl
from flowmill.table.names import hidden_field
from flowmill_nodes._cell_addresses import MOST_COLUMNS, MOST_ROWS, column_letters
from flowmill_nodes.exports._safe_files import append
from flowmill_nodes.exports._xlsx.cells import Findings, cell_parts, escaped
from flowmill_nodes.exports._xlsx.styles import Style, Styles

LONGEST_TEXT = 32_767

_CELLS_AT_ONCE = 200_000
_OTHER_FORMATS = "CSV Export and Parquet Export have no such limit."
_OPENING = (
    '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
)
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" '
    'activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)


def check_size(rows: int, columns: int) -> None:
    if rows >= MOST_ROWS:
        raise NodeError(
            f"The table has more than {MOST_ROWS - 1:,} rows, the most that a sheet holds below "
            "its header.",
            f"Write a sheet or a file for each group, or fewer rows. {_OTHER_FORMATS}",
        )
    if columns > MOST_COLUMNS:
        raise NodeError(
            f"The table has {columns:,} columns, and a sheet holds {MOST_COLUMNS:,}.",
            f"Keep fewer columns. {_OTHER_FORMATS}",
        )


class Sheet:
    def __init__(
        self, context: Context, schema: Mapping[str, pl.DataType], scratch: Path, styled: bool
    ) -> None:
        self.schema = schema
        self.height = 0
        self._context = context
        self._scratch = scratch
        self._styled = styled
        self._bytes = 0
        self._batches: list[tuple[int, int]] = []
        self._findings = {name: Findings() for name in schema}

    @property
    def area(self) -> str:
        return f"A1:{column_letters(len(self.schema) - 1)}{self.height + 1}"

    @property
    def may_pass_2_gb(self) -> bool:
        """Such a part needs the newer form of zip archive, which older programs cannot read."""
        return 100 * self.height * len(self.schema) + 5 * self._bytes > 2**31

    def add(self, rows: pl.DataFrame) -> None:
        check_size(self.height + rows.height, rows.width)
        for name, findings in self._findings.items():
            self._context.check_stop()
            findings.add(rows[field(name)])
            if findings.widest > LONGEST_TEXT // 2:
                self._check_lengths(name, rows[field(name)])
        buffer = io.BytesIO()
        rows.write_ipc_stream(buffer, compression="lz4")
        self._batches.append((self._scratch.stat().st_size, buffer.tell()))
        append(self._scratch, buffer.getbuffer())
        self.height += rows.height
        self._bytes += int(rows.estimated_size())

    def _check_lengths(self, name: str, texts: pl.Series) -> None:
        # Excel counts an emoji as two characters.
        lengths = texts.str.len_chars() + texts.str.count_matches(r"[\x{10000}-\x{10FFFF}]")
        if len(too_long := (lengths > LONGEST_TEXT).arg_true()):
            raise NodeError(
                f'Row {self.height + too_long[0] + 1:,} of "{name}" has a text of '
                f"{lengths[too_long[0]]:,} characters, and a cell holds {LONGEST_TEXT:,}.",
                f"Shorten or split it. {_OTHER_FORMATS}",
            )

    def xml(self, styles: Styles, from_1904: bool, kept: str) -> Iterator[bytes]:
        """The sheet's part, piece by piece. `kept` links it to the old sheet's charts and table."""
        self._tell_what_changes(from_1904)
        view = _FROZEN_HEADER if self._styled else ""
        yield (
            f'{_OPENING}<dimension ref="{self.area}"/>{view}<cols>{self._widths()}</cols>'
            f'<sheetData><row r="1">{self._header(styles)}</row>'
        ).encode()
        number = hidden_field()
        row = pl.col(number)
        cells = [
            pl.concat_str(
                pl.lit(f'<c r="{column_letters(position)}'),
                row,
                *cell_parts(col(name), dtype, self._findings[name], styles.id_of, from_1904),
            ).alias(str(position))
            for position, (name, dtype) in enumerate(self.schema.items())
        ]
        opening = pl.concat_str(pl.lit('<row r="'), row, pl.lit('">')).alias("opening")
        next_row = 2
        for rows in self._rows():
            self._context.progress((next_row - 2) / self.height)
            numbered = rows.with_row_index(number, next_row).with_columns(row.cast(pl.String))
            buffer = io.BytesIO()
            # The fastest way to join texts. No cell holds the separator, which XML forbids.
            numbered.select(opening, *cells).write_csv(
                buffer,
                include_header=False,
                separator="\x01",
                line_terminator="</row>",
                quote_style="never",
            )
            yield buffer.getvalue().replace(b"\x01", b"")
            next_row += rows.height
        yield f"</sheetData>{kept}</worksheet>".encode()

    def _rows(self) -> Iterator[pl.DataFrame]:
        with self._scratch.open("rb") as file:
            for start, length in self._batches:
                file.seek(start)
                rows = pl.read_ipc_stream(file.read(length))
                yield from rows.iter_slices(max(500, _CELLS_AT_ONCE // rows.width))

    def _header(self, styles: Styles) -> str:
        style = styles.id_of(Style(header=self._styled))
        return "".join(
            f'<c r="{column_letters(position)}1" s="{style}" t="inlineStr">'
            f'<is><t xml:space="preserve">{name}</t></is></c>'
            for position, name in enumerate(
                pl.select(escaped(pl.lit(pl.Series(list(self.schema))))).to_series()
            )
        )

    def _widths(self) -> str:
        def width(name: str) -> int:
            findings = self._findings[name]
            widest = min(findings.widest, 12) if self.schema[name].is_float() else findings.widest
            return min(max(widest + 4 * findings.has_fractions, len(name), 7) + 3, 60)

        return "".join(
            f'<col min="{n}" max="{n}" width="{width(name)}" customWidth="1"/>'
            for n, name in enumerate(self.schema, 1)
        )

    def _tell_what_changes(self, from_1904: bool) -> None:
        for name, findings in self._findings.items():
            dtype = self.schema[name]
            if findings.too_many_digits:
                self._context.warn(
                    f'"{name}" was written as text, since Excel rounds numbers to 15 digits.'
                )
            if count := findings.unfit(from_1904):
                kind = f"date before {1904 if from_1904 else 1900} or after 9999"
                if dtype.is_float() or dtype == pl.Duration:
                    kind = "infinity or NaN" if dtype.is_float() else "negative or endless duration"
                self._context.warn(
                    f'{counted(count, "value")} of "{name}" became text: Excel has no {kind}.'
                )
            if findings.finer_than_milliseconds:
                self._context.warn(f'"{name}" was cut to milliseconds, the finest that Excel has.')
            if zone := getattr(dtype, "time_zone", None):
                self._context.info(f'Excel has no time zones: "{name}" shows the time in {zone}.')
