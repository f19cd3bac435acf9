"""Finds which readings fit every text of a column, and chooses one without losing anything."""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from propcache import cached_property

from flowmill import pl
from flowmill.sdk.parsing import (
    ACCOUNTING_ZERO,
    CURRENCY,
    DateOrder,
    DecimalMark,
    digits_needed,
    iso_dates,
)
from flowmill.sdk.values import MOMENTS, NUMERIC, TypeName
from flowmill_nodes._io.reading.labels import DottedLabels, names_periods
from flowmill_nodes._io.reading.readings import (
    DECIMAL_DIGITS,
    LONG_YEAR,
    MARKS,
    MISSING_WORDS,
    ORDERS,
    PLAIN_WHOLE_DIGITS,
    TEXT,
    USUAL_LATEST_YEAR,
    Reading,
    is_printed_float,
)

EITHER_ORDER = {"day_first", "month_first"}
_FIRST_LOOK = 16
_FIGURES = r"[0-9.,](?:[0-9.,'’ \u00a0\u202f]*[0-9])?"
_UNIT = rf"{CURRENCY}|%"
_WITH_UNIT = (
    rf"^(?:[-−+] ?)?(?:(?:{_UNIT})\s*[-−]?{_FIGURES}|{_FIGURES}\s*(?:{_UNIT}))$"
    rf"|^{CURRENCY}\s*{_FIGURES}-$|{ACCOUNTING_ZERO}"
    rf"|^\((?:{CURRENCY}\s*{_FIGURES}|{_FIGURES}\s*(?:{_UNIT}))\)$|^{CURRENCY}\s*\({_FIGURES}\)$"
)
_SHORT_DATE = r"^([0-9]{2})[-/.][0-9]{2}[-/.][0-9]{2}(?:$|[ T])"
_AMOUNTS = tuple(Reading("number", mark, lenient=True) for mark in MARKS)
_MOMENTS = (
    *(Reading(type, order=order) for type in MOMENTS for order in ORDERS),
    *(Reading("datetime", order=order, zoned=True) for order in ORDERS),
)
_NUMBERS = tuple(Reading(type, mark) for type in NUMERIC for mark in MARKS)
_TIMES = (Reading("time"), Reading("duration"))
_ALL = (*_NUMBERS, Reading("boolean"), *_MOMENTS, *_TIMES, *_AMOUNTS)
# What single texts can show.
_SIGNS = {
    "mark": r"[0-9]\.|[.,][0-9]",
    "comma": ",",
    "bare": r"^-?[1-9][0-9]{0,2}$",
    "padded": r"\.[0-9]{2}0$",
    "fraction": r"[.,]|[eE][-+]",
    "amount": r"[$€£¥₹%(]|^\+|[0-9] [0-9]|-$",
    "signed": r"^(?:[(+]|[-−] )|-$",
    "signed amount": r"^(?:[(+]|[-−] ).*[.,]|[.,].*-$",
    "precise": "[0-9]{16}|[1-9](?:[.,]?[0-9]){15}",
    "order": r"^(?:[A-Za-z]+\.?,? +)?[0-9]{1,2}[-/.][0-9]{1,2}[-/.]",
    "dots": r"^[0-9]{1,2}\.[0-9]{1,2}\.",
    "dashes": r"^[0-9]{2}-[0-9]{2}-",
    # Ticked choices are small numbers, such as 1,3 or 2,4,5.
    "no choices": r"[^0-9,]|[0-9]{3}|,0|^0[0-9]",
    # Lists of years or article numbers have four digits or more on both sides of a comma.
    "no codes": r"[^0-9,]|(?:^|,)(?:0|[0-9]{0,3}(?:,|$))",
    "many choices": r"^[1-9][0-9]?(?:,[1-9][0-9]?){2,}$",
}
_BIRTH = r"(?i)birth|\bborn|\bdob\b|geb(?:urt|oren|oorte)|naissance|nacimiento|nasci"
_OTHER_SIGNS = ("value", "float", "code", "dash", "missing word")
# The two-digit year of a date that does not start with it.
_SHORT_YEAR = r"^[^:]*?\w\W+\w+\W+([0-9]{2})(?:$|[ T,]+[0-9]{1,2}:)"


@dataclass(frozen=True)
class Evidence:
    """What the texts of one column have shown so far."""

    possible: tuple[Reading, ...] = _ALL
    signs: frozenset[str] = frozenset()
    # With a chosen type, texts that fit none of these readings say nothing about the others.
    chosen: tuple[Reading, ...] = ()
    # The most whole digits and the most places of any number, with each of the `MARKS`.
    whole_digits: tuple[int, ...] = (PLAIN_WHOLE_DIGITS,) * len(MARKS)
    places: tuple[int, ...] = (0,) * len(MARKS)
    # The currency and percent signs of the values, with "" for a value that has none.
    units: frozenset[str] = frozenset()
    # The lowest and highest number at the start of a date with a short year, and at its end.
    first_parts: tuple[int, ...] = ()
    last_parts: tuple[int, ...] = ()
    # The highest two-digit year that is usually put in this century.
    latest_short_year: int = 0
    labels: DottedLabels = field(default_factory=DottedLabels)
    # Once no chosen reading fits all texts: for each, the most texts of a batch that it missed.
    misfits: tuple[int, ...] = ()

    @classmethod
    def for_type(cls, type: TypeName) -> Evidence:
        """Start the evidence for a column of a fixed type, whose spelling is still open."""
        spellings: tuple[Reading, ...] = _AMOUNTS if type in NUMERIC else ()
        if type == "decimal":
            spellings = tuple(replace(spelling, type=type) for spelling in spellings)
        if type in MOMENTS:
            spellings = tuple(Reading("datetime", order=o, lenient=True) for o in ORDERS)
        if type == "datetime":
            spellings += _MOMENTS[-len(ORDERS) :]
        return cls(spellings, chosen=spellings)

    @classmethod
    def for_dates_only(cls) -> Evidence:
        return cls(_MOMENTS)

    @cached_property
    def _usable(self) -> list[Reading]:
        if "value" not in self.signs:
            return []
        if self.chosen:
            return list(self.possible)
        return [r for r in self.possible if not r.lenient and self._suits(r)]

    @property
    def unit(self) -> str:
        """The sign that all values carry, if there is one."""
        return next(iter(self.units)) if len(self.units) == 1 else ""

    def _suits(self, reading: Reading) -> bool:
        if self.units - {""}:
            # Without a fraction, CAD 101 may be a code.
            is_code = self.unit.isalpha() and "fraction" not in self.signs and "code" in self.signs
            has_room = max(self.whole_digits) + max(self.places) + 2 <= DECIMAL_DIGITS
            return reading.type == "decimal" and bool(self.unit) and has_room and not is_code
        # (1), 5- and +44 may be a footnote, a grade and a code, unless (3.25) stands beside them.
        if reading.type in NUMERIC and "signed" in self.signs and "signed amount" not in self.signs:
            return False
        if reading.type not in ("number", "decimal"):
            return True
        # Without a fraction, what is no integer is a code such as 12E3.
        if "fraction" not in self.signs:
            return False
        as_number, as_decimal = (Reading(type, reading.mark) for type in ("number", "decimal"))
        side = MARKS.index(reading.mark)
        fits_decimal = self.whole_digits[side] + self.places[side] <= DECIMAL_DIGITS
        prefers_number = "float" in self.signs and as_number in self.possible
        return (reading == as_decimal) == (fits_decimal and not prefers_number)

    def places_with(self, mark: DecimalMark) -> int:
        """Give the places of the longest fraction, as far as a decimal has room for them."""
        side = MARKS.index(mark)
        places = self.places[side] + 2 * (self.unit == "%")
        return max(min(places, DECIMAL_DIGITS - self.whole_digits[side]), 0)

    @cached_property
    def marks(self) -> set[DecimalMark]:
        """The decimal marks that fit, if it matters which."""
        return {r.mark for r in self._usable if r.type in NUMERIC and "mark" in self.signs}

    @property
    def orders(self) -> set[DateOrder]:
        """The orders of day and month that fit, if it matters which."""
        return {r.order for r in self._usable if r.type in MOMENTS and "order" in self.signs}

    @property
    def may_be_choices(self) -> bool:
        """Whether the texts that pass for decimals with a comma could be lists such as 1,3."""
        is_bare = not self.chosen and not self.unit
        return is_bare and self.marks == {","} and not self.signs >= {"no choices", "no codes"}

    @property
    def is_sure(self) -> bool:
        """Whether the column's reading is independent of the other columns."""
        return len(self.marks) < 2 and not self.orders >= EITHER_ORDER

    @property
    def is_wrapped(self) -> bool:
        return "wrapped_codes" in self.signs

    def may_be_labels(self, name: str) -> bool:
        """Tell whether bare decimals have enough places for 1.10 to equal 1.1.

        Below a name such as "Quarter", one place is enough.
        """
        is_bare = not self.chosen and not self.unit and "." in self.marks
        return is_bare and self.places[MARKS.index(".")] > (0 if names_periods(name) else 1)

    @property
    def may_be_year_first(self) -> bool:
        """Whether the dates lie at least as close together if their first part is the year."""
        if "year_first" not in self.orders or not self.first_parts or not self.last_parts:
            return False
        first, last = (parts[1] - parts[0] for parts in (self.first_parts, self.last_parts))
        return first < last or (first == last and "dashes" in self.signs)

    def doubtful_year(self, name: str) -> int | None:
        """Give a year that two digits were taken for, if it lies suspiciously far ahead."""
        if not self.last_parts or self.choose().type not in MOMENTS:
            return None
        # For a birth, or beside dates of the last century, any year to come is suspect.
        is_past = re.search(_BIRTH, name) or self.last_parts[1] + 2000 > USUAL_LATEST_YEAR
        margin = 0 if is_past else 10
        latest = 2000 + self.latest_short_year
        return latest if latest > datetime.date.today().year + margin else None

    @property
    def looks_like_amounts(self) -> bool:
        shown = "amount" in self.signs or self.signs >= {"precise", "fraction"}
        return shown and any(r in _AMOUNTS for r in self.possible)

    @property
    def amount_type(self) -> TypeName:
        """The type to offer for numbers that were kept as text."""
        return "decimal" if "amount" in self.signs else "number"

    def most_fitting(self, usual: Reading) -> Reading:
        """Choose the spelling that misses the fewest texts, and the `usual` one if that does."""
        fewest = min(self.misfits, default=0)
        best = [r for r, count in zip(self.chosen, self.misfits, strict=False) if count == fewest]
        is_alike = (
            r.order == usual.order if r.type in MOMENTS else r.mark == usual.mark for r in best
        )
        return best[0] if best and not any(is_alike) else usual

    def choose(self, mark: DecimalMark = ".", order: DateOrder = "day_first") -> Reading:
        """Choose the narrowest reading, with this mark and order if the texts leave them open."""
        usable = [r for r in self._usable if r.order != "year_first" or order == "year_first"]
        liked = [
            r
            for r in usable
            if (r.type not in NUMERIC or r.mark == mark)
            and (r.type not in MOMENTS or r.order == order)
        ]
        fitting = liked or usable or [TEXT]
        best = next((r for r in fitting if r.zoned), fitting[0])
        if best.type != "decimal":
            return best
        return replace(best, places=self.places_with(best.mark), unit=self.unit)


def guess(texts: pl.Series) -> Evidence:
    """Gather the evidence of one column. Its `choose` gives a reading."""
    return observe({"": Evidence()}, {"": texts})[""]


def observe(
    earlier: Mapping[str, Evidence], columns: Mapping[str, pl.Series]
) -> dict[str, Evidence]:
    """Update the evidence of these columns with more of their texts."""
    updated = {name: earlier[name] for name in columns}
    if any(texts.len() > _FIRST_LOOK for texts in columns.values()):
        # A few rows rule out most readings.
        updated |= _observe(updated, {name: t.head(_FIRST_LOOK) for name, t in columns.items()})
    return updated | _observe(updated, columns)


def _observe(
    earlier: Mapping[str, Evidence], columns: Mapping[str, pl.Series]
) -> dict[str, Evidence]:
    """Test columns with equal evidence as one, which keeps wide files quick."""
    alike: dict[Evidence, list[str]] = defaultdict(list)
    for name, texts in columns.items():
        if (earlier[name].possible or earlier[name].chosen) and texts.null_count() < texts.len():
            alike[earlier[name]].append(name)
    updated: dict[str, Evidence] = {}
    for evidence, names in alike.items():
        texts = pl.concat(
            [columns[name].alias("") for name in names], rechunk=True
        ).str.strip_chars()
        ends = pl.Series([columns[name].len() for name in names]).cum_sum()
        owner = ends.search_sorted(pl.int_range(texts.len(), eager=True), side="right")
        rows = pl.DataFrame({"owner": owner, "text": texts}).filter(pl.col("text") != "")
        distinct = rows["text"].unique()
        if len(names) == 1:
            rows = pl.DataFrame({"text": distinct}).with_columns(owner=0)
        bare, units = (distinct, {}) if evidence.chosen else _without_units(distinct)
        facts = pl.DataFrame({"text": distinct, **_facts(evidence, bare), **units})
        misfits = [f"misfit {n}" for n in range(len(evidence.chosen))]
        by_owner = rows.join(facts, on="text").drop("text").group_by("owner")
        summed = by_owner.agg(pl.exclude(misfits).max(), pl.col(misfits).sum())
        before = evidence.misfits or (0,) * len(misfits)
        for row in summed.iter_rows(named=True):
            possible = tuple(r for n, r in enumerate(evidence.possible) if not row[f"not {n}"])
            signs = evidence.signs | {sign for sign in (*_OTHER_SIGNS, *_SIGNS) if row.get(sign)}
            seen = {key[5:] for key in units if key.startswith("unit ") and row[key]}
            seen |= {""} if not units and row["value"] else set()
            updated[names[row["owner"]]] = Evidence(
                possible,
                signs | {"amount"} if seen - {""} else signs,
                evidence.chosen,
                _largest(evidence.whole_digits, row, "whole"),
                _largest(evidence.places, row, "places"),
                evidence.units | seen,
                _span(evidence.first_parts, row, "first"),
                _span(evidence.last_parts, row, "last"),
                max(evidence.latest_short_year, row.get("short year") or 0),
                evidence.labels,
                () if possible else tuple(map(max, before, (row[name] for name in misfits))),
            )
    return updated


def _without_units(texts: pl.Series) -> tuple[pl.Series, dict[str, pl.Series]]:
    """Take currency and percent signs off numbers, and mark the texts that had each sign."""
    has_unit = texts.str.contains(_WITH_UNIT)
    if not has_unit.any():
        return texts, {}
    units = texts.str.extract(f"({_UNIT})").set(~has_unit, "").set(texts.is_in(MISSING_WORDS), None)
    figures = texts.str.replace(ACCOUNTING_ZERO, "0").str.replace(rf"\s*(?:{_UNIT})\s*", "")
    figures = figures.str.replace(r"^(?:\+|([-−])) ?", "${1}")
    figures = figures.str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
    marks = {f"unit {unit}": units == unit for unit in units.drop_nulls().unique()}
    marks["dash"] = texts.str.contains(ACCOUNTING_ZERO)
    marks["code"] = has_unit & texts.str.contains("^[A-Z]{3}")
    return figures.zip_with(has_unit, texts), marks


def _span(earlier: tuple[int, ...], row: Mapping[str, int | None], name: str) -> tuple[int, ...]:
    highest, negated_lowest = row.get(name), row.get(f"-{name}")
    if highest is None or negated_lowest is None:
        return earlier
    return min([*earlier, -negated_lowest]), max([*earlier, highest])


def _short_years(texts: pl.Series) -> dict[str, pl.Series]:
    """Give the parts of dates with short years, also negated so that a maximum finds the least."""
    last = texts.str.extract(_SHORT_YEAR).cast(pl.Int64)
    if last.null_count() == len(last):
        return {}
    first = texts.str.extract(_SHORT_DATE).cast(pl.Int64)
    in_this_century = last.set((last > USUAL_LATEST_YEAR % 100).fill_null(False), None)
    return {
        "first": first,
        "-first": -first,
        "last": last,
        "-last": -last,
        "short year": in_this_century,
    }


def _largest(earlier: tuple[int, ...], row: Mapping[str, int | None], name: str) -> tuple[int, ...]:
    pairs = zip(earlier, MARKS, strict=True)
    return tuple(max(count, row.get(f"{name} {mark}") or 0) for count, mark in pairs)


def _facts(evidence: Evidence, texts: pl.Series) -> dict[str, pl.Series]:
    counts = ~texts.is_in(MISSING_WORDS)
    are_iso = not texts.is_empty() and iso_dates(texts) is not None
    readings = () if are_iso else evidence.chosen or evidence.possible
    matches = _matches(texts, {*_SIGNS.values(), *(r.pattern for r in readings if not r.lenient)})
    if are_iso:
        fits = {r: counts & (r.type in MOMENTS and not r.zoned) for r in evidence.possible}
        fits |= {r: fits.get(r, counts & (r.type in MOMENTS)) for r in evidence.chosen}
    else:
        fits = {r: r.fits(texts, matches.get(r.pattern)) for r in readings}
    if evidence.chosen:
        counts &= pl.DataFrame({str(r): f for r, f in fits.items()}).max_horizontal()
    digits: dict[str, pl.Series] = {}
    for reading in evidence.possible or evidence.chosen:
        if reading.type == "decimal" and fits[reading].any():
            needed = digits_needed(texts, reading.mark)
            digits |= {f"{count.name} {reading.mark}": count for count in needed}
    if digits:
        digits["float"] = is_printed_float(texts)
    if not are_iso and any(r.type in MOMENTS and fits[r].any() for r in evidence.possible):
        digits |= _short_years(texts.set(texts.str.contains(LONG_YEAR), None))
    return {
        "value": counts,
        "missing word": texts.is_in(MISSING_WORDS),
        **digits,
        **{sign: counts & matches[pattern] for sign, pattern in _SIGNS.items()},
        **{f"not {n}": counts & ~fits[r] for n, r in enumerate(evidence.possible)},
        **{f"misfit {n}": counts & ~fits[r] for n, r in enumerate(evidence.chosen)},
    }


def _matches(texts: pl.Series, patterns: set[str]) -> dict[str, pl.Series]:
    """Match all patterns in one query, since on few texts a query costs more than its work."""
    tests = [pl.first().str.contains(p).alias(str(n)) for n, p in enumerate(patterns)]
    return dict(zip(patterns, texts.to_frame().select(tests), strict=True))
