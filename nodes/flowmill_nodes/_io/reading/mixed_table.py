"""Gives each column of a workbook or of JSON one type, before the shared reading rules apply."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from flowmill import Context, Fix, Table, pl
from flowmill.sdk.parsing import CURRENCY
from flowmill.sdk.values import NUMERIC, TypeName, type_name
from flowmill_nodes._io.mixed_column import (
    all_as_text,
    as_decimals,
    in_one_type,
    is_exact_as_number,
    shortest_spelling,
    types_present,
    whole_if_possible,
)
from flowmill_nodes._io.reading.columns import ColumnTypes, listed
from flowmill_nodes._io.reading.labels import are_dotted_labels, has_wrapped_codes
from flowmill_nodes._io.reading.readings import MISSING_WORDS, PLAIN_PLACES, read_program_numbers
from flowmill_nodes._io.reading.settings import ColumnType, ReadingSettings, fixed_type
from flowmill_nodes._io.reading.table import Batch, Reader
from flowmill_nodes._io.reading.type_inference import guess
from flowmill_nodes._io.reading.type_messages import report_types, tell_about_missing_words
from flowmill_nodes._io.reading.type_rules import dotted_labels

_NUMBER_KINDS = {"integer", "number", "digits"}
_BEGINS_AS_NUMBER = re.compile(r"\s*[-+−(]?\d")


def settle_types(
    context: Context,
    columns: Mapping[str, pl.DataFrame],
    fixed: Sequence[ColumnType],
    as_written: Callable[[str], pl.DataFrame] | None = None,
    sheet: ReadingSettings | None = None,
) -> pl.DataFrame:
    """Give one type to each column from `by_type`. Those that only text can hold become text.

    `as_written` gives a column again, with its numbers as the texts that the file has.
    With the settings of a `sheet`, the rules for texts that people type apply too.
    """
    chosen = {column.column: column.type for column in fixed}
    settled: dict[str, pl.Series] = {}
    ruled = _by_type_rules(context, sheet, columns) if sheet else {}
    numbers_as_text: dict[str, TypeName] = {}
    missing_words: dict[str, int] = {}
    mixed, with_nan = [], []
    # Unlike a sheet, JSON has its own word for nothing.
    drops_words = sheet is not None and sheet.applies("missing_words")
    for name, typed in columns.items():
        context.check_stop()
        if name in ruled:
            settled[name] = ruled[name]
            continue
        values = in_one_type(typed) if chosen.get(name) == "text" else _in_exact_type(typed)
        is_mixed = values is None and name not in chosen
        if is_mixed and drops_words and (words := _missing_words(typed)).any():
            values = _in_exact_type(typed.with_columns(text=typed["text"].set(words, None)))
            if values is not None:
                missing_words[name] = int(words.sum())
        stays_text = chosen[name] == "text" if name in chosen else values is None
        if as_written and stays_text and "number" in types_present(typed):
            typed, values = as_written(name), None
        settled[name] = all_as_text(typed) if values is None else values
        if settled[name].dtype == pl.Float64 and settled[name].is_nan().any():
            with_nan.append(name)
        if name in chosen or settled[name].dtype != pl.String:
            continue
        if values is None:
            mixed.append(name)
        elif (numbers := _numbers_in(values)) is not None:
            numbers_as_text[name] = "number" if numbers.dtype.is_float() else "decimal"
    tell_about_missing_words(context, missing_words)
    if with_nan:
        context.info(f"There is NaN (not a number) in {listed(with_nan)}. It shows as missing.")
    if mixed:
        context.info(
            f"Values of several kinds are all given as text in {listed(mixed)}. Choose a type "
            'under "Types" to have the values that do not fit it listed as problems.'
        )
    if numbers_as_text:
        types = [column.model_dump() for column in fixed]
        types += [fixed_type(name, kind) for name, kind in numbers_as_text.items()]
        context.info(
            f"Numbers are stored as text in {listed(numbers_as_text)}, and stay text. To "
            'calculate with them, choose "decimal" under "Types".',
            Fix("Read as numbers", {"types": types}),
        )
    return pl.DataFrame(settled)


def apply_rules(context: Context, settings: ReadingSettings, rows: Batch) -> tuple[Table, Table]:
    """Make the table and its problems. No row is dropped, and texts become only dates."""
    mark = "," if settings.decimal_mark == "comma" else "."
    for chosen in settings.types:
        cells = rows.frame.get_column(chosen.column, default=None)
        if cells is None:
            continue
        has_fixed_places = cells.dtype.is_decimal() and chosen.decimal_places is not None
        if type_name(cells.dtype) == chosen.type and not has_fixed_places:
            continue
        if cells.dtype == pl.Int64 and chosen.type == "number" and is_exact_as_number(cells):
            changed = cells.cast(pl.Float64)
        else:
            # The rules read it from its text, and list what does not fit.
            changed = all_as_text(cells.to_frame("cells"))
            if cells.dtype.is_numeric() and chosen.type != "text":
                changed = changed.str.replace(".", mark, literal=True)
        rows.frame.replace_column(
            rows.frame.get_column_index(cells.name), changed.alias(cells.name)
        )
    return Reader(
        context, settings, rows, lambda _: (r for r in [rows]), text_stays_text=True
    ).tables()


def _by_type_rules(
    context: Context, settings: ReadingSettings, columns: Mapping[str, pl.DataFrame]
) -> dict[str, pl.Series]:
    """Read those of a sheet's columns as a text file's that hold codes, labels or amounts."""
    texts = {n: all_as_text(typed) for n, typed in columns.items() if _may_meet_rule(n, typed)}
    if not texts:
        return {}
    types = ColumnTypes(context, settings, pl.DataFrame(texts), ",", {})
    readings = {}
    for name, reading in types.readings.items():
        evidence = types.evidence[name]
        # $1,200 is beyond doubt, unlike $1.200 or 1,200%.
        is_sure = evidence.is_sure or (reading.unit != "%" and "comma" in evidence.signs)
        is_amount = reading.unit and (is_sure or settings.decimal_mark != "automatic")
        is_text = evidence.is_wrapped or dotted_labels(types.file, name) or len(evidence.units) > 1
        if is_amount or is_text:
            readings[name] = reading
    report_types(context, types, readings)
    return {
        n: r.read(texts[n]) if r.unit else types.cells(n, texts[n]) for n, r in readings.items()
    }


def _may_meet_rule(name: str, typed: pl.DataFrame) -> bool:
    if "text" not in (present := types_present(typed)):
        return False
    first = typed["text"].drop_nulls().head(5)
    has_sign = present == {"text"} and first.str.contains(f"{CURRENCY}|%").any()
    has_digit = first.str.contains("[0-9]").any()
    is_ruled = has_digit and (has_sign or are_dotted_labels(all_as_text(typed), name))
    return is_ruled or has_wrapped_codes(typed["text"])


def _missing_words(typed: pl.DataFrame) -> pl.Series:
    """Mark the words such as n/a in a column that has numbers or dates too."""
    present = types_present(typed)
    if "text" not in present or "boolean" in present:
        return pl.Series([False])
    return typed["text"].str.strip_chars().is_in(MISSING_WORDS).fill_null(False)


def _in_exact_type(typed: pl.DataFrame) -> pl.Series | None:
    """Give a column one type (decimal for fixed point), or None if only text holds it."""
    present = types_present(typed)
    if "text" in present and len(present) > 1:
        return _with_texts_read(typed)
    if not present <= _NUMBER_KINDS or present <= {"integer"}:
        return in_one_type(typed)
    if present == {"number"} and (whole := whole_if_possible(typed["number"])).dtype.is_integer():
        return whole
    if "number" in present:
        if (numbers := _without_spelling_floats(typed)) is not None:
            return numbers
        typed = typed.with_columns(number=shortest_spelling(typed["number"]))
    return read_program_numbers(all_as_text(typed))


def _without_spelling_floats(typed: pl.DataFrame) -> pl.Series | None:
    """Give what `read_program_numbers` would for floats and a few other numbers, if it is plain."""
    floats, others = typed["number"], typed.drop("number")
    if not types_present(others):
        return as_decimals(floats, PLAIN_PLACES)
    rows = floats.is_null().arg_true()
    if (rest := read_program_numbers(all_as_text(others[rows]))) is None:
        return None
    if not isinstance(rest.dtype, pl.Decimal):
        return floats.clone().scatter(rows, rest)
    decimals = as_decimals(floats, PLAIN_PLACES)
    if decimals is None or not isinstance(decimals.dtype, pl.Decimal):
        return None
    dtype = pl.Decimal(38, max(decimals.dtype.scale, rest.dtype.scale))
    widened = rest.cast(dtype, strict=False)
    fits = widened.null_count() == rest.null_count()
    return decimals.cast(dtype).scatter(rows, widened) if fits else None


def _with_texts_read(typed: pl.DataFrame) -> pl.Series | None:
    """Read the texts among real values, if they are only spaces or typed numbers."""
    texts, others = typed["text"].str.strip_chars().replace("", None), typed.drop("text")
    if texts.null_count() == len(texts):
        return _in_exact_type(others)
    numbers = _numbers_in(texts) if types_present(others) <= _NUMBER_KINDS else None
    if numbers is None:
        return None
    kind = "integer" if numbers.dtype.is_integer() else "digits"
    if "number" in others.columns and kind == "integer" and "integer" not in others.columns:
        kind = "number"
    numbers = numbers.cast({"integer": pl.Int64, "number": pl.Float64, "digits": pl.String}[kind])
    merged = others[kind].fill_null(numbers) if kind in others.columns else numbers
    return _in_exact_type(others.with_columns(merged.alias(kind)))


def _numbers_in(texts: pl.Series) -> pl.Series | None:
    """Read texts as numbers if all are beyond doubt: 007 is a code, and 1,234 is ambiguous."""
    if not all(map(_BEGINS_AS_NUMBER.match, texts.drop_nulls().head(5).to_list() or [""])):
        return None
    # Further texts can only rule more readings out.
    if not any(r.type in NUMERIC and not r.lenient for r in guess(texts.head(1000)).possible):
        return None
    evidence = guess(texts)
    reading = evidence.choose()
    if reading.type not in NUMERIC or reading.unit or len(evidence.marks) > 1:
        return None
    numbers = reading.read(texts)
    return numbers if numbers.null_count() == texts.null_count() else None
