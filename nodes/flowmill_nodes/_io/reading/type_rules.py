"""The rules that decide a column's type, in the order in which they are asked.

A rule gives the column's reading, or None to leave it to the next. Rules see only the `Evidence`
that the texts have given, so the order of the rows does not matter.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from flowmill.sdk.parsing import DateOrder, DecimalMark
from flowmill.sdk.values import MOMENTS
from flowmill_nodes._io.reading.readings import TEXT, Reading
from flowmill_nodes._io.reading.rules import Rule
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.type_inference import EITHER_ORDER, Evidence


def wrapped_codes(file: File, name: str) -> Reading | None:
    """A column with a code such as ="007" is text, unless the user has given it a type."""
    return (chosen_type(file, name) or TEXT) if file.evidence[name].is_wrapped else None


def chosen_type(file: File, name: str) -> Reading | None:
    """A type under "Types" holds whatever the values are. They only show their spelling."""
    if not (chosen := file.chosen.get(name)):
        return None
    evidence, reading, places = file.evidence[name], file.fitting[name], chosen.decimal_places
    if reading.type == "text":
        reading, settings = Reading(chosen.type, file.mark, file.order), file.settings
        if (
            settings.date_order if chosen.type in MOMENTS else settings.decimal_mark
        ) == "automatic":
            reading = evidence.most_fitting(reading)
    places = evidence.places_with(reading.mark) if places is None else places
    return replace(reading, type=chosen.type, lenient=True, format=chosen.format, places=places)


def dotted_labels(file: File, name: str) -> Reading | None:
    """Months such as 2024.10 and clauses such as 1.10 are text."""
    evidence = file.evidence[name]
    return TEXT if evidence.labels.are_labels and evidence.may_be_labels(name) else None


def choice_lists(file: File, name: str) -> Reading | None:
    """Values such as 1,3 are text in a file whose commas make lists."""
    return TEXT if file.has_lists and file.evidence[name].may_be_choices else None


def missing_words(file: File, name: str) -> Reading | None:
    """Words such as NA fit every type. With that turned off, they keep their column text."""
    has_words = "missing word" in file.evidence[name].signs
    return TEXT if has_words and not file.settings.applies("missing_words") else None


def currency(file: File, name: str) -> Reading | None:
    """Values that all carry the same currency are decimals."""
    return file.fitting[name] if file.fitting[name].unit not in ("", "%") else None


def percent(file: File, name: str) -> Reading | None:
    """Values that all carry a percent sign are decimals."""
    return file.fitting[name] if file.fitting[name].unit == "%" else None


def narrowest_type(file: File, name: str) -> Reading:
    """Any other column has the narrowest type that holds all of its texts as they are."""
    return TEXT if file.fitting[name].unit else file.fitting[name]


# Each rule stands beside the name that turns it off under "Rules to turn off", if it has one.
TYPE_RULES: tuple[tuple[Rule | None, Callable[[File, str], Reading | None]], ...] = (
    ("wrapped_codes", wrapped_codes),
    (None, chosen_type),
    ("dotted_labels", dotted_labels),
    ("choice_lists", choice_lists),
    (None, missing_words),
    ("currency", currency),
    ("percent", percent),
    (None, narrowest_type),
)


class File:
    """The evidence of all columns, and the spelling of numbers and dates that follows from it."""

    def __init__(
        self,
        settings: ReadingSettings,
        evidence: Mapping[str, Evidence],
        separator: str,
        local_order: DateOrder,
    ) -> None:
        self.settings, self.evidence, self.separator = settings, evidence, separator
        self.chosen = {column.column: column for column in settings.types}
        self.rules = [(rule, ask) for rule, ask in TYPE_RULES if not rule or settings.applies(rule)]
        every = evidence.values()
        self.has_decimal_comma = any(e.marks == {","} and not e.may_be_choices for e in every)
        self.has_lists = self._has_lists()
        # The columns whose points were found to group thousands.
        self.grouped: list[str] = []
        self.mark, self.is_mark_known = self._mark()
        self.order = self._order(local_order)
        fitting = {kind: kind.choose(self.mark, self.order) for kind in {*every}}
        self.fitting = {name: fitting[kind] for name, kind in evidence.items()}

    def reading(self, name: str) -> Reading:
        """Ask the rules in turn how to read a column."""
        reading = next(answer for _, ask in self.rules if (answer := ask(self, name)))
        if reading.type in MOMENTS:
            reading = replace(reading, latest_year=self.settings.latest_year)
        if self.evidence[name].marks or self.evidence[name].orders or name in self.chosen:
            return reading
        # A spelling that changes no value must not make the node start over.
        return replace(reading, mark=".", order="day_first")

    def _has_lists(self) -> bool:
        """Tell whether commas make lists, since fractions have a point or a column has 2,4,5."""
        settings, every = self.settings, self.evidence.values()
        is_off = settings.decimal_mark == "comma" or not settings.applies("choice_lists")
        if is_off or self.has_decimal_comma:
            return False
        has_long_list = self.separator != ";" and any("many choices" in e.signs for e in every)
        return has_long_list or any(e.marks == {"."} and not e.labels.are_labels for e in every)

    def _mark(self) -> tuple[DecimalMark, bool]:
        """Choose the mark for columns that fit both, and tell whether it is more than a guess."""
        if self.settings.decimal_mark != "automatic":
            return ("." if self.settings.decimal_mark == "point" else ","), True
        sure = (n for n, e in self.evidence.items() if len(e.marks) == 1)
        numbers = [
            self.evidence[n]
            for n in sure
            if not dotted_labels(self, n) and not choice_lists(self, n)
        ]
        shown = {mark for evidence in numbers for mark in evidence.marks}
        either = {n: e for n, e in self.evidence.items() if len(e.marks) == 2}
        grouped = [name for name in either if self._has_grouping_points(name)]
        if shown == {","}:
            # A column of lists or codes must not decide the others silently.
            may_be_lists = self.separator == "," or all(e.may_be_choices for e in numbers)
            return ",", self.separator == ";" or not may_be_lists
        # Beside 12.500 and 870, values such as 1.2 may only number the rows.
        if shown == {"."} and not (grouped and self.separator == ";"):
            return ".", self.separator == "," or not grouped
        commas = any("comma" in e.signs and e.unit not in ("$", "£") for e in either.values())
        if self.separator == ";":
            self.grouped = [] if shown else grouped
            return ("," if commas or grouped else "."), bool(commas or grouped) and not shown
        # Amounts of money seldom have three places.
        money = any(e.unit not in ("", "%") and "comma" not in e.signs for e in either.values())
        return ".", self.separator == "," or not (commas or grouped or money)

    def _has_grouping_points(self, name: str) -> bool:
        """Tell whether a column has 12.500 and 870. As fractions, the latter would be 870.000."""
        has_both = self.evidence[name].signs >= {"bare", "padded"}
        return has_both and self.settings.applies("grouping_points")

    def _order(self, local_order: DateOrder) -> DateOrder:
        """Choose the order of day and month for columns that fit both."""
        if self.settings.date_order != "automatic":
            return self.settings.date_order
        orders = [e.orders & EITHER_ORDER for e in self.evidence.values()]
        if len(shown := {order for fits in orders if len(fits) == 1 for order in fits}) == 1:
            return shown.pop()
        dotted = any("dots" in e.signs and e.orders for e in self.evidence.values())
        return "day_first" if dotted else local_order
