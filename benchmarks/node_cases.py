"""What a file named node_cases_*.py lists in its CASES, and made-up tables for them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

Inputs = Mapping[str, pl.DataFrame | list[pl.DataFrame]]


@lru_cache(maxsize=1)
def orders(rows: int) -> pl.DataFrame:
    """Columns: id, date, customer, product, category, quantity, price, discount, note."""
    random = np.random.default_rng(1)

    def whole(low: int, high: int) -> pl.Series:
        return pl.Series(random.integers(low, high, rows))

    return pl.select(
        id=pl.int_range(rows),
        date=(19_000 + whole(0, 1_000)).cast(pl.Date),
        customer=whole(0, rows // 25),
        product="SKU-" + whole(0, 5_000).cast(pl.String),
        category="category " + whole(0, 20).cast(pl.String),
        quantity=whole(1, 20),
        price=whole(100, 50_000) / 100,
        discount=pl.when(whole(0, 10) > 0).then(whole(0, 30) / 100),
        note=pl.Series(["Leave at door", " call first ", "gift, fragile", None])[whole(0, 4)],
    )


@lru_cache(maxsize=1)
def customers(rows: int) -> pl.DataFrame:
    """A row for 19 in 20 of the customers of `orders(rows)`. Columns: customer, region, name."""
    number = pl.col("customer")
    return (
        pl.select(customer=pl.int_range(rows // 25).shuffle(seed=1))
        .filter(number % 20 > 0)
        .with_columns(region=pl.format("region {}", number % 17), name=pl.format("No. {}", number))
    )


@dataclass(frozen=True)
class Case:
    name: str
    type: str
    settings: Mapping[str, Any]
    # The same operation, with the same guarantees of order. It gets the inputs by port name, as
    # LazyFrames, and gives a query or a frame, or a tuple of them if the node has several outputs.
    polars: Callable[..., Any]
    # The frames for each input port, given the number of rows.
    inputs: Callable[[int], Inputs] = lambda rows: {"table": orders(rows)}
    # For a node that is not meant for millions of rows.
    most_rows: int | None = None
