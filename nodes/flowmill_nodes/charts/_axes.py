"""Chooses the categories, periods and bins that keep a chart readable."""

from __future__ import annotations

import math
import re
from typing import Any

from flowmill import pl
from flowmill.charting import places, wording
from flowmill.charting.chart import Axis, Bins, Period
from flowmill.values.ordering import sort_keys
from flowmill_nodes.charts._base import PeriodChoice

_DAYS: dict[Period, float] = {
    "minute": 1 / 1440,
    "hour": 1 / 24,
    "day": 1,
    "week": 7,
    "month": 30.44,
    "quarter": 91.31,
    "year": 365.25,
}
_CALENDARS = (
    "january february march april may june july august september october november december",
    "monday tuesday wednesday thursday friday saturday sunday",
)
_PERIOD_TEXT = re.compile(r"\d{4}([-/ ]?[QWH]?\d{1,2}){0,2}|[QH]\d", re.IGNORECASE)


def choose_period(values: pl.Series, chosen: PeriodChoice, most: int) -> Period | None:
    """None keeps each moment as it is."""
    if chosen != "automatic":
        return chosen
    clock = values.unique().to_frame("v").select(places.on_the_clock(pl.col("v"), values.dtype))
    moments = clock.to_series().drop_nulls()
    if len(moments) < 2:
        return None
    if len(moments) <= most:
        exact = (p for p in reversed(_DAYS) if moments.dt.truncate(places.STEPS[p]).equals(moments))
        return next(exact, None)
    ticks: Any = moments.to_physical()
    days = (ticks.max() - ticks.min()) / places.MICROSECONDS_PER_DAY
    return next((period for period, length in _DAYS.items() if days / length < most), "year")


def even_bins(low: float, high: float, count: int) -> Bins:
    if low == high:
        return Bins(start=low - 0.5, width=1, count=1)
    return Bins(start=low, width=(high - low) / count, count=count)


def round_bins(low: float, high: float, about: int, are_whole: bool) -> Bins:
    """Bins whose edges are round numbers."""
    rough = (high - low) / about or 1
    power = 10.0 ** math.floor(math.log10(rough))
    width = next(step * power for step in (1, 2, 5, 10) if step * power * 1.3 >= rough)
    width = max(width, 1) if are_whole else width
    start = math.floor(low / width + 1e-9) * width
    if are_whole and width == 1:
        start -= 0.5
    return Bins(start=start, width=width, count=math.floor((high - start) / width + 1e-9) + 1)


def categories(
    sizes: pl.DataFrame, name: str, dtype: pl.DataType, period: Period | None, order: str, most: int
) -> Axis:
    """The `most` largest of `sizes`, which has the columns key, value (any one) and size."""
    by_size: dict[str, Any] = {"descending": True, "nulls_last": True, "maintain_order": True}
    kept = sizes.with_row_index().sort(pl.col("size").abs(), **by_size).head(most).sort("index")
    own_order = _own_order(kept["key"], dtype)
    if order == "largest_first" or (order == "automatic" and own_order is None):
        kept = kept.sort("size", **by_size)
    elif order != "as_in_table":
        keys = own_order or sort_keys(pl.col("value"), dtype)
        kept = kept.sort(keys, nulls_last=True)
    found = kept["key"].to_list()
    if period and order in ("automatic", "by_name") and sizes.height <= most:
        found = _without_gaps(found, period, most)
    labels = [_label(key, dtype, period) for key in found]
    return Axis(title=name, scale="category", labels=labels, column=name, keys=found, period=period)


def _own_order(keys: pl.Series, dtype: pl.DataType) -> list[pl.Expr] | None:
    if dtype != pl.String:
        return [pl.col("value")]
    texts = [text.lower() for text in keys.drop_nulls()]
    for calendar in _CALENDARS:
        ranks = {form: i for i, name in enumerate(calendar.split()) for form in (name, name[:3])}
        if texts and all(text in ranks for text in texts):
            return [pl.col("key").str.to_lowercase().replace_strict(ranks, default=None)]
    if texts and all(map(_PERIOD_TEXT.fullmatch, texts)):
        return [pl.col("key").str.replace_all(r"(\D)(\d)\b", "${1}0${2}")]
    return None


def _without_gaps(keys: list[Any], period: Period, most: int) -> list[Any]:
    """A month without rows keeps its place between the others."""
    known = pl.Series([key for key in keys if key is not None], dtype=pl.Int64)
    if (
        len(known) < 2
        or (known[-1] - known[0]) / places.MICROSECONDS_PER_DAY >= most * _DAYS[period]
    ):
        return keys
    ends = known.cast(pl.Datetime("us"))
    every = pl.datetime_range(ends[0], ends[-1], places.STEPS[period], time_unit="us", eager=True)
    return [*every.to_physical(), *(key for key in keys if key is None)]


def _label(key: Any, dtype: pl.DataType, period: Period | None) -> str:
    if key is None:
        return wording.MISSING
    if places.is_moment(dtype):
        return wording.moment(key / places.MICROSECONDS_PER_DAY, period)
    return wording.shortened(str(key), 200) or "(empty)"
