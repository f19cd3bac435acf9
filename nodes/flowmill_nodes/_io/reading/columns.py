"""Decides each column's type from all of its texts, and says what was left open."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from flowmill import Context, Fix, closest, counted, pl
from flowmill.sdk.parsing import DateOrder, DecimalMark
from flowmill.sdk.values import MOMENTS, type_name
from flowmill_nodes._io.reading.readings import TEXT, USUAL_LATEST_YEAR, Reading
from flowmill_nodes._io.reading.rules import Rule, turn_off
from flowmill_nodes._io.reading.settings import ReadingSettings, fixed_type
from flowmill_nodes._io.reading.type_changes import compare_with_last_run
from flowmill_nodes._io.reading.type_inference import Evidence, observe
from flowmill_nodes._io.reading.type_rules import has_wrapped_codes, names_periods

_MARKS: dict[str, DecimalMark] = {"point": ".", "comma": ","}
_EITHER_ORDER = {"day_first", "month_first"}
# For each rule about types: what it did, and the button that turns it off.
_RULE_MESSAGES: dict[Rule, tuple[str, str]] = {
    "currency": ("Read as decimals, without their currency sign: {}.", "Keep as text"),
    "percent": ("Percentages were read as fractions, so that 5% is 0.05: {}.", "Keep as text"),
    "grouping_points": (
        "The points in {} group thousands, since smaller values have no fraction.",
        "Read as fractions",
    ),
    "dotted_labels": (
        "Kept as text, since they look like periods or clauses, where 1.10 is not 1.1: {}.",
        "Read as numbers",
    ),
    "choice_lists": (
        "Kept as text, since values such as 1,3 look like lists in this file: {}.",
        "Read as numbers",
    ),
    "wrapped_codes": ('Codes written as ="007" were taken out of that formula in {}.', "Keep it"),
    "padded_codes": ("Read as text, with the zeros that the sheet shows: {}.", "Read as numbers"),
}


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(f'"{name}"' for name in names[:5]) + more


def tell_about_missing_words(context: Context, counts: Mapping[str, int]) -> None:
    if counts:
        context.info(
            f"Read {counted(sum(counts.values()), 'word')} such as NA or null as missing, among "
            f"the numbers or dates of {listed(counts)}."
        )


def tell_about_rule(
    context: Context, settings: ReadingSettings, rule: Rule, names: Collection[str]
) -> None:
    """Say which columns a rule has decided, and offer to turn it off."""
    if names:
        text, label = _RULE_MESSAGES[rule]
        context.info(text.format(listed(names)), turn_off(rule, settings.rules_off, label))


def unit_rule(unit: str) -> Rule:
    return "percent" if unit == "%" else "currency"


class ColumnTypes:
    """The evidence for each column's type, kept in `memo` to survive starting over."""

    def __init__(
        self,
        context: Context,
        settings: ReadingSettings,
        first_texts: Mapping[str, pl.Series],
        separator: str,
        text_stays_text: bool,
        memo: dict[str, Any],
    ) -> None:
        self._context, self._settings, self._separator = context, settings, separator
        self.fixed = {chosen.column: chosen for chosen in settings.types}
        self._evidence: dict[str, Evidence] = memo.setdefault("evidence", {})
        start = Evidence.for_dates_only() if text_stays_text else Evidence()
        new = {name: texts for name, texts in first_texts.items() if name not in self._evidence}
        for name in new:
            chosen = self.fixed.get(name)
            self._evidence[name] = Evidence.for_type(chosen.type) if chosen else start
        self._finds_wrapped = settings.applies("wrapped_codes") and not text_stays_text
        self.find_wrapped(new)

    def find_wrapped(self, columns: Mapping[str, pl.Series]) -> bool:
        """Note the columns with codes such as ="007", and tell whether there is a new one."""
        columns = {name: texts for name, texts in columns.items() if not self.is_wrapped(name)}
        if not (self._finds_wrapped and columns and has_wrapped_codes(pl.concat(columns.values()))):
            return False
        for name in (name for name, texts in columns.items() if has_wrapped_codes(texts)):
            evidence = self._evidence[name] if name in self.fixed else Evidence(())
            self._evidence[name] = replace(evidence, signs=evidence.signs | {"wrapped_codes"})
        return True

    def observe_labels(self, columns: Mapping[str, pl.Series]) -> None:
        for name in filter(self.needs_every_text, columns):
            evidence = self._evidence[name]
            labels = evidence.labels.including(columns[name], name)
            self._evidence[name] = replace(evidence, labels=labels)

    def needs_every_text(self, name: str) -> bool:
        """Tell whether even plain decimals may yet prove to be months or clauses.

        A column starts to need them when it gains places, and so is read again from its top.
        """
        is_open = not self._evidence[name].labels.is_settled and self._may_be_labels(name)
        return is_open and self._settings.applies("dotted_labels")

    def _may_be_labels(self, name: str) -> bool:
        """Tell whether a column's decimals have enough places for 1.10 to equal 1.1.

        Below a name such as "Quarter", one place is enough.
        """
        return self._evidence[name].dotted_places > (0 if names_periods(name) else 1)

    def _dotted_labels(self) -> list[str]:
        return [
            n for n, e in self._evidence.items() if e.labels.are_labels and self._may_be_labels(n)
        ]

    def is_wrapped(self, name: str) -> bool:
        return name in self._evidence and "wrapped_codes" in self._evidence[name].signs

    def observe(self, columns: Mapping[str, pl.Series]) -> None:
        self._evidence.update(observe(self._evidence, columns))

    def stays(self, name: str, texts: pl.Series) -> bool:
        """Tell whether these texts leave a column of dates as it is."""
        before = self._evidence[name]
        after = observe(self._evidence, {name: texts})[name]
        if (after.possible, after.signs, after.units) != (
            before.possible,
            before.signs,
            before.units,
        ):
            return False
        # Other years change no reading, but the warnings need them.
        self._evidence[name] = after
        return True

    def is_text_for_good(self, name: str) -> bool:
        if chosen := self.fixed.get(name):
            return chosen.type == "text"
        evidence = self._evidence[name]
        return len(evidence.units) > 1 or all(reading.lenient for reading in evidence.possible)

    def has_values(self, name: str) -> bool:
        return "value" in self._evidence[name].signs

    def knows_order(self, name: str) -> bool:
        return bool(self._evidence[name].orders) and self.is_sure(name)

    def is_sure(self, name: str) -> bool:
        """Tell whether a column's reading is independent of the other columns."""
        evidence = self._evidence[name]
        return len(evidence.marks) < 2 and not evidence.orders >= _EITHER_ORDER

    def decide(self) -> dict[str, Reading]:
        mark, order = self._mark()[0], self._order()
        choices = {
            evidence: evidence.choose(mark, order) for evidence in {*self._evidence.values()}
        }
        readings = {name: choices[evidence] for name, evidence in self._evidence.items()}
        readings |= dict.fromkeys([*self._choice_lists(), *self._dotted_labels()], TEXT)
        if not self._settings.applies("missing_words"):
            with_words = (n for n, e in self._evidence.items() if "missing word" in e.signs)
            readings |= {name: TEXT for name in with_words if name not in self.fixed}
        for name in self.fixed.keys() & readings.keys():
            chosen, inferred = self.fixed[name], readings[name]
            spelled = inferred
            if inferred.type == "text":
                spelled = Reading(chosen.type, mark, order)
                settings, is_date = self._settings, chosen.type in MOMENTS
                if (settings.date_order if is_date else settings.decimal_mark) == "automatic":
                    spelled = self._evidence[name].most_fitting(spelled)
            places = chosen.decimal_places
            readings[name] = replace(
                spelled,
                type=chosen.type,
                lenient=True,
                format=chosen.format,
                places=self._evidence[name].places_with(spelled.mark) if places is None else places,
            )
        # A spelling that changes no value must not make the node start over.
        return {name: self._plain(name, reading) for name, reading in readings.items()}

    def _choice_lists(self) -> list[str]:
        """Find the columns in which 1,3 is a list, since the file's fractions have a point."""
        settings, every = self._settings, self._evidence.values()
        names = [name for name, evidence in self._evidence.items() if evidence.may_be_choices]
        if not names or settings.decimal_mark == "comma" or not settings.applies("choice_lists"):
            return []
        if any(e.marks == {","} and not e.may_be_choices for e in every):
            return []
        has_lists = self._separator != ";" and any("many choices" in e.signs for e in every)
        return (
            names
            if has_lists or any(e.marks == {"."} and not e.labels.are_labels for e in every)
            else []
        )

    def _plain(self, name: str, reading: Reading) -> Reading:
        evidence = self._evidence[name]
        if reading.unit and not self._settings.applies(unit_rule(reading.unit)):
            return TEXT
        if reading.type in MOMENTS:
            reading = replace(reading, latest_year=self._settings.latest_year)
        if evidence.marks or evidence.orders or name in self.fixed:
            return reading
        return replace(reading, mark=".", order="day_first")

    def _mark(self) -> tuple[DecimalMark, bool]:
        """Choose the mark for columns that fit both, and tell whether it is more than a guess."""
        if self._settings.decimal_mark != "automatic":
            return _MARKS[self._settings.decimal_mark], True
        if len(shown := self._shown_marks()) == 1:
            return shown.pop(), True
        open_ = [e for e in self._evidence.values() if len(e.marks) == 2]
        commas = any("comma" in e.signs and e.unit not in ("$", "£") for e in open_)
        groups = bool(self._grouped_by_points())
        if self._separator == ";":
            return ("," if commas or groups else "."), (commas or groups) and not shown
        # Amounts of money seldom have three places.
        money = any(e.unit not in ("", "%") and "comma" not in e.signs for e in open_)
        return ".", self._separator == "," or not (commas or groups or money)

    def _shown_marks(self) -> set[DecimalMark]:
        texts = {*self._choice_lists(), *self._dotted_labels()}
        sure = (e.marks for n, e in self._evidence.items() if len(e.marks) == 1 and n not in texts)
        return {mark for marks in sure for mark in marks}

    def _grouped_by_points(self) -> list[str]:
        """Find the columns with 12.500 and 870. As fractions, the latter would be 870.000."""
        return [
            name
            for name, evidence in self._evidence.items()
            if len(evidence.marks) == 2 and evidence.signs >= {"bare", "padded"}
            if self._settings.applies("grouping_points")
        ]

    def _order(self) -> DateOrder:
        if self._settings.date_order != "automatic":
            return self._settings.date_order
        orders = [e.orders & _EITHER_ORDER for e in self._evidence.values()]
        shown = {order for fitting in orders if len(fitting) == 1 for order in fitting}
        if len(shown) == 1:
            return shown.pop()
        dotted = any("dots" in e.signs and e.orders for e in self._evidence.values())
        return "day_first" if dotted else self._context.local_date_order

    def report(self, readings: Mapping[str, Reading]) -> None:
        self._report_rules(readings)
        self._report_clauses([n for n, r in readings.items() if r.type == "decimal"])
        self._report_choices([n for n, r in readings.items() if r.type == "decimal"])
        self._report_years({n: r for n, r in readings.items() if r.type in MOMENTS})
        typed = {n: r for n, r in readings.items() if r.type != "text"}
        self._report_marks({n: r for n, r in typed.items() if self._evidence[n].marks})
        self._report_orders(
            {n: r for n, r in readings.items() if self._evidence[n].orders and not r.format}
        )
        if zoned := [name for name, reading in readings.items() if reading.zoned]:
            self._context.info(f"Times with an offset are given in UTC: {listed(zoned)}.")
        amounts = [
            name
            for name, reading in readings.items()
            if reading.type == "text" and self._evidence[name].looks_like_amounts
        ]
        if amounts:
            types = [chosen.model_dump() for chosen in self._settings.types]
            types += [fixed_type(name, self._evidence[name].amount_type) for name in amounts]
            mixed = [name for name in amounts if len(self._evidence[name].units) > 1]
            reason = "to keep signs such as $, % or +, spaces, or very many digits"
            if mixed == amounts:
                units = sorted(self._evidence[mixed[0]].units, reverse=True)
                signs = " and ".join(unit or "none" for unit in units)
                reason = f"since the values have different currency or percent signs ({signs})"
            self._context.info(
                f"Kept as text, {reason}: {listed(amounts)}. "
                'To calculate with them, choose "decimal" or "number" under "Types".',
                Fix("Read as numbers", {"types": types}),
            )

    def _report_rules(self, readings: Mapping[str, Reading]) -> None:
        decided: dict[Rule, list[str]] = {
            "wrapped_codes": list(filter(self.is_wrapped, readings)),
            "dotted_labels": [name for name in self._dotted_labels() if name in readings],
        }
        decided["choice_lists"] = [name for name in self._choice_lists() if name in readings]
        if self._settings.decimal_mark == "automatic" and not self._shown_marks():
            grouped = (name for name in self._grouped_by_points() if name in readings)
            decided["grouping_points"] = [name for name in grouped if readings[name].mark == ","]
        for name, reading in readings.items():
            if reading.unit:
                decided.setdefault(unit_rule(reading.unit), []).append(name)
        for rule, names in decided.items():
            tell_about_rule(self._context, self._settings, rule, names)

    def _report_clauses(self, decimals: Iterable[str]) -> None:
        open_ = filter(self.needs_every_text, decimals)
        if names := [name for name in open_ if self._evidence[name].labels.is_doubtful]:
            self._context.warn(
                f"The values in {listed(names)} were read as decimals, so 1.10 equals 1.1, but "
                'they may be periods or clauses. Choose "text" or "decimal" under "Types" to be '
                "sure.",
                self._keep_as_text(names),
            )

    def _report_choices(self, decimals: Iterable[str]) -> None:
        """Warn if only values such as 1,3 speak for a decimal comma in a file with commas."""
        settings, every = self._settings, self._evidence.values()
        names = [name for name in decimals if self._evidence[name].may_be_choices]
        is_open = settings.decimal_mark == "automatic" and settings.applies("choice_lists")
        is_shown = any(e.marks == {","} and not e.may_be_choices for e in every)
        if names and is_open and self._separator == "," and not is_shown:
            self._context.warn(
                f"Values such as 1,3 in {listed(names)} were read as decimals, but they may be "
                'lists of choices. Choose "text" or "decimal" under "Types" to be sure.',
                self._keep_as_text(names),
            )

    def _keep_as_text(self, names: Iterable[str]) -> Fix:
        types = [chosen.model_dump() for chosen in self._settings.types]
        return Fix("Keep as text", {"types": types + [fixed_type(n, "text") for n in names]})

    def _report_years(self, readings: Mapping[str, Reading]) -> None:
        guessed = {n: self._evidence[n] for n, r in readings.items() if r.order != "year_first"}
        either = [n for n, e in guessed.items() if e.may_be_year_first and not readings[n].format]
        if either and self._settings.date_order == "automatic":
            self._context.warn(
                f"The dates in {listed(either)} were read with the year last, but they fit at "
                'least as well with the year first. Set "Date order" to be sure.',
                Fix("Read year first", {"date_order": "year_first"}),
            )
        years = {name: year for name, e in guessed.items() if (year := e.doubtful_year())}
        if years and self._settings.latest_year == USUAL_LATEST_YEAR:
            year = max(years.values())
            self._context.warn(
                f"Years with two digits were read as late as {year} in {listed(years)}. If "
                f'{year - 100} is meant, set "Latest year".',
                Fix("Read them as past years", {"latest_year": date.today().year}),
            )

    def _report_marks(self, readings: Mapping[str, Reading]) -> None:
        if not readings:
            return
        mark, is_known = self._mark()
        word, other_word = ("point", "comma") if mark == "." else ("comma", "point")
        self._context.form.detected["decimal_mark"] = word
        if not is_known and (open_ := [n for n in readings if not self.is_sure(n)]):
            self._context.warn(
                f"Numbers such as 1.234 or 1,234 can be read in two ways in {listed(open_)}. The "
                f'{word} was taken as the decimal mark. Set "Decimal mark" to be sure.',
                Fix(f"Use the decimal {other_word}", {"decimal_mark": other_word}),
            )
        against = [name for name, reading in readings.items() if reading.mark != mark]
        if against and self._settings.decimal_mark != "automatic":
            self._context.warn(
                f"The decimal {word} does not fit {listed(against)}, "
                f"so the {other_word} was used there."
            )

    def _report_orders(self, readings: Mapping[str, Reading]) -> None:
        if not readings:
            return
        order = self._context.form.detected["date_order"] = self._order()
        words = order.replace("_", " ")
        if self._settings.date_order != "automatic":
            if against := [name for name, reading in readings.items() if reading.order != order]:
                self._context.warn(
                    f"The dates in {listed(against)} cannot be {words}, so they were read in the "
                    'order that fits them. Check "Date order".'
                )
        elif open_ := [name for name in readings if not self.is_sure(name)]:
            other_order = "month_first" if order == "day_first" else "day_first"
            self._context.form.pinned["date_order"] = order
            self._context.warn(
                f"No date in {listed(open_)} shows whether the day or the month comes first. They "
                f'were read {words}. Set "Date order" to be sure.',
                Fix(f"Read {other_order.replace('_', ' ')}", {"date_order": other_order}),
            )

    def check_names(self, names: Iterable[str]) -> None:
        names = set(names)
        for name in self.fixed:
            if name not in names:
                near = closest(name, names)
                hint = f' The closest name is "{near}".' if near else ""
                self._context.warn(f'"Types" names a column "{name}" that is not there.{hint}')

    def offer_lock(self, schema: Mapping[str, pl.DataType]) -> None:
        types = [
            self.fixed[name].model_dump()
            if name in self.fixed
            else fixed_type(name, type_name(dtype))
            for name, dtype in schema.items()
        ]
        if schema.keys() - self.fixed.keys():
            self._context.form.offers.append(Fix("Lock types", {"types": types}))

    def compare_with_last_run(self, schema: Mapping[str, pl.DataType]) -> None:
        types = {n: t for n, t in schema.items() if n not in self._evidence or self.has_values(n)}
        compare_with_last_run(self._context, types, self._settings.types)
