"""Numbers, dates and tables as a reader of a chart or a report expects them."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal

from flowmill._util.lazy_imports import pl
from flowmill._util.messages import counted
from flowmill.charting.chart import Period
from flowmill.charting.report import Listing
from flowmill.formula.display import displayed
from flowmill.values.text import as_text

MISSING = "(missing)"
_EPOCH = dt.datetime(1970, 1, 1)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# Whole numbers under such names are labels, which take no thousands separator.
_LABELLING = re.compile(r"(?i:(\b|_)(year|id|no|number|code|zip|postcode|sku)(\b|_))|[a-z]I[dD]\b")
_IDENTIFYING = re.compile(r"(?i:(\b|_)(id|code|zip|postcode|sku)|[ _](no|number))\b|[a-z]I[dD]\b")
_CALENDAR_WORD = re.compile(r"(?i)year|quarter|month|week|day|hour|period|step")


def printable(text: str) -> str:
    """Replace the control characters that SVG and PDF files cannot hold."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]", " ", text)


def shortened(text: str, length: int) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def number(value: float | Decimal, places: int | None = None) -> str:
    """Give "1,234.57" or "0.00123". Halves round away from zero, as in a spreadsheet."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "-∞"
    if isinstance(value, float) and (
        abs(value) >= 1e18 or (places is None and 0 < abs(value) < 1e-6)
    ):
        return f"{value:.4g}"
    if places is None:
        text = number(value, _places_for(value))
        return text.rstrip("0").rstrip(".") if "." in text and -1 < value < 1 else text
    exact = Decimal(f"{value:.15g}" if isinstance(value, float) and value % 1 else value)
    rounded = exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, Context(prec=80))
    return f"{rounded if rounded else rounded.copy_abs():,f}"


def _places_for(value: float | Decimal) -> int:
    """Choose two decimal places, or as many as show three digits of a small number."""
    return 0 if value == int(value) else max(2, 2 - math.floor(math.log10(abs(float(value)))))


def compact(value: float) -> str:
    """Give "1.23M" or "45.6K", for a label with little room."""
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")):
        if 1e4 <= abs(value) < 1e15 and abs(value) >= size * 0.9995:
            return f"{_three_digits(value) / size:.3g}{letter}"
    return number(value, 0) if 100 <= abs(value) < 1e15 else f"{_three_digits(value):z.3g}"


def _three_digits(value: float) -> float:
    """Round halves away from zero, which formatting alone would round to even."""
    return float(Context(prec=3, rounding=ROUND_HALF_UP).create_decimal(f"{value:.15g}"))


def moment(days: float, period: Period | None) -> str:
    # Rounding may carry the last moment of 9999, which stands for "no end", past the calendar.
    since = dt.timedelta(milliseconds=round(days * 86_400_000))
    when = _EPOCH + min(since, dt.datetime.max - _EPOCH)
    month = f"{_MONTHS[when.month - 1]} {when.year}"
    if period == "year":
        return str(when.year)
    if period == "quarter":
        return f"Q{(when.month + 2) // 3} {when.year}"
    if period == "month":
        return month
    if period in ("day", "week") or (period is None and when.time() == dt.time()):
        return f"{when.day} {month}"
    return f"{when.day} {month} {when:%H:%M}" + (f":{when:%S}" if when.second else "")


def is_label(name: str) -> bool:
    return bool(_LABELLING.search(name))


def is_identifier(name: str) -> bool:
    """Tell whether whole numbers under this name identify things and measure nothing."""
    return bool(_IDENTIFYING.search(name)) and not _CALENDAR_WORD.search(name)


def in_format(numbers: Iterable[float], code: str) -> list[str]:
    return displayed(pl.Series(list(numbers), dtype=pl.Float64), code).fill_null("").to_list()


def moments_in_format(days: Iterable[float], code: str) -> list[str]:
    ticks = pl.Series([round(day * 86_400_000) for day in days], dtype=pl.Int64)
    return displayed(ticks.cast(pl.Datetime("ms")), code).to_list()


def mark_labels(numbers: Iterable[float], code: str, percent: bool = False) -> list[str]:
    """Label marks in a display format, or else briefly."""
    return in_format(numbers, code) if code else [brief(value, percent) for value in numbers]


def cell_texts(values: pl.Series, places: int | None = None, code: str = "") -> list[str]:
    """Format a column's values by `places`, or else by its display format.

    With neither, numbers get the same decimal places, so that they line up.
    """
    if code and (places is None or not values.dtype.is_numeric()):
        return [printable(text or "") for text in displayed(values, code)]
    dtype, name, values = values.dtype, values.name, values.alias("value")
    if not dtype.is_numeric() or (dtype.is_integer() and is_label(name)):
        texts = values.to_frame().select(as_text(pl.col("value"), dtype)).to_series()
        return [printable(text or "") for text in texts]
    if isinstance(dtype, pl.Decimal) and places is None:
        places = dtype.scale
    elif dtype.is_integer():
        places = 0
    elif places is None:
        finite = [value for value in values if value and math.isfinite(value)]
        needed = max((_places_for(value) for value in finite if abs(value) < 0.1), default=0)
        if needed <= 6:
            is_exact = all(round(value, 2) == value for value in finite)
            places = 0 if all(value % 1 == 0 for value in finite) else 2
            if not is_exact and (max(map(abs, finite)) < 1 or min(map(abs, finite)) < 0.005):
                places = max(3, needed)
    return ["" if value is None else number(value, places) for value in values]


def listing(
    frame: pl.DataFrame,
    title: str = "",
    total_rows: int | None = None,
    places: int | None = None,
    formats: Mapping[str, str] | None = None,
) -> Listing:
    """Format a table for a report. If it is the start of a longer one, give `total_rows`."""
    left_out = (total_rows or frame.height) - frame.height
    note = "" if frame.height else "The table has no rows."
    if left_out:
        verb = "is" if left_out == 1 else "are"
        note = f"The first {frame.height:,} of {counted(total_rows or 0, 'row')}; "
        note += f"{left_out:,} {verb} left out."
    columns = [cell_texts(c, places, (formats or {}).get(c.name, "")) for c in frame.get_columns()]
    return Listing(
        title=title,
        columns=[printable(name) for name in frame.columns],
        rows=[list(row) for row in zip(*columns, strict=True)],
        right_aligned=[dtype.is_numeric() for dtype in frame.dtypes],
        note=note,
    )


def brief(value: float, percent: bool = False) -> str:
    return f"{compact(value * 100)}%" if percent else compact(value)
