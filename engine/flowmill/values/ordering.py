"""The order in which an analyst expects values."""

from __future__ import annotations

from flowmill.lazy import pl


def sort_keys(value: pl.Expr, dtype: pl.DataType) -> list[pl.Expr]:
    """Keys that put text in dictionary order: case and accents only break ties."""
    if dtype != pl.String:
        return [value]
    plain = value.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()
    return [plain, value]
