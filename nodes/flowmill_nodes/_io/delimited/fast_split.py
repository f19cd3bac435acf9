"""The quick way to split text: Polars does it, once a look at the bytes proves that it is safe.

Polars fills short rows, drops leading zeros, rounds decimals and trips over stray quotes, all
without a word.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from flowmill import np, pl
from flowmill_nodes._io.delimited.layout import Layout
from flowmill_nodes._io.delimited.regularity import Survey
from flowmill_nodes._io.reading.columns import split_evenly
from flowmill_nodes._io.reading.plain import are_short_integers
from flowmill_nodes._io.reading.table import blank_rows

# The longest text that Arrow keeps within its view. No float rounds so few digits.
_INLINE_BYTES = 12


def split(survey: Survey, layout: Layout, schema: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
    """Split surveyed rows into at least the schema's columns, each in its type or as text.

    Give None if a row is irregular.
    """
    if survey.separators != survey.rows * (layout.cells - 1):
        return None
    numeric = {} if survey.may_hold_codes else {n: t for n, t in schema.items() if t.is_numeric()}
    integers = {name: dtype for name, dtype in numeric.items() if dtype.is_integer()}
    texts: dict[str, pl.DataType] = dict.fromkeys(layout.names, pl.String())
    attempts = [{**texts, **integers}, texts] if integers else [texts]
    if len(schema) < len(texts) and not layout.strays.has_pages:
        attempts.insert(0, {name: integers.get(name, pl.String()) for name in schema})
    for attempt in attempts:
        if (frame := _parse(survey, layout, attempt)) is not None:
            return _with_fractions(frame, {n: t for n, t in numeric.items() if n not in integers})
    return None


def _with_fractions(frame: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """Convert those columns of text that certainly lose nothing as decimals or floats.

    Checking these columns' texts costs less than looking for points among all bytes of a chunk.
    """
    columns = {cells.name: cells for cells in frame}
    alike = defaultdict(list)
    for name, dtype in schema.items():
        alike[dtype].append(name)
    for dtype, names in alike.items():
        texts = pl.concat([columns[name] for name in names], rechunk=True)
        if _are_fixed_point(texts, getattr(dtype, "scale", _INLINE_BYTES)):
            numbers = texts.alias("").cast(dtype, strict=False)
            if numbers.null_count() == texts.null_count():
                columns |= split_evenly(numbers, names)
    return pl.DataFrame([cells.alias(name) for name, cells in columns.items()])


def _are_fixed_point(texts: pl.Series, places: int) -> bool:
    """Tell whether all texts are short, with no letter and at most `places` bytes after a point.

    Arrow keeps each in a view of 16 bytes: four for its length, then the text, then zeros.
    Comparing those is several times as fast as a regular expression.
    """
    array = texts.to_arrow(compat_level=pl.CompatLevel.newest())
    views = np.frombuffer(array.buffers()[1], np.uint8, 16 * len(array), 16 * array.offset)
    lengths = views.view("<u4")[::4]
    if lengths.max(initial=0) > _INLINE_BYTES or views.max(initial=0) > ord("9"):
        return False
    # Each number has a bit for each byte of a view.
    points = np.packbits(views == ord("."), bitorder="little").view("<u2")
    too_early = ((8 << lengths) - 1) >> places
    return not (points & too_early).any()


def _parse(
    survey: Survey, layout: Layout, schema: Mapping[str, pl.DataType]
) -> pl.DataFrame | None:
    names = dict(enumerate(layout.names))
    is_partial, last = len(schema) < len(names), layout.cells - 1
    taken = [n for n in range(layout.cells) if n not in names or names[n] in schema]
    try:
        frame = pl.read_csv(
            survey.data,
            has_header=False,
            separator=layout.separator,
            quote_char='"' if survey.has_quotes else None,
            null_values="" if survey.has_quoted_empty_cells else None,
            schema={f"c{n}": schema.get(names.get(n, ""), pl.String()) for n in range(last + 1)},
            columns=taken if is_partial else None,
            raise_if_empty=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    columns = dict(zip(taken, frame.get_columns(), strict=True))
    if (
        frame.height != survey.rows
        or any(c.null_count() < survey.rows for n, c in columns.items() if n not in names)
        or not are_short_integers([c for c in columns.values() if c.dtype.is_integer()])
    ):
        return None
    # Whether a row is blank or stray takes all of its cells to tell.
    if is_partial and (blank_rows(frame).len() or layout.strays.suspects(frame, taken).len()):
        return None
    return pl.DataFrame([c.alias(names[n]) for n, c in columns.items() if n in names])
