"""Gives the text columns that a node made the types that a source would give them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from flowmill import Context, Table, col, pl
from flowmill.sdk.values import MOMENTS
from flowmill_nodes._io.reading.columns import ColumnTypes, listed
from flowmill_nodes._io.reading.plain import read_plain
from flowmill_nodes._io.reading.readings import TEXT, Reading
from flowmill_nodes._io.reading.settings import ReadingSettings

_FIRST_ROWS = 1000


class _PartTypes(ColumnTypes):
    """The types for a node whose only choices are the decimal mark and the spelling of dates."""

    def __init__(
        self, context: Context, settings: ReadingSettings, first: pl.DataFrame, separator: str
    ) -> None:
        super().__init__(context, settings, first.to_dict(), separator, False, {})
        self.observe(first.to_dict())

    def take(self, batch: pl.DataFrame) -> None:
        """Add the evidence of more rows, without a close look at those that are plainly spelled."""
        readings, unusual = self.decide(), {}
        for name, texts in batch.to_dict().items():
            if self.is_text_for_good(name):
                continue
            is_settled = self.has_values(name) and self.is_sure(name)
            if (
                not is_settled
                or self.needs_every_text(name)
                or read_plain(texts.alias(""), readings[name], self.knows_order(name)) is None
            ):
                unusual[name] = texts.alias("")
        self.observe(unusual)
        self.observe_labels(unusual)

    def typed(self) -> dict[str, Reading]:
        """Return the readings that are not text. What may number clauses stays text."""
        return {
            name: reading
            for name, reading in self.decide().items()
            if reading != TEXT
            and not (self.needs_every_text(name) and self._evidence[name].labels.is_doubtful)
        }

    def report(self, readings: Mapping[str, Reading]) -> None:
        evidence, context = self._evidence, self._context
        self._report_years({n: r for n, r in readings.items() if r.type in MOMENTS})
        self._report_marks({n: r for n, r in readings.items() if evidence[n].marks})
        self._report_orders({n: r for n, r in readings.items() if evidence[n].orders})
        notes = {
            "Read as decimals without their sign, so that $5 is 5 and 5% is 0.05": [
                name for name, reading in readings.items() if reading.unit
            ],
            "Times with an offset are given in UTC": [n for n, r in readings.items() if r.zoned],
            "Words such as NA or null were read as missing": [
                name for name in readings if "missing word" in evidence[name].signs
            ],
        }
        for note, names in notes.items():
            if names:
                context.info(f"{note}: {listed(names)}.")


def with_detected_types(
    context: Context, table: Table, names: Sequence[str], settings: ReadingSettings, separator: str
) -> Table:
    """Convert each of these text columns whose values all fit one type."""
    first = table.select(names).query(lambda rows: rows.head(_FIRST_ROWS)).collect()
    settings = settings.model_copy(update={"rules_off": ["wrapped_codes"]})
    types = _PartTypes(context, settings, first, separator)
    # The first rows rule out most columns, which spares reading all of theirs.
    if undecided := [name for name in names if not types.is_text_for_good(name)]:
        watched = set(filter(types.needs_every_text, undecided))
        table.select(undecided).for_each_batch(types.take)
        # A column that came to look like clauses, such as 1.10, only further down is read again.
        if late := [n for n in undecided if types.needs_every_text(n) and n not in watched]:
            table.select(late).for_each_batch(lambda batch: types.observe_labels(batch.to_dict()))
    readings = types.typed()
    types.report(readings)
    return table.with_columns(
        {
            name: col(name).map_batches(partial(_read, reading), reading.dtype, is_elementwise=True)
            for name, reading in readings.items()
        }
    )


def _read(reading: Reading, texts: pl.Series) -> pl.Series:
    texts = texts.alias("")
    values = read_plain(texts, reading, True)
    return reading.read(texts) if values is None else values
