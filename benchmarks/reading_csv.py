"""Times CSV Source and Folder Source, results kept, against Polars alone. Whole processes.

The goal for the long file is at most 1.7 times `polars.read_csv` with typed dates.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from flowmill.project.model import Project
from flowmill.session import Session

FLOWMILL = str(Path(sys.executable).with_name("flowmill"))
POLARS = "import sys, polars; polars.read_csv(sys.argv[1], try_parse_dates=True)"


def orders(rows: int) -> pl.DataFrame:
    """Made-up orders."""
    random = np.random.default_rng(1)

    def among(*texts: str | None) -> pl.Series:
        return pl.Series(texts).gather(random.integers(0, len(texts), rows))

    return pl.DataFrame(
        {
            "order": np.arange(1, rows + 1),
            "day": pl.Series(random.integers(19_000, 20_000, rows)).cast(pl.Date),
            "customer": random.integers(1, 200_000, rows),
            "product": among(*(f"SKU-{n:05}" for n in range(5000))),
            "quantity": random.integers(0, 20, rows),
            "price": random.integers(100, 20_000, rows) / 100,
            "status": among("shipped", "cancelled", "waiting for stock"),
            "note": among(None, None, "leave at the door"),
        }
    )


def write_inputs(folder: Path, rows: int) -> dict[str, Path]:
    long, quoted, wide, many = (folder / n for n in ("long.csv", "quoted.csv", "wide.csv", "many"))
    table = orders(rows)
    table.write_csv(long)
    codes = pl.col("customer").cast(pl.String).str.zfill(6)
    table.with_columns(codes, pl.col("note") + ", please").write_csv(quoted)
    pl.DataFrame(np.random.default_rng(2).integers(0, 9999, (5000, 2000)) / 100).write_csv(wide)
    many.mkdir()
    for number in range(1000):
        table.slice(number * 200, 200).write_csv(many / f"{number:04}.csv")
    return {"long": long, "quotes and codes": quoted, "2,000 columns": wide, "1,000 files": many}


def seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(path: Path, repeats: int) -> tuple[float, float]:
    ours, theirs = [], []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            project = Path(folder, "read.flowmill")
            with Session(Project(), project) as session:
                session.add("folder_source" if path.is_dir() else "csv_source", {"path": str(path)})
                session.save()
            ours.append(seconds(FLOWMILL, "run", str(project)))
        source = path / "*.csv" if path.is_dir() else path
        theirs.append(seconds(sys.executable, "-c", POLARS, str(source)))
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    print(f"{'input':<18}{'Flowmill':>10}{'Polars':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, path in write_inputs(Path(folder), options.rows).items():
            ours, theirs = compare(path, options.repeats)
            print(f"{name:<18}{ours:>9.2f}s{theirs:>9.2f}s{ours / theirs:>8.2f}", flush=True)


if __name__ == "__main__":
    main()
