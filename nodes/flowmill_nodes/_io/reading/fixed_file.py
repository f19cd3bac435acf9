"""Reads a text file whose columns stand at fixed positions."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import accumulate, pairwise
from pathlib import Path

from flowmill import Context, Fix, NodeError, Table, pl
from flowmill_nodes._io.reading.fixed_widths import Columns, find_columns, is_underline
from flowmill_nodes._io.reading.header import ROWS_TO_LOOK_AT, find_header, show_as_set_aside
from flowmill_nodes._io.reading.limits import check_width
from flowmill_nodes._io.reading.rules import MAY_BE_NOTE, RULED_LINE, Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.stray_rows import ROW_COUNT
from flowmill_nodes._io.reading.table import Batch, Reader, without_blank_rows, without_rows
from flowmill_nodes._io.reading.text import open_text
from flowmill_nodes._io.reading.totals import find_total, seeks_total

_CHUNK_BYTES = 4 * 2**20
_LINES_FOR_GAPS = 2000
_TOP_BYTES, _TOP_LINES = 2**12, 10


def has_underlined_header(path: Path, encoding: str) -> bool:
    """Tell whether a file's names have no separator, and runs of dashes below them."""
    with open_text(path, encoding) as file:
        lines = file.read(_TOP_BYTES).decode(errors="replace").splitlines()[:_TOP_LINES]
    for names, below in pairwise(lines):
        if set(names) & set(",;|\t"):
            break
        if names.strip() and is_underline(below):
            return True
    return False


class FixedFile:
    """One fixed-width file. Without `widths`, they are found when it is opened."""

    def __init__(
        self,
        context: Context,
        settings: ReadingSettings,
        path: Path,
        encoding: str,
        widths: Sequence[int] = (),
    ) -> None:
        self._context, self._settings = context, settings
        self._path, self._encoding, self._is_chosen = path, encoding, bool(widths)
        with closing(self._chunks()) as chunks:
            lines = next(chunks, (pl.DataFrame({"line": [], "text": []}), 0))[0]
        top = lines.head(ROWS_TO_LOOK_AT + (settings.header_row or 0))
        if not any(map(str.strip, top["text"])):
            raise NodeError("The file is empty.", "Choose a file that holds a table.")
        columns = find_columns(lines["text"].head(_LINES_FOR_GAPS).to_list())
        self._widths = list(widths) or columns.widths()
        check_width(len(self._widths))
        context.form.detected["widths"] = self._widths
        self._starts = [0, *accumulate(self._widths)]
        texts = self._top_rows(top["text"], columns)
        header = find_header(context, settings, texts, top["line"].to_list())
        numbered = (f"Column {n}" for n in range(len(header.names) + 1, len(self._widths) + 1))
        self._names = [*header.names, *numbered]
        self._header_line = top["line"][header.start - 1] if header.start else 0
        self._header, self._notes = header, columns.notes
        if columns.doubtful and not widths:
            self._offer_to_join(columns)
        self._total: tuple[Problem, ...] = ()
        with open_text(path, encoding) as file:
            body = file.read(_CHUNK_BYTES).split(b"\n", self._header_line)[-1]
            if seeks_total(context, settings, file, body, file.read(1), self._cut):
                self._total = find_total(settings, self.batches)
                show_as_set_aside(context, self._total)

    def tables(self) -> tuple[Table, Table]:
        with closing(self.batches()) as batches:
            first = next(batches)
        return Reader(self._context, self._settings, first, self.batches).tables()

    def _top_rows(self, texts: pl.Series, columns: Columns) -> list[list[str]]:
        """Split the first lines. A title may run across several columns, but it is one cell."""
        rows = pl.DataFrame([cells.alias(str(n)) for n, cells in enumerate(self._cells(texts))])
        is_above = pl.int_range(len(texts), eager=True) < columns.top
        is_long = texts.str.strip_chars_end().str.len_chars() > self._starts[-1]
        is_title = self._crosses_gap(texts) | (is_above & (is_long | self._is_chosen))
        is_title |= is_above & ~texts.str.contains(r"\S {2,}\S")
        is_title &= self._settings.header_row is None
        cells = zip(rows.fill_null("").rows(), texts, is_title, strict=True)
        return [[text] if title else list(row) for row, text, title in cells]

    def _offer_to_join(self, columns: Columns) -> None:
        second = self._starts.index(columns.doubtful[0])
        left, right = self._names[second - 1 : second + 1]
        self._context.warn(
            f'"{left}" and "{right}" were read as two columns, but may be one name whose values '
            'have spaces in the same place. Set "Widths" to be sure.',
            Fix("Join the two columns", {"widths": columns.widths(columns.doubtful[:1])}),
        )

    def _chunks(self) -> Generator[tuple[pl.DataFrame, float], None, None]:
        line = 1
        with open_text(self._path, self._encoding) as file:
            while chunk := file.read(_CHUNK_BYTES):
                text = chunk.decode().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
                texts = pl.Series("text", [text]).str.split("\n")[0]
                lines = pl.DataFrame(
                    {"line": pl.int_range(len(texts), eager=True) + line, "text": texts}
                )
                line += len(texts)
                yield lines, file.progress

    def _cells(self, texts: pl.Series) -> list[pl.Series]:
        widths = self._widths if self._is_chosen else [*self._widths[:-1], None]
        return [
            texts.str.slice(start, width).str.strip_chars().replace("", None)
            for start, width in zip(self._starts, widths, strict=False)
        ]

    def _cut(self, line: str) -> list[str]:
        return [line[start:end].strip() for start, end in pairwise([*self._starts[:-1], len(line)])]

    def _crosses_gap(self, texts: pl.Series) -> pl.Series:
        crosses = pl.repeat(False, len(texts), eager=True)
        for start in () if self._is_chosen else self._starts[1:-1]:
            crosses |= texts.str.slice(start - 1, 2).str.contains(r"^\S\S")
        return crosses

    def _running_text(self, rows: pl.DataFrame) -> list[Problem]:
        """Find notes and lines such as "(3 rows)", which the columns' edges cut into pieces."""
        text, applies = pl.col("text"), self._settings.applies
        kinds = {}
        if applies("ruled_lines"):
            kinds[RULED_LINE] = text.str.contains(f"^(?:{ROW_COUNT}) *$")
        if self._notes and applies("totals"):
            kinds[self._settings.verdict(MAY_BE_NOTE)] = text.is_in(list(self._notes))
        return [
            (line, None, text, why)
            for why, is_of_kind in kinds.items()
            for line, text in rows.filter(is_of_kind).rows()
        ]

    def batches(self, _columns: object = None) -> Generator[Batch, None, None]:
        above = self._header.set_aside
        for chunk, progress in self._chunks():
            rows = chunk.filter(pl.col("line") > self._header_line)
            texts = rows["text"]
            odd, why = self._crosses_gap(texts), 'runs across a gap between columns; set "Widths"'
            if self._is_chosen:
                odd = texts.str.slice(self._starts[-1]).str.strip_chars() != ""
                why = "goes on beyond the last column; the rest is left out"
            problems: list[Problem] = [(n, None, text, why) for n, text in rows.filter(odd).rows()]
            frame = pl.DataFrame(dict(zip(self._names, self._cells(texts), strict=True)))
            batch = Batch(frame, rows["line"].clone, problems, progress=progress)
            batch = without_blank_rows(batch, self._settings)
            strays = self._header.strays.find(batch.frame, batch.lines)
            for set_aside in (strays, self._total, self._running_text(rows)):
                batch = without_rows(batch, set_aside)
            batch.problems, above = [*above, *batch.problems], ()
            yield batch
