"""Counts rows as they pass through a query, so that a count needs no pass of its own."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from flowmill.lazy import pl
from flowmill.table.names import hidden_field


class Tally:
    """How many rows met a condition, and the first of them. Final once the query has run."""

    def __init__(self) -> None:
        self.count = 0
        self.rows_seen = 0
        # Counted from 1, as the result grid does.
        self.first_row: int | None = None
        self.first_value: Any = None
        # Told the count and the rows seen, whenever the count has grown.
        self.on_count: Callable[[int, int], None] = lambda count, rows: None
        self._counted_spans: list[tuple[int, int]] = []
        self._lock = threading.Lock()

    def attach(
        self,
        frame: pl.LazyFrame,
        condition: pl.Expr | None,
        example: pl.Expr | None = None,
        on_batch: Callable[[], None] = lambda: None,
    ) -> pl.LazyFrame:
        """The same rows, counted on their way. Polars can neither skip nor move such a filter."""
        row, passed = hidden_field(), hidden_field()
        parts = {"row": pl.col(row), "met": condition, "example": example}
        packed = pl.struct(part.alias(name) for name, part in parts.items() if part is not None)

        def see(batch: pl.Series) -> pl.Series:
            on_batch()
            if len(batch):
                self._add(batch.struct.unnest())
            return batch.is_not_null()

        return (
            frame.with_row_index(row)
            .filter(packed.map_batches(see, pl.Boolean, is_elementwise=True))
            .with_row_index(passed)
            .filter(pl.col(passed).is_not_null())
            .drop(row, passed)
        )

    def _add(self, batch: pl.DataFrame) -> None:
        first, last = batch["row"][0], batch["row"][-1]
        with self._lock:
            self.rows_seen = max(self.rows_seen, last + 1)
            if "met" not in batch.columns or not batch["met"].any():
                return
            met = batch.filter(batch["met"])
            # A query that uses a table twice sends its rows past twice.
            for start, end in self._counted_spans:
                if start <= last and first <= end:
                    met = met.filter(~met["row"].is_between(start, end))
            self._counted_spans.append((first, last))
            self.count += met.height
            self.on_count(self.count, self.rows_seen)
            if met.height and (self.first_row is None or met["row"][0] + 1 < self.first_row):
                self.first_row = met["row"][0] + 1
                self.first_value = met["example"][0] if "example" in met.columns else None
