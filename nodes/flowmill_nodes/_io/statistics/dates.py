"""Turns numbers into dates and times, as their display format in SPSS, Stata or SAS asks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from flowmill import pl

Program = Literal["SPSS", "Stata", "SAS"]
_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
# The months, as yymm, that began after a leap second. Stata's %tC counts those seconds.
_AFTER_LEAP_SECONDS = (
    "7207 7301 7401 7501 7601 7701 7801 7901 8001 8107 8207 8307 8507 8801 9001 9101 9207 9307 "
    "9407 9601 9707 9901 0601 0901 1207 1507 1701"
)


@dataclass(frozen=True)
class _Meaning:
    shown: Literal["date", "datetime", "time", "period"]
    # The microseconds in one unit, or for a period how many of them a year has.
    unit: int


_SAS_DATES = (
    "DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|"
    "MONYY|QTRR?|WEEKDAT[EX]|WEEKDAY|WEEK[UVW]|WORDDAT[EX]|YEAR|YYMON|[BE]8601DA|IS8601DA|"
    "NLDATE[A-Z]*|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO"
)
_SAS_DATETIMES = (
    "DATETIME|DATEAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|MDYAMPM|([BE]|IS)8601(D[NTXZ]|LX)|"
    "NLDATM[A-Z]*|[A-Z]{3}DFDT"
)
_SAS_TIMES = "TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|([BE]|IS)8601(T[MXZ]|LZ)|NLTIM[A-Z]*"
_WIDTH = r"[\d.]*"
_FORMATS: dict[Program, dict[str, _Meaning]] = {
    "SPSS": {
        f"([AEJS]?DATE|QYR|MOYR|WKYR){_WIDTH}": _Meaning("date", _SECOND),
        f"(DATETIME|YMDHMS){_WIDTH}": _Meaning("datetime", _SECOND),
        f"[DM]?TIME{_WIDTH}": _Meaning("time", _SECOND),
    },
    "Stata": {
        "%-?t?d.*": _Meaning("date", _DAY),
        "%-?t[cC][Hh][HhMmSsAaPp:._]*": _Meaning("time", 1000),
        "%-?t[cC].*": _Meaning("datetime", 1000),
        "%-?tw.*": _Meaning("period", 52),
        "%-?tm.*": _Meaning("period", 12),
        "%-?tq.*": _Meaning("period", 4),
        "%-?th.*": _Meaning("period", 2),
    },
    "SAS": {
        f"(?i)({_SAS_DATES}){_WIDTH}": _Meaning("date", _DAY),
        f"(?i)({_SAS_DATETIMES}){_WIDTH}": _Meaning("datetime", _SECOND),
        f"(?i)({_SAS_TIMES}){_WIDTH}": _Meaning("time", _SECOND),
    },
}


class NoDates(Exception):
    """A column has a date format, but a value that is no date."""


def as_shown(numbers: pl.Series, program: Program, format: str) -> pl.Series:
    """Give the dates or times that a format shows. Any other format leaves the numbers alone."""
    meanings = (m for pattern, m in _FORMATS[program].items() if re.fullmatch(pattern, format))
    if not (meaning := next(meanings, None)):
        return numbers
    numbers = numbers.cast(pl.Float64)
    if meaning.shown == "period":
        return _first_days(numbers, meaning.unit)
    start = datetime(1582, 10, 14) if program == "SPSS" else datetime(1960, 1, 1)
    first, last = ((end - start).total_seconds() * _SECOND for end in (datetime.min, datetime.max))
    if not (numbers * meaning.unit).is_between(first, last).all():
        raise NoDates
    # Apart, since a float cannot count all the microseconds since 1582.
    whole = numbers.floor()
    fraction = ((numbers - whole) * meaning.unit).round().cast(pl.Int64)
    micros = whole.cast(pl.Int64) * meaning.unit + fraction
    if program == "SPSS" and meaning.shown != "time":
        # Nor does a float of this size hold a fraction to more than 10 microseconds.
        micros = (micros + 5) // 10 * 10
    if "tC" in format:
        micros = _without_leap_seconds(micros, start)
    if meaning.shown == "time":
        if micros.is_between(0, _DAY, closed="left").all():
            return (micros * 1000).cast(pl.Time)
        if program != "Stata" and not format.upper().startswith("TOD"):
            return micros.cast(pl.Duration("us"))
    moments = (micros + (start - datetime(1970, 1, 1)).days * _DAY).cast(pl.Datetime("us"))
    is_days = meaning.shown == "date" and (micros % _DAY == 0).all()
    return moments.cast(pl.Date) if is_days else moments


def _first_days(periods: pl.Series, per_year: int) -> pl.Series:
    years = periods // per_year + 1960
    if not (years.is_between(date.min.year, date.max.year) & (periods == periods.floor())).all():
        raise NoDates
    year, within = pl.lit(years.cast(pl.Int32)), pl.lit((periods % per_year).cast(pl.Int32))
    if per_year == 52:
        return pl.select(pl.date(year, 1, 1) + pl.duration(weeks=within)).to_series()
    return pl.select(pl.date(year, within * (12 // per_year) + 1, 1)).to_series()


def _without_leap_seconds(micros: pl.Series, start: datetime) -> pl.Series:
    months = (datetime.strptime(month, "%y%m") for month in _AFTER_LEAP_SECONDS.split())
    leaps = [(month - start).days * _DAY + n * _SECOND for n, month in enumerate(months)]
    passed = pl.Series(leaps).search_sorted(micros.fill_null(0), side="right")
    return micros - passed.cast(pl.Int64) * _SECOND
