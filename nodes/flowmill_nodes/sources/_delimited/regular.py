"""The quick way to split text: Polars does it, once a look at the bytes proves that it is safe.

Polars fills short rows, drops leading zeros and trips over stray quotes, all without a word.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from flowmill import np, pl
from flowmill_nodes.sources._delimited.layout import Layout
from flowmill_nodes.sources._reading.plain import is_modest
from flowmill_nodes.sources._reading.table import blank_rows

_LF, _CR, _QUOTE, _SPACE, _PLUS, _MINUS, _ZERO = b'\n\r" +-0'
# Small enough for the processor's cache.
_STEP = 2**18


@dataclass
class Survey:
    """Facts about whole rows whose quotes are all in order."""

    data: bytes
    lines: int = 0
    rows: int = 0
    separators: int = 0
    empty_last_cells: int = 0
    has_quotes: bool = False
    # Whether a cell may start like 007, +44 or with a space.
    may_hold_codes: bool = False

    def row_starts(self) -> pl.Series:
        """The position of each row's first line."""
        if self.rows == self.lines:
            return pl.int_range(self.rows, eager=True)
        codes = np.frombuffer(self.data, np.uint8)
        quotes_before = np.flatnonzero(codes == _QUOTE).searchsorted(np.flatnonzero(codes == _LF))
        return pl.Series(np.append(0, np.flatnonzero(quotes_before % 2 == 0)[:-1] + 1))


def survey(data: bytes, layout: Layout, find_codes: bool) -> tuple[Survey, bytes] | None:
    """Survey the whole rows of some lines, and give the rest. None if they are irregular."""
    if not data.endswith(b"\n"):
        return None
    separator, rest = ord(layout.separator), b""
    found = Survey(data, has_quotes=b'"' in data)
    codes = np.frombuffer(data, np.uint8)
    if found.has_quotes:
        quotes = np.flatnonzero(codes == _QUOTE)
        borders = np.zeros(256, np.bool_)
        borders[[separator, _LF, _CR, _QUOTE]] = True
        if not (borders[codes[quotes[::2] - 1]].all() and borders[codes[quotes[1::2] + 1]].all()):
            return None
        end = len(data)
        while (count := int(quotes.searchsorted(end))) % 2:
            end = data.rfind(b"\n", 0, int(quotes[count - 1])) + 1
        if not end:
            return None
        found.data, rest, codes, quotes = data[:end], data[end:], codes[:end], quotes[:count]
        found.separators -= _count_between(np.flatnonzero(codes == separator), quotes)
        found.rows -= _count_between(np.flatnonzero(codes == _LF), quotes)
    has_returns = b"\r" in data
    found.may_hold_codes = not find_codes or (separator != 9 and b"\t" in data)
    found.may_hold_codes |= _has_code(np.frombuffer(b"\n" + data[:4], np.uint8), separator)
    for start in range(0, len(codes), _STEP):
        block = codes[start : start + _STEP + 3]
        ends, separators = block == _LF, block == separator
        line_ends = ends
        if has_returns:
            returns = block == _CR
            if (returns[:-1] > ends[1:]).any():
                return None
            line_ends = ends | returns
        found.lines += int(np.count_nonzero(ends[:_STEP]))
        found.separators += int(np.count_nonzero(separators[:_STEP]))
        found.empty_last_cells += int(np.count_nonzero((separators[:-1] & line_ends[1:])[:_STEP]))
        if not found.may_hold_codes:
            found.may_hold_codes = _has_code(block, separator)
    found.rows += found.lines
    return (found, rest) if found.separators == found.rows * (layout.cells - 1) else None


def _count_between(positions: np.ndarray, quotes: np.ndarray) -> int:
    before = positions.searchsorted(quotes)
    return int(before[1::2].sum() - before[::2].sum())


def _has_code(block: np.ndarray, separator: int) -> bool:
    starts = ((block == separator) | (block == _LF) | (block == _QUOTE))[:-1]
    cell = block[1:]
    zeros = (cell[:-1] == _ZERO) & (cell[1:] - _ZERO < 10)
    return bool(
        (starts & ((cell == _SPACE) | (cell == _PLUS))).any()
        or (starts[:-1] & zeros).any()
        or (starts[:-2] & (cell[:-2] == _MINUS) & zeros[1:]).any()
    )


def split(found: Survey, layout: Layout, wanted: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
    """The wanted columns or more, as the wanted types or as text. None if a row is irregular."""
    texts = dict.fromkeys(layout.names, pl.String())
    typed = {} if found.may_hold_codes else {n: t for n, t in wanted.items() if t != pl.String}
    attempts: list[Mapping[str, pl.DataType]] = [{**texts, **typed}, texts] if typed else [texts]
    if len(wanted) < len(texts) and not found.has_quotes:
        attempts.insert(0, {name: typed.get(name, pl.String()) for name in wanted})
    frames = (_parse(found, layout, schema) for schema in attempts)
    return next((frame for frame in frames if frame is not None), None)


def _parse(found: Survey, layout: Layout, schema: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
    names = dict(enumerate(layout.names))
    is_partial, last = len(schema) < len(names), layout.cells - 1
    taken = [n for n in range(layout.cells) if n not in names or names[n] in schema or n == last]
    try:
        frame = pl.read_csv(
            found.data,
            has_header=False,
            separator=layout.separator,
            quote_char='"' if found.has_quotes else None,
            null_values="" if found.has_quotes else None,
            schema={f"c{n}": schema.get(names.get(n, ""), pl.String()) for n in range(last + 1)},
            columns=taken if is_partial else None,
            raise_if_empty=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    columns = dict(zip(taken, frame.get_columns(), strict=True))
    if (
        frame.height != found.rows
        or any(c.null_count() < found.rows for n, c in columns.items() if n not in names)
        or not all(is_modest(c) for c in columns.values() if c.dtype != pl.String)
    ):
        return None
    if is_partial:
        # Polars no longer minds long rows here. With no short row, the count of separators
        # leaves no room for one. Whether a row is blank takes all of its cells to tell.
        if columns[last].null_count() != found.empty_last_cells or blank_rows(frame).len():
            return None
        if not found.data.isascii():
            found.data.decode()
    return pl.DataFrame([c.alias(names[n]) for n, c in columns.items() if n in names])
