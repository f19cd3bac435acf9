"""Recognises columns of labels and codes that would pass for numbers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from flowmill import pl
from flowmill_nodes._io.reading.readings import MISSING_WORDS

# A formula that makes Excel keep the zeros of a code.
WRAPPED = r'^="((?:[^"]|"")*)"$'
_DOTTED = r"^[0-9]{1,4}(?:\.[0-9]{1,4})?$"
_CLAUSE = re.compile(r"[0-9]{1,4}(?:\.(?:0|[1-9][0-9]{0,2}))?")
_LONG_YEAR, _SHORT_YEAR = r"(?P<year>(?:19|20)[0-9]{2})", r"(?P<year>[12][0-9]|3[0-5])"
_YEAR_MONTH = re.compile(rf"{_LONG_YEAR}\.(?P<part>0?[1-9]|1[0-2])")
_MONTH_YEAR = re.compile(rf"(?P<part>0?[1-9]|1[0-2])\.{_LONG_YEAR}")
# A year with its quarter, month or week.
_PERIODS = (
    re.compile(rf"{_LONG_YEAR}\.(?P<part>0?[1-9]|[1-4][0-9]|5[0-3])"),
    re.compile(rf"(?P<part>0?[1-9]|[1-4][0-9]|5[0-3])\.{_LONG_YEAR}"),
    re.compile(rf"{_SHORT_YEAR}\.(?P<part>0[1-9]|[1-4][0-9]|5[0-3])"),
    re.compile(rf"(?P<part>1[0-2])\.{_SHORT_YEAR}"),
)
_PERIOD_NAME = re.compile(
    r"(?i)(?:(?:year|jahr|fiscal|calendar|kalender|iso)[\W_]*)?(?:month|monat|mois|mes|week|woche"
    r"|kw|semaine|semana|quarter|qtr|quartal|trimestre|semester|p[eé]riod[eo]?)(?:[\W_]*year)?"
)
_CLAUSE_NAME = re.compile(
    r"(?i)(?:clause|section|paragraph|chapter|version|wbs|abschnitt|kapitel|ziffer)(?:[ _]no\.?)?"
)
_AMOUNT_NAME = re.compile(
    r"(?i)(?:\w+[ _])?(?:price|cost|amount|fee|rate|weight|\w*preis|betrag|prix|montant|precio"
    r"|importe?|prezzo|prijs|bedrag|pris)(?:[ _](?:in )?(?:usd|eur|gbp|chf|kg)| ?\(.*\))?"
)
# So many periods in a row are worth a warning, and so many are no measurements.
_SHORT_SERIES, _LONG_SERIES = 4, 6
_FIRST_LOOK = 20
# A file may hold this many rows of one month, and few amounts repeat so often.
_LONG_RUN = 1000
_SHORT_RUN = 3
# So many distinct labels settle the question.
_MOST_LABELS = 5000
# In a long run, so high a count without the lower ones is the cents of a price.
_HIGH_CLAUSE = 50


def has_wrapped_codes(texts: pl.Series) -> bool:
    texts = texts.alias("")
    return texts.str.starts_with('="').any() and texts.str.contains(WRAPPED).any()


def unwrapped(texts: pl.Series) -> pl.Series:
    cell = pl.first()
    code = cell.str.extract(WRAPPED).str.replace_all('""', '"', literal=True)
    return texts.alias("").to_frame().select(code.fill_null(cell).replace("", None)).to_series()


def unwrapped_name(text: str) -> str:
    return re.sub(WRAPPED, lambda match: match[1].replace('""', '"'), text)


@dataclass(frozen=True)
class DottedLabels:
    """What a column's texts have shown of being months such as 2024.10, or clauses past 1.9."""

    # The distinct texts that have a point, and "0" for any that have none.
    seen: frozenset[str] = frozenset()
    is_long: bool = False
    are_labels: bool = False
    # Further texts change nothing.
    is_settled: bool = False
    may_be_periods: bool = False

    @property
    def is_doubtful(self) -> bool:
        """Whether the texts were taken for decimals, but may well be labels."""
        return not self.are_labels and (self.may_be_periods or self._may_be_clauses)

    @property
    def _may_be_clauses(self) -> bool:
        """Whether 1.10 stands beside 1.1 or 1.9, among too few others to tell them from prices."""
        parts = [text.partition(".") for text in self.seen]
        if any(int(clause or 0) >= _HIGH_CLAUSE for _, _, clause in parts):
            return False
        nines = {chapter for chapter, _, clause in parts if clause == "9"}
        return any(
            f"{chapter}.{clause[0]}" in self.seen or (clause == "10" and chapter in nines)
            for chapter, _, clause in parts
            if len(clause) == 2 and clause.endswith("0")
        )

    def including(self, texts: pl.Series, name: str) -> DottedLabels:
        if self.is_settled:
            return self
        numbers = DottedLabels(is_settled=True)
        first = {text.strip() for text in texts.head(_FIRST_LOOK).to_list() if text}
        if _AMOUNT_NAME.fullmatch(name) or not _may_be_labels(first - {"", *MISSING_WORDS}):
            return numbers
        distinct = texts.alias("").drop_nulls().unique().str.strip_chars()
        distinct = distinct.filter(~distinct.is_in(["", *MISSING_WORDS]))
        if not distinct.str.contains(_DOTTED).all():
            return numbers
        seen = self.seen.union(distinct.str.replace("^[0-9]+$", "0").unique())
        if not _may_be_labels(seen):
            return numbers
        is_long = self.is_long or texts.count() >= _LONG_RUN
        are_periods, may_be_periods = _are_periods(seen, name)
        are_labels = are_periods or _are_months(seen, is_long) or _are_clauses(seen)
        are_labels |= bool(_CLAUSE_NAME.fullmatch(name)) and DottedLabels(seen)._may_be_clauses
        # An export of one month has it in every row.
        is_constant = len(seen) == 1 and texts.count() >= _SHORT_RUN
        may_be_periods |= is_constant and bool(_YEAR_MONTH.fullmatch(min(seen)))
        clauses = (int(text.partition(".")[2] or 0) for text in seen)
        is_open = is_long and not are_labels and not may_be_periods
        are_prices = is_open and any(_HIGH_CLAUSE <= n < 100 for n in clauses)
        if are_prices or len(seen) > _MOST_LABELS:
            return DottedLabels(are_labels=are_labels, is_settled=True)
        return DottedLabels(seen, is_long, are_labels, may_be_periods=may_be_periods)


def are_dotted_labels(texts: pl.Series, name: str) -> bool:
    return DottedLabels().including(texts, name).are_labels


def names_periods(name: str) -> bool:
    return bool(_PERIOD_NAME.fullmatch(name))


def _may_be_labels(texts: Collection[str]) -> bool:
    return any(all(map(pattern.fullmatch, texts)) for pattern in (*_PERIODS, _CLAUSE))


def _are_periods(labels: Collection[str], name: str) -> tuple[bool, bool]:
    """Tell whether labels surely are quarters, months or weeks, and whether they may be."""
    pattern = next((p for p in _PERIODS if all(map(p.fullmatch, labels))), None)
    if not pattern or not labels:
        return False, False
    matches = filter(None, map(pattern.fullmatch, labels))
    periods = sorted({(int(match["year"]), int(match["part"])) for match in matches})
    steps = sum(later == (year, part + 1) for (year, part), later in pairwise(periods))
    new_years = sum(
        later == (year + 1, 1) and part in (4, 12, 52, 53)
        for (year, part), later in pairwise(periods)
    )
    is_named, has_long_year = names_periods(name), periods[0][0] > 1000
    is_series = len(periods) >= _SHORT_SERIES and steps + new_years >= 0.8 * (len(periods) - 1)
    # Exchange rates such as 1.2024 and 1.2025 never count on in their whole part.
    is_calendar = new_years > 0 or (has_long_year and steps + 1 == len(periods) >= _LONG_SERIES)
    # 2024.1 beside 2024.10 would become one value.
    signs = (is_named, is_series, any(f"{label}0" in labels for label in labels))
    is_clear = (is_named and has_long_year) or (is_series and is_calendar)
    return is_clear or sum(signs) > 1, any(signs)


def _are_months(labels: Collection[str], is_long: bool) -> bool:
    for pattern in (_YEAR_MONTH, _MONTH_YEAR):
        matches = [match for label in labels if (match := pattern.fullmatch(label))]
        if len(matches) < len(labels):
            continue
        # 2024.1 and 2024.2 alone may be measurements, and 1.2024 and 1.2025 exchange rates.
        if pattern is _YEAR_MONTH and all(len(match["part"]) == 1 for match in matches):
            return False
        months = sorted({int(match["year"]) * 12 + int(match["part"]) for match in matches})
        if len(months) == 1:
            return pattern is _YEAR_MONTH and is_long
        steps = [later - month for month, later in pairwise(months)]
        return min(steps) <= 6 or (len(steps) > 1 and set(steps) == {12})
    return False


def _are_clauses(labels: Collection[str]) -> bool:
    """Tell whether the digits after the point count on from 9 to 10, and seldom leave a gap."""
    counts = defaultdict(set)
    for chapter, _, clause in (label.partition(".") for label in labels):
        if clause.startswith("0") and clause != "0":
            return False
        counts[chapter].add(int(clause or 0))
    follows = [n - 1 in clauses for clauses in counts.values() for n in clauses if n > 1]
    # In an extract, 1.1 beside 1.10 and 1.11 shows as much.
    passes_nine = any(
        clauses >= {8, 9, 10} or clauses >= {1, 2, 10, 11} for clauses in counts.values()
    )
    return passes_nine and follows.count(False) <= max(1, len(follows) // 5)
