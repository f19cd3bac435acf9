"""Explains results that are right but may surprise."""

from __future__ import annotations

import re
from collections.abc import Mapping

from flowmill import pl
from flowmill_nodes._io.reading.readings import MISSING_WORDS, Reading

_ROWS = 200
_NOTES, _COLUMNS = 8, 12
_FIGURES = r"^[-+]?[0-9][0-9.,/:-]*$"
TOTAL_LABEL = re.compile(
    r"(?:grand |overall |sub-?)?(?:totals?|sum)|\w*summe|gesamt(?:ergebnis|betrag|wert)?"
    r"|insgesamt|totale|(?:eind)?totaal|totalt|total g[eé]n[eé]ral|total geral|som?ma|somme"
    r"|ensemble"
    r"|summ?a|razem|celkem|yhteensä|toplam"
    r"|totales|totaux|totali|ogółem|łącznie|összesen|spolu|ukupno|skupaj|i alt|jumlah|σύνολο"
    r"|Σ|(?:closing|ending) balance|(?:end|schluss)saldo|(?:solde|saldo) final"
    r"|разом|всього|المجموع|総合計|итого|всего|合計|合计|总计|総計|합계",
    re.IGNORECASE,
)
_SUBTOTAL = r"(?i)\S (?:(?:sub-?)?total|summe|ergebnis)$"


def odd_texts(columns: Mapping[str, pl.Series]) -> dict[str, str]:
    """Find the first text that is no figure in each column that starts mostly with figures."""
    if not columns:
        return {}
    heads = [texts.head(_ROWS).alias("") for texts in columns.values()]
    texts = pl.concat(heads).str.strip_chars()
    names = pl.Series(list(columns)).gather(
        pl.int_range(len(texts), eager=True) // max(len(heads[0]), 1)
    )
    text, odd = pl.col("text"), pl.col("odd")
    first_odd = (
        pl.DataFrame({"name": names, "text": texts})
        .filter(~text.is_in(["", *MISSING_WORDS]))
        .with_columns(odd=~text.str.contains(_FIGURES))
        .group_by("name", maintain_order=True)
        .agg(text.filter(odd).first(), odd.mean())
        .filter(odd.is_between(0, 0.25, closed="right"))
    )
    return dict(zip(first_odd["name"], first_odd["text"], strict=True))


def first_misfit(texts: pl.Series, reading: Reading) -> str | None:
    texts = texts.str.strip_chars()
    misfits = texts.filter(~texts.is_in(["", *MISSING_WORDS]) & ~reading.fits(texts))
    return str(misfits[0]) if len(misfits) else None


def total_label(frame: pl.DataFrame) -> str | None:
    """Give the word that marks the last row as a total. Notes of one cell may follow it."""
    columns = [frame.to_series(n).tail(_NOTES) for n in range(min(frame.width, _COLUMNS))]
    texts = [cells.to_list() for cells in columns[:3] if cells.dtype == pl.String]
    for at in reversed(range(min(frame.height, _NOTES) if texts else 0)):
        labels = (cell.strip(" :") for cells in texts if (cell := cells[at]))
        if label := next(filter(TOTAL_LABEL.fullmatch, labels), None):
            return str(label)
        if label := _last_subtotal(frame, at - min(frame.height, _NOTES)):
            return label
        if frame.width == 1 or sum(cells.slice(at, 1).count() for cells in columns) > 1:
            break
    return None


def _last_subtotal(frame: pl.DataFrame, at: int) -> str | None:
    """Give a label such as "South Total" at this position from the end, if others precede it."""
    for cells in frame[-_ROWS:, :3]:
        if cells.dtype == pl.String and re.search(_SUBTOTAL, cells[at] or ""):
            return str(cells[at]) if cells.alias("").str.contains(_SUBTOTAL).sum() > 1 else None
    return None
