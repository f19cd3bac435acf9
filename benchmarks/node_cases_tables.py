"""The nodes of the Tables section."""

from __future__ import annotations

import polars as pl
from node_cases import Case

CASES = [
    Case(
        "aggregate",
        "aggregate",
        {
            "group_by": ["category", "product"],
            "aggregations": [
                {"function": "sum", "column": "quantity"},
                {"function": "mean", "column": "price"},
                {"function": "count"},
            ],
        },
        lambda table: table.group_by("category", "product", maintain_order=True).agg(
            pl.sum("quantity"), pl.mean("price"), pl.len()
        ),
    ),
]
