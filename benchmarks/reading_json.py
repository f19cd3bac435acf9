"""Times JSON Source on JSON Lines, results kept, against `polars.read_ndjson`. In one process."""

from __future__ import annotations

import argparse
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from reading_csv import orders

from flowmill.project.model import Project
from flowmill.session import Session


def inputs(rows: int) -> Iterator[tuple[str, pl.DataFrame]]:
    table, random = orders(rows), np.random.default_rng(2)
    yield "flat", table
    item = pl.struct("product", "quantity")
    more = {"item": item, "tags": pl.concat_list("status"), "score": pl.Series(random.random(rows))}
    yield "nested, 17 digits", table.with_columns(**more)
    yield "200 fields", pl.DataFrame(random.integers(0, 9999, (rows // 25, 200)) / 100)
    yield "lists of records", table.head(rows // 5).with_columns(lines=pl.concat_list(item))


def compare(path: Path) -> tuple[float, float]:
    with Session(Project(), path.with_suffix(".flowmill")) as session:
        session.add("json_source", {"path": path.name}, id="read")
        ours = timeit.repeat(lambda: session.re_execute("read").wait(), number=1, repeat=2)
        assert session.status("read").has_result
    return min(ours), min(timeit.repeat(lambda: pl.read_ndjson(path), number=1, repeat=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print(f"{'input':<18}{'Flowmill':>10}{'Polars':>10}{'ratio':>8}")
    for name, table in inputs(rows):
        with tempfile.TemporaryDirectory() as folder:
            table.write_ndjson(path := Path(folder, "rows.jsonl"))
            ours, theirs = compare(path)
        print(f"{name:<18}{ours:>9.2f}s{theirs:>9.2f}s{ours / theirs:>8.2f}", flush=True)


if __name__ == "__main__":
    main()
