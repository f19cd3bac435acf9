"""Read text as numbers, dates and other values."""

from flowmill.formula.text_parsing import WITH_OFFSET, date_pattern, with_lost_zeros
from flowmill.values.date_parsing import (
    CLOCK,
    WEEKDAY,
    ZONE,
    DateOrder,
    iso_dates,
    iso_datetimes,
    local_date_order,
    local_datetimes,
)
from flowmill.values.parsing import (
    ACCOUNTING_ZERO,
    CURRENCY,
    DecimalMark,
    digits_needed,
    is_unread,
    loses_digits,
    parse,
    parse_series,
    rounded_by_reading,
    with_point,
)

__all__ = [
    "ACCOUNTING_ZERO",
    "CLOCK",
    "CURRENCY",
    "WEEKDAY",
    "WITH_OFFSET",
    "ZONE",
    "DateOrder",
    "DecimalMark",
    "date_pattern",
    "digits_needed",
    "is_unread",
    "iso_dates",
    "iso_datetimes",
    "local_date_order",
    "local_datetimes",
    "loses_digits",
    "parse",
    "parse_series",
    "rounded_by_reading",
    "with_lost_zeros",
    "with_point",
]
