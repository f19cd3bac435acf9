"""Flowcharts on awkward shapes of data, every step kept, against one fused Polars query.

python benchmarks/shapes.py [--scale 1] [NAME ...]
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from flowmill.session import Session

Steps = list[tuple[str, dict[str, Any]]]
Shape = tuple[pl.DataFrame, Steps, Callable[[pl.LazyFrame], pl.LazyFrame]]
RANDOM = np.random.default_rng(1)
K, V = pl.col("k"), pl.col("v")

SORT = ("sort", {"by": [{"column": "v"}]})
FILTER = ("filter_rows", {"condition": "[v] > 0.3"})
# Its right input is the table of names.
JOIN = ("join", {"on": [{"left": "k", "right": "k"}]})
SUM = ("aggregate", {"group_by": ["k"], "aggregations": [{"column": "v", "name": "v"}]})
NAMES = pl.select(k=pl.int_range(100_000) * 1_000_003).with_columns(name=pl.format("No. {}", K))


def table(rows: int, keys: Any = None) -> pl.DataFrame:
    keys = RANDOM.integers(0, 100_000, rows) if keys is None else keys
    return pl.DataFrame({"k": keys * 1_000_003, "v": RANDOM.random(rows).round(6)})


def ordered(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.sort("v", maintain_order=True).filter(V > 0.3)


def joined(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.join(NAMES.lazy(), on="k", maintain_order="left")


def wide(scale: float) -> Shape:
    rows = int(10_000 * scale)
    more = pl.DataFrame(RANDOM.integers(0, 10_000, (rows, 2000)))
    return table(rows).hstack(more), [SORT, FILTER], ordered


def long_text(scale: float) -> Shape:
    text = pl.format("{}" + " and so on" * 100, V)
    return table(int(200_000 * scale)).with_columns(text=text), [SORT, FILTER], ordered


def distinct_keys(scale: float) -> Shape:
    rows = int(3_000_000 * scale)
    frame = table(rows, RANDOM.integers(0, rows, rows)).with_columns(pl.format("key {}", K))
    return frame, [SUM], lambda rows: rows.group_by("k", maintain_order=True).agg(V.sum())


def skewed_join(scale: float) -> Shape:
    rows = int(3_000_000 * scale)
    return table(rows, RANDOM.zipf(1.3, rows) % 100_000), [JOIN], joined


def sort_filter_join(scale: float) -> Shape:
    return table(int(3_000_000 * scale)), [SORT, FILTER, JOIN], lambda rows: joined(ordered(rows))


def chain_of_200(scale: float) -> Shape:
    def plain(rows: pl.LazyFrame) -> pl.LazyFrame:
        for _ in range(100):
            rows = rows.with_columns(V + 1).filter(V > 0.3)
        return rows

    add = ("formula", {"formulas": [{"column": "v", "formula": "[v] + 1"}]})
    return table(int(200_000 * scale)), [add, FILTER] * 100, plain


SHAPES = [wide, long_text, distinct_keys, skewed_join, sort_filter_join, chain_of_200]


def measure(folder: Path, shape: Shape) -> tuple[float, float]:
    frame, steps, plain = shape
    frame.write_csv(folder / "in.csv")
    NAMES.write_parquet(folder / "names.parquet")
    start = time.perf_counter()
    plain(pl.scan_csv(folder / "in.csv")).sink_csv(folder / "plain.csv")
    theirs = time.perf_counter() - start
    with Session(path=folder / "shape.flowmill") as session:
        last = session.add("csv_source", {"path": "in.csv"})
        for kind, settings in [*steps, ("csv_export", {"path": "out.csv"})]:
            session.link(last, last := session.add(kind, settings))
            if kind == "join":
                names = session.add("parquet_source", {"path": "names.parquet"})
                session.link(names, f"{last}.right")
        start = time.perf_counter()
        run = session.execute_all().wait()
        ours = time.perf_counter() - start
    assert run.ok, run.messages
    got, want = (
        pl.scan_csv(folder / name).select("k").collect() for name in ("out.csv", "plain.csv")
    )
    assert got.equals(want)
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    for shape in SHAPES:
        if not options.names or shape.__name__ in options.names:
            # The first, tiny turn takes the imports.
            for scale in (0.001, options.scale):
                with tempfile.TemporaryDirectory() as folder:
                    ours, theirs = measure(Path(folder), shape(scale))
            print(
                f"{shape.__name__:<18}{ours:6.2f} s against {theirs:5.2f} s: {ours / theirs:.1f}x"
            )


if __name__ == "__main__":
    main()
