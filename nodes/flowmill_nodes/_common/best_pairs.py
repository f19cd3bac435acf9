"""Pairs the items of two lists one to one, the closest first.

An item has an "item" number, a "group" that its partner must share, an "amount" in whole units,
and a "date" in whole ticks, which may be missing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowmill import NodeError, pl
from flowmill.sdk.joins import pairs_in_windows
from flowmill.sdk.tables import TableContext

if TYPE_CHECKING:
    import numpy as np

_MOST_TRIED = 200_000_000
_MOST_CANDIDATES = 20_000_000
_ALIKE = ["group", "amount", "date"]


def best_pairs(
    context: TableContext, left: pl.DataFrame, right: pl.DataFrame, limits: dict[str, int]
) -> pl.DataFrame:
    """Give the numbers of the paired items, as "item" and "item_right".

    `limits` has the greatest difference in "amount", and in "date" if there is one. The closest
    dates win, then the closest amounts, then the earlier items.
    """
    same = _numbered(left).join(_numbered(right), [*_ALIKE, "nth"]).select("item", "item_right")
    # Items that are alike are searched as one lot, so a thousand equal fees cost as much as one.
    lefts, rights = (
        items.filter(~pl.col("item").is_in(same[name].implode()))
        .drop_nulls(list(limits))
        .group_by(_ALIKE, maintain_order=True)
        .agg("item")
        for items, name in ((left, "item"), (right, "item_right"))
    )
    if lefts.is_empty() or rights.is_empty():
        return same
    shares = _shares(context, _candidates(context, lefts, rights, limits), lefts, rights)
    close = {
        name: lots["item"]
        .explode()
        .gather(
            shares.select(pl.int_ranges(start, pl.col(start) + pl.col("size")).explode())
            .to_series()
            .drop_nulls()
        )
        for name, lots, start in (("item", lefts, "left"), ("item_right", rights, "right"))
    }
    return pl.concat([same, pl.DataFrame(close)])


def _numbered(items: pl.DataFrame) -> pl.DataFrame:
    """Number the items among those that are alike, in a sixth of the time that a window takes."""
    lots = items.group_by(_ALIKE).agg("item")
    return lots.with_columns(nth=pl.int_ranges(pl.col("item").list.len())).explode("item", "nth")


def _candidates(
    context: TableContext, left: pl.DataFrame, right: pl.DataFrame, limits: dict[str, int]
) -> pl.DataFrame:
    """List the positions of all pairs within the limits, the best first."""
    searches = [_windows(left, right, name, limits) for name in limits]
    order, start, end = min(searches, key=lambda search: (search[2] - search[1]).sum())
    too_many = NodeError(
        "A rule leaves too many possible matches to choose from.",
        "Allow a smaller difference or fewer days, or add columns that must be equal.",
        setting="rules",
    )
    if (end - start).sum() > _MOST_TRIED:
        raise too_many
    batches, count = [], 0
    for at_left, in_order in pairs_in_windows([(start, end)]):
        context.check_stop()
        at_right = order[in_order]
        gaps = {
            name: (left[name].gather(at_left) - right[name].gather(at_right)).abs()
            for name in ("date", "amount")
        }
        pairs = pl.DataFrame({**gaps, "left": at_left, "right": at_right})
        batches.append(pairs.filter(pl.col(name) <= most for name, most in limits.items()))
        if (count := count + batches[-1].height) > _MOST_CANDIDATES:
            raise too_many
    return pl.concat(batches).sort("date", "amount", "left", "right", nulls_last=True)


def _windows(
    left: pl.DataFrame, right: pl.DataFrame, name: str, limits: dict[str, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort the right rows by one measure, and find each left row's stretch within its limit."""
    equal = ["group", *(other for other, most in limits.items() if most == 0)]
    both = pl.concat([left.select(equal), right.select(equal)])
    values = right[name].unique().sort()
    blocks = both.select(pl.struct(equal).rank("dense").cast(pl.Int64)).to_series().to_numpy()
    blocks = blocks * (len(values) + 1)
    places = blocks[left.height :] + values.search_sorted(right[name]).to_numpy()
    order = places.argsort()
    limit = pl.Series([limits[name]], dtype=values.dtype)
    low = values.search_sorted(left[name] - limit, "left").to_numpy()
    high = values.search_sorted(left[name] + limit, "right").to_numpy()
    # For values in no order, Polars' search is four times as fast as NumPy's.
    search = pl.Series(places[order]).search_sorted
    start, end = (search(pl.Series(blocks[: left.height] + at), "left") for at in (low, high))
    return order, start.cast(pl.Int64).to_numpy(), end.cast(pl.Int64).to_numpy()


def _shares(
    context: TableContext, candidates: pl.DataFrame, left: pl.DataFrame, right: pl.DataFrame
) -> pl.DataFrame:
    """Let each pair of lots in turn take what is free: "size" items from each side's position."""
    sizes = [lots["item"].list.len() for lots in (left, right)]
    left_free, right_free = (size.to_list() for size in sizes)
    left_end, right_end = (size.cum_sum().to_list() for size in sizes)
    shares = []
    # Each choice depends on all better ones, which no expression can say.
    for batch in candidates.select("left", "right").iter_slices(250_000):
        context.check_stop()
        is_open = (pl.Series(left_free) > 0).gather(batch["left"])
        is_open &= (pl.Series(right_free) > 0).gather(batch["right"])
        for a, b in batch.filter(is_open).iter_rows():
            if left_free[a] and right_free[b]:
                size = min(left_free[a], right_free[b])
                shares.append((left_end[a] - left_free[a], right_end[b] - right_free[b], size))
                left_free[a] -= size
                right_free[b] -= size
    return pl.DataFrame(shares, dict.fromkeys(("left", "right", "size"), pl.Int64), orient="row")
