"""Train Model and its kin against the same scikit-learn pipelines written by hand.

python benchmarks/models.py [--rows 500000] [--trees 4] [--repeats 2] [METHOD …]

Flowmill's time is the whole execution of the node: reading the kept input, training in the worker,
and storing the model. The other is `fit` on a pandas table in memory. Neither counts importing
scikit-learn; the first line shows what starting a worker costs.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from flowmill.project.model import Project
from flowmill.session import Session

NUMBERS, CATEGORIES = [f"x{n}" for n in range(8)], ["region", "plan"]


def generated(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, len(NUMBERS))) + 4 * random.integers(3, size=(rows, 1))
    region = random.choice(["north", "south", "east", "west"], rows)
    amount = x[:, 0] - x[:, 1] + (region == "north") + random.normal(size=rows) / 2
    x[random.random(rows) < 0.02, 2] = np.nan
    return (
        pl.DataFrame(x, NUMBERS)
        .fill_nan(None)
        .with_columns(
            region=pl.Series(region),
            plan=pl.Series(random.choice(["basic", "plus", "pro"], rows)),
            amount=pl.Series(amount),
            large=pl.Series(amount > 0),
        )
    )


def cases(trees: int, rows: int) -> dict[str, tuple[str, dict[str, Any], Any]]:
    def pipeline(estimator: Any, *steps: Any) -> Any:
        numbers = make_pipeline(*steps) if steps else "passthrough"
        categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        prepare = make_column_transformer((numbers, NUMBERS), (categories, CATEGORIES))
        return make_pipeline(prepare, estimator)

    fill, scale = SimpleImputer(strategy="median"), StandardScaler()
    forest = RandomForestClassifier(
        trees, min_samples_leaf=max(1, rows // 25_000), n_jobs=-1, random_state=1
    )
    learners = {
        "linear_regression": ({"target": "amount"}, pipeline(LinearRegression(), fill, scale)),
        "logistic_regression": ({}, pipeline(LogisticRegression(max_iter=1000), fill, scale)),
        "decision_tree": ({"depth": 8}, pipeline(DecisionTreeClassifier(max_depth=8), fill)),
        "random_forest": ({"trees": trees}, pipeline(forest, fill)),
        "gradient_boosting": ({}, pipeline(HistGradientBoostingClassifier(random_state=1))),
    }
    clusters = pipeline(KMeans(3, n_init=10, random_state=1), fill, scale)
    return {
        **{
            method: ("train_model", {"target": "large", "method": method, **settings}, by_hand)
            for method, (settings, by_hand) in learners.items()
        },
        "k_means": ("k_means", {}, clusters),
        "principal_components": ("principal_components", {}, pipeline(PCA(2), fill, scale)),
    }


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--trees", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("methods", nargs="*")
    options = parser.parse_args()
    rows = generated(options.rows)
    table = rows.to_pandas()
    with (
        tempfile.TemporaryDirectory() as name,
        Session(Project(), Path(name, "m.flowmill")) as session,
    ):

        def execute(node: str) -> None:
            run = session.re_execute(node).wait()
            assert run.ok, session.status(node).messages

        for source, frame in (("few", rows.head(100)), ("rows", rows)):
            frame.write_parquet(Path(name, f"{source}.parquet"))
            execute(session.add("parquet_source", {"path": f"{source}.parquet"}, id=source))
        session.link("few", session.add("train_model", {"target": "large", "trees": 1}, id="start"))
        print(f"Starting a worker: {seconds(lambda: execute('start')):.2f} s")
        print(f"{'':<22}{'Flowmill':>9}{'By hand':>9}{'Ratio':>7}")
        for method, (node_type, settings, by_hand) in cases(options.trees, options.rows).items():
            if options.methods and method not in options.methods:
                continue
            node = session.add(node_type, {**settings, "features": NUMBERS + CATEGORIES})
            session.link("rows", node)
            # K-Means and Principal Components also give each row its answer.
            fit = by_hand.fit if "target" in settings else by_hand.fit_transform
            sides = partial(execute, node), partial(fit, table, table.get(settings.get("target")))
            times = [[seconds(side) for side in sides] for _ in range(options.repeats)]
            ours, theirs = np.min(times, axis=0)
            print(f"{method:<22}{ours:>8.2f}s{theirs:>8.2f}s{ours / theirs:>7.2f}", flush=True)


if __name__ == "__main__":
    main()
