"""The engine's own costs: per node on a tiny table, and over many iterations.

python benchmarks/engine.py [--iterations 2000]
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from pathlib import Path

from flowmill.session import Session

STEPS = [
    ("formula", {"formulas": [{"column": "b", "formula": "[a] + 1"}]}),
    ("filter_rows", {"condition": "[a] > 0"}),
    ("sort", {"by": [{"column": "a"}]}),
    ("filter_columns", {"remove": ["b"]}),
]


def chain(folder: Path, length: int) -> Path:
    (folder / "tiny.csv").write_text("a,t\n1,x\n2,y\n3,z\n")
    nodes = {"n0": {"type": "csv_source", "settings": {"path": "tiny.csv"}}}
    for n in range(1, length):
        kind, settings = STEPS[(n - 1) % len(STEPS)]
        nodes[f"n{n}"] = {"type": kind, "settings": settings}
    links = [[f"n{n - 1}", f"n{n}"] for n in range(1, length)]
    path = folder / f"chain-{length}.flowmill"
    path.write_text(json.dumps({"format": 1, "nodes": nodes, "links": links}))
    return path


def seconds_to_run(session: Session) -> float:
    start = time.perf_counter()
    run = session.execute_all().wait()
    assert run.ok, run.messages
    return time.perf_counter() - start


def private_megabytes() -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=2000)
    iterations = parser.parse_args().iterations
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for length in (10, 100, 1000):
            with Session.open(chain(folder, length)) as session:
                best = min(seconds_to_run(session) for _ in range(3))
            print(f"{length:>5} nodes: {best / length * 1000:.1f} ms a node")

        with Session.open(path := chain(folder, 5)) as session:
            for number in range(1, iterations + 1):
                seconds = seconds_to_run(session)
                if number in (iterations // 10, iterations // 2, iterations):
                    memory = private_megabytes()
                    print(f"iteration {number:>5}: {seconds * 1000:.0f} ms, {memory:.0f} MB")
        start = time.perf_counter()
        with Session.open(path) as session:
            assert session.result("n4").rows == 3
            assert len(session.iterations.list()) == iterations
            print(f"opening with that history: {time.perf_counter() - start:.3f} s")


if __name__ == "__main__":
    main()
