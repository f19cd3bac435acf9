"""Tells which columns a rule about types has decided, and what their values left open."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import date

from flowmill import Context, Fix, counted
from flowmill.sdk.values import MOMENTS, TypeName
from flowmill_nodes._io.reading.columns import ColumnTypes, listed
from flowmill_nodes._io.reading.readings import USUAL_LATEST_YEAR, Reading
from flowmill_nodes._io.reading.rules import Rule, turn_off
from flowmill_nodes._io.reading.settings import ReadingSettings, fixed_type
from flowmill_nodes._io.reading.type_rules import File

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


def report_types(context: Context, types: ColumnTypes, readings: Mapping[str, Reading]) -> None:
    """Give all messages about the types of these columns."""
    file = types.file
    for rule, ask in file.rules:
        if rule:
            decided = [name for name, reading in readings.items() if ask(file, name) == reading]
            tell_about_rule(context, file.settings, rule, decided)
    grouped = [name for name in file.grouped if name in readings and readings[name].mark == ","]
    tell_about_rule(context, file.settings, "grouping_points", grouped)
    decimals = {n: file.evidence[n] for n, r in readings.items() if r.type == "decimal"}
    if names := [name for name, evidence in decimals.items() if "dash" in evidence.signs]:
        context.info(f"A dash beside a currency sign was read as 0 in {listed(names)}.")
    doubt = "The values in {} were read as decimals, so 1.10 equals 1.1, but they may be periods"
    _offer_text(context, file, list(filter(types.may_be_labels, decimals)), f"{doubt} or clauses")
    if file.settings.decimal_mark == "automatic":
        _doubt_decimal_comma(context, file, readings)
    report_spelling(context, file, readings)
    _report_amounts(context, file, [name for name, r in readings.items() if r.type == "text"])


def _doubt_decimal_comma(context: Context, file: File, readings: Mapping[str, Reading]) -> None:
    """Warn of columns that are numbers only with a decimal comma, and may be lists or codes."""
    sure = {n: e for n in readings if (e := file.evidence[n]).marks == {","} and not e.chosen}
    decimals = {name: sure[name] for name in sure if readings[name].type == "decimal"}
    has_commas = file.separator == ","
    if file.settings.applies("choice_lists") and not file.has_decimal_comma:
        # With another separator, 1,3 is a usual decimal, but 2019,2020 still is not.
        lists = [n for n, e in decimals.items() if has_commas or "no codes" not in e.signs]
        doubt = "Values such as 1,3 in {} were read as decimals, but they may be lists of choices"
        _offer_text(context, file, lists, doubt)
    if has_commas and not decimals:
        codes = [name for name in sure if readings[name].type == "integer"]
        doubt = "The points in {} were taken to group thousands, but the values may be codes"
        _offer_text(context, file, codes, doubt)


def _offer_text(context: Context, file: File, names: Collection[str], doubt: str) -> None:
    if names:
        context.warn(
            f'{doubt.format(listed(names))}. Choose their type under "Types" to be sure.',
            _with_types(file, "Keep as text", dict.fromkeys(names, "text")),
        )


def report_spelling(context: Context, file: File, readings: Mapping[str, Reading]) -> None:
    """Tell how years, decimal marks, date orders and offsets were read, where that was open."""
    evidence, every = file.evidence, readings.items()
    _report_years(context, file, {n: r for n, r in every if r.type in MOMENTS})
    _report_marks(context, file, {n: r for n, r in every if r.type != "text" and evidence[n].marks})
    _report_orders(context, file, {n: r for n, r in every if evidence[n].orders and not r.format})
    if zoned := [name for name, reading in every if reading.zoned]:
        context.info(f"Times with an offset are given in UTC: {listed(zoned)}.")


def _report_amounts(context: Context, file: File, texts: Collection[str]) -> None:
    amounts = {
        name: file.evidence[name] for name in texts if file.evidence[name].looks_like_amounts
    }
    if not amounts:
        return
    reason = "to keep signs such as $, % or +, spaces, or very many digits"
    if all(len(evidence.units) > 1 for evidence in amounts.values()):
        units = sorted(next(iter(amounts.values())).units, reverse=True)
        signs = " and ".join(unit or "none" for unit in units)
        reason = f"since the values have different currency or percent signs ({signs})"
    context.info(
        f"Kept as text, {reason}: {listed(amounts)}. "
        'To calculate with them, choose "decimal" or "number" under "Types".',
        _with_types(file, "Read as numbers", {n: e.amount_type for n, e in amounts.items()}),
    )


def _with_types(file: File, label: str, types: Mapping[str, TypeName]) -> Fix:
    chosen = [column.model_dump() for column in file.settings.types]
    return Fix(label, {"types": chosen + [fixed_type(name, kind) for name, kind in types.items()]})


def _report_years(context: Context, file: File, readings: Mapping[str, Reading]) -> None:
    guessed = {n: file.evidence[n] for n, r in readings.items() if r.order != "year_first"}
    either = [n for n, e in guessed.items() if e.may_be_year_first and not readings[n].format]
    if either and file.settings.date_order == "automatic":
        context.warn(
            f"The dates in {listed(either)} were read with the year last, but they fit at "
            'least as well with the year first. Set "Date order" to be sure.',
            Fix("Read year first", {"date_order": "year_first"}),
        )
    years = {name: year for name, e in guessed.items() if (year := e.doubtful_year(name))}
    if years and file.settings.latest_year == USUAL_LATEST_YEAR:
        year = max(years.values())
        context.warn(
            f"Years with two digits were read as late as {year} in {listed(years)}. If "
            f'{year - 100} is meant, set "Latest year".',
            Fix("Read them as past years", {"latest_year": date.today().year}),
        )


def _report_marks(context: Context, file: File, readings: Mapping[str, Reading]) -> None:
    if not readings:
        return
    word, other_word = ("point", "comma") if file.mark == "." else ("comma", "point")
    context.form.detected["decimal_mark"] = word
    if not file.is_mark_known and (open_ := [n for n in readings if not file.evidence[n].is_sure]):
        context.warn(
            f"Numbers such as 1.234 or 1,234 can be read in two ways in {listed(open_)}. The "
            f'{word} was taken as the decimal mark. Set "Decimal mark" to be sure.',
            Fix(f"Use the decimal {other_word}", {"decimal_mark": other_word}),
        )
    against = [name for name, reading in readings.items() if reading.mark != file.mark]
    if against and file.settings.decimal_mark != "automatic":
        context.warn(
            f"The decimal {word} does not fit {listed(against)}, "
            f"so the {other_word} was used there."
        )


def _report_orders(context: Context, file: File, readings: Mapping[str, Reading]) -> None:
    if not readings:
        return
    order = context.form.detected["date_order"] = file.order
    words = order.replace("_", " ")
    if file.settings.date_order != "automatic":
        if against := [name for name, reading in readings.items() if reading.order != order]:
            context.warn(
                f"The dates in {listed(against)} cannot be {words}, so they were read in the "
                'order that fits them. Check "Date order".'
            )
    elif open_ := [name for name in readings if not file.evidence[name].is_sure]:
        other_order = "month_first" if order == "day_first" else "day_first"
        context.form.pinned["date_order"] = order
        context.warn(
            f"No date in {listed(open_)} shows whether the day or the month comes first. They "
            f'were read {words}. Set "Date order" to be sure.',
            Fix(f"Read {other_order.replace('_', ' ')}", {"date_order": other_order}),
        )
