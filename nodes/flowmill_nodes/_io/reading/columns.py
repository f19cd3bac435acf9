"""Gathers the evidence for each column's type, batch by batch, for the rules in `type_rules`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from flowmill import Context, pl
from flowmill.sdk.values import NUMERIC, gathered, words_and_codes
from flowmill_nodes._io.reading.labels import has_wrapped_codes, unwrapped
from flowmill_nodes._io.reading.plain import read_plain, without_plain_decimals
from flowmill_nodes._io.reading.readings import PLAIN_PLACES, Reading
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.type_inference import Evidence, observe
from flowmill_nodes._io.reading.type_rules import File

Columns = dict[str, "pl.Series"]
# Above this many columns, those that are read alike are converted as one.
_FEW_COLUMNS = 40
_FIRST_ROWS = 16
# Above this many rows dates repeat enough that reading each distinct text once pays.
_MANY_ROWS = 5_000


class ColumnTypes:
    """The `readings` of the text columns, which fit all texts so far. `first` holds the first.

    The evidence is kept in `memo` to survive starting over.
    """

    def __init__(
        self,
        context: Context,
        settings: ReadingSettings,
        first: pl.DataFrame,
        separator: str,
        memo: dict[str, Any],
        text_stays_text: bool = False,
    ) -> None:
        self._context, self._settings, self._separator = context, settings, separator
        self.fixed = {chosen.column: chosen for chosen in settings.types}
        self.evidence: dict[str, Evidence] = memo.setdefault("evidence", {})
        texts = {cells.name: cells for cells in first if cells.dtype == pl.String}
        new = {name: cells for name, cells in texts.items() if name not in self.evidence}
        start = Evidence.for_dates_only() if text_stays_text else Evidence()
        for name in new:
            chosen = self.fixed.get(name)
            self.evidence[name] = Evidence.for_type(chosen.type) if chosen else start
        self._finds_wrapped = settings.applies("wrapped_codes") and not text_stays_text
        self._is_wide = first.width > _FEW_COLUMNS
        self._find_wrapped(new)
        # A few rows give a guess, under which most columns of the batch pass at a glance.
        self._learn({n: self.cells(n, cells.head(_FIRST_ROWS)) for n, cells in texts.items()}, {})
        _, unusual = self._plain_columns(texts)
        self._learn(unusual, unusual)

    def take(self, columns: Columns, may_hold_wrapped: bool = False) -> tuple[Columns, Columns]:
        """Revise the readings to fit more rows. Give the plain columns' values, and other texts."""
        has_new_codes = may_hold_wrapped and self._find_wrapped(columns)
        plain, unusual = self._plain_columns(columns)
        if unusual or has_new_codes:
            telling = {
                name: without_plain_decimals(unusual[name], self.readings[name])
                for name in filter(self._is_settled, unusual)
            }
            self._learn(unusual | telling, unusual)
        return plain, unusual

    def decide(self) -> dict[str, Reading]:
        order = self._context.local_date_order
        self.file = File(self._settings, self.evidence, self._separator, order)
        self.readings = {name: self.file.reading(name) for name in self.evidence}
        return self.readings

    def cells(self, name: str, cells: pl.Series) -> pl.Series:
        """Give a column's cells without the formulas around codes, and without a name."""
        # Polars would take a name such as ^a$ for a pattern.
        is_wrapped = cells.dtype == pl.String and self.evidence[name].is_wrapped
        return unwrapped(cells) if is_wrapped else cells.alias("")

    def needs_every_text(self, name: str) -> bool:
        """Tell whether even plain decimals may yet prove to be months or clauses.

        A column starts to need them when it gains places, and so is read again from its top.
        """
        evidence = self.evidence[name]
        is_open = not evidence.labels.is_settled and evidence.may_be_labels(name)
        return is_open and self._settings.applies("dotted_labels")

    def may_be_labels(self, name: str) -> bool:
        """Tell whether a column that passes for decimals may well hold months or clauses."""
        return self.needs_every_text(name) and self.evidence[name].labels.is_doubtful

    def is_text_for_good(self, name: str) -> bool:
        if chosen := self.fixed.get(name):
            return chosen.type == "text"
        evidence = self.evidence[name]
        return len(evidence.units) > 1 or all(reading.lenient for reading in evidence.possible)

    def requested_type(self, name: str) -> pl.DataType:
        """Give the type in which a source may hand over a column, to spare reading its texts."""
        reading = self.readings.get(name)
        if not reading or reading.type not in NUMERIC or reading.mark != "." or reading.unit:
            return pl.String()
        is_long = reading.type == "decimal" and reading.places > PLAIN_PLACES
        return pl.String() if is_long or self.needs_every_text(name) else reading.dtype

    def alike(
        self, names: Iterable[str], readings: Mapping[str, Reading]
    ) -> Iterable[tuple[Reading, list[str]]]:
        """Group the columns that are converted as one."""
        if not self._is_wide:
            return [(readings[name], [name]) for name in names]
        groups = defaultdict(list)
        for name in names:
            groups[readings[name]].append(name)
        return groups.items()

    def _learn(self, telling: Columns, whole: Columns) -> None:
        """Add the evidence of the `telling` texts. Labels show only in the `whole` columns."""
        self.evidence.update(observe(self.evidence, telling))
        for name in filter(self.needs_every_text, whole):
            labels = self.evidence[name].labels.including(whole[name], name)
            self.evidence[name] = replace(self.evidence[name], labels=labels)
        self.decide()

    def _find_wrapped(self, columns: Mapping[str, pl.Series]) -> bool:
        """Note the columns with codes such as ="007", and tell whether there is a new one."""
        texts = {n: cells for n, cells in columns.items() if cells.dtype == pl.String}
        texts = {name: cells for name, cells in texts.items() if not self.evidence[name].is_wrapped}
        if not (self._finds_wrapped and texts and has_wrapped_codes(pl.concat(texts.values()))):
            return False
        for name in (name for name, cells in texts.items() if has_wrapped_codes(cells)):
            evidence = self.evidence[name] if name in self.fixed else Evidence(())
            self.evidence[name] = replace(evidence, signs=evidence.signs | {"wrapped_codes"})
        return True

    def _plain_columns(self, columns: Columns) -> tuple[Columns, Columns]:
        """Convert the plainly spelled columns, and give the texts of the others apart."""
        done, unusual = {}, {}
        for name, written in columns.items():
            cells = self.cells(name, written)
            is_long = cells.dtype == pl.String and len(cells) > _MANY_ROWS
            if is_long and self.readings[name].type == "date":
                cells = self._by_distinct_texts(name, cells)
            if cells.dtype != pl.String or self.is_text_for_good(name):
                done[name] = cells
            else:
                unusual[name] = cells
        # Plain values fit whatever reading the first batch has left open.
        for reading, group in self.alike(unusual, self.readings):
            texts = pl.concat([unusual[name] for name in group])
            if (values := self._read_plain(texts, reading, group)) is not None:
                done |= split_evenly(values, group)
        return done, {name: texts for name, texts in unusual.items() if name not in done}

    def _by_distinct_texts(self, name: str, cells: pl.Series) -> pl.Series:
        """Convert each distinct date once, or keep the texts if they may change the type."""
        texts, codes = words_and_codes(cells)
        if (values := self._read_plain(texts, self.readings[name], [name])) is None:
            old, new = self.evidence[name], observe(self.evidence, {name: texts})[name]
            if (new.possible, new.signs, new.units) != (old.possible, old.signs, old.units):
                return cells
            # Other years change no reading, but the warnings need them.
            self.evidence[name], values = new, self.readings[name].read(texts)
        return cells if values.has_nulls() else gathered(values, codes)

    def _read_plain(self, texts: pl.Series, reading: Reading, names: list[str]) -> pl.Series | None:
        if not all(map(self._is_settled, names)) or any(map(self.needs_every_text, names)):
            return None
        return read_plain(texts, reading, all(self.evidence[name].orders for name in names))

    def _is_settled(self, name: str) -> bool:
        """Tell whether plain values can teach nothing more about a column."""
        return "value" in self.evidence[name].signs and self.evidence[name].is_sure


def split_evenly(values: pl.Series, names: list[str]) -> dict[str, pl.Series]:
    """Cut columns that were joined end to end apart again."""
    rows = values.len() // len(names)
    return {name: values.slice(n * rows, rows) for n, name in enumerate(names)}


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(f'"{name}"' for name in names[:5]) + more
