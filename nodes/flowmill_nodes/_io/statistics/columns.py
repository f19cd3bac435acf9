"""Applies the missing values, dates and labels that a statistics file declares."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from flowmill import Context, Fix, counted, pl
from flowmill_nodes._io.mixed_column import all_as_text
from flowmill_nodes._io.reading.columns import listed
from flowmill_nodes._io.reading.header import unique_names
from flowmill_nodes._io.statistics.dates import NoDates, as_shown
from flowmill_nodes._io.statistics.file import StatisticsFile, Variable
from flowmill_nodes._io.statistics.settings import StatisticsSourceSettings

# The formats that show zeros in front: N5 in SPSS, %05.0f in Stata and Z5. in SAS.
_PADDED = {"SPSS": r"N(\d+)(?:\.0)?", "Stata": r"%0(\d+)\.0[fg]", "SAS": r"(?i)Z(\d+)(?:\.0?)?"}


class StatisticsColumns:
    def __init__(self, context: Context, settings: StatisticsSourceSettings) -> None:
        self._context, self._settings = context, settings
        self._file = StatisticsFile(context, settings)
        self._made_missing: dict[str, int] = {}
        self._labelled: list[str] = []
        self._no_dates: list[str] = []
        self._padded: list[str] = []

    def read(self) -> pl.DataFrame:
        variables, by_label = self._file.variables(), self._settings.column_names == "labels"
        names = unique_names([(by_label and v.label) or v.name for v in variables])
        columns = {name: self._column(name, v) for name, v in zip(names, variables, strict=True)}
        self._report()
        return pl.DataFrame(columns)

    def _column(self, name: str, variable: Variable) -> pl.Series:
        codes, letters, labels = variable.values, variable.letters, variable.value_labels
        is_text = codes.dtype == pl.String
        if not self._settings.keep_missing_codes:
            for low, high in variable.missing_ranges:
                codes = codes.set(codes.is_between(pl.lit(low), pl.lit(high)), None)
            count = codes.null_count() - variable.values.null_count()
            if count := count + (0 if letters is None else letters.count()):
                self._made_missing[name] = count
            # An age whose only label is for "no answer" stays a number.
            letters, labels = None, {c: t for c, t in labels.items() if _is_value(c, variable)}
        values = codes.replace("", None) if is_text else self._as_shown(name, codes, variable)
        if self._settings.values == "codes":
            labels = {}
        if not labels and letters is None:
            return values
        texts = all_as_text(values.to_frame("value"))
        if letters is not None:
            texts = texts.fill_null("." + letters)
        if not labels:
            return texts
        self._labelled.append(name)
        labels = _told_apart(labels, codes)
        for stored, are_texts in ((codes, is_text), (letters, True)):
            if stored is not None:
                fitting = {c: t for c, t in labels.items() if isinstance(c, str) == are_texts}
                keys = stored if are_texts else stored.cast(pl.Float64)
                old = pl.Series(list(fitting), dtype=keys.dtype)
                new = pl.Series(list(fitting.values()), dtype=pl.String)
                texts = keys.replace_strict(old, new, default=None).fill_null(texts)
        return texts

    def _as_shown(self, name: str, numbers: pl.Series, variable: Variable) -> pl.Series:
        padded = re.fullmatch(_PADDED[self._file.program], variable.format)
        if padded and self._settings.values != "codes":
            whole = numbers.cast(pl.UInt64, strict=False)
            digits, width = whole.cast(pl.String), int(padded[1])
            if whole.eq_missing(numbers).all() and (digits.str.len_bytes() < width).any():
                self._padded.append(name)
                return digits.str.zfill(width)
        try:
            return as_shown(numbers, self._file.program, variable.format)
        except NoDates:
            self._no_dates.append(name)
            return numbers

    def _report(self) -> None:
        if self._made_missing:
            self._context.info(
                f"The file declares {counted(sum(self._made_missing.values()), 'value')} as "
                f"missing, in {listed(self._made_missing)}.",
                Fix("Keep missing codes", {"keep_missing_codes": True}),
            )
        if self._labelled:
            self._context.info(
                f"Values are given as their labels in {listed(self._labelled)}.",
                Fix("Read codes", {"values": "codes"}),
            )
        if self._padded:
            self._context.info(
                f"Numbers that are shown with zeros in front are text in {listed(self._padded)}."
            )
        if self._no_dates:
            self._context.warn(
                f"Some values of {listed(self._no_dates)} are no dates, although their format says "
                "so. These columns are given as the numbers that the file stores."
            )


def _is_value(code: Any, variable: Variable) -> bool:
    """Tell whether a code stands for an answer, rather than for the lack of one."""
    if isinstance(code, str) != (variable.values.dtype == pl.String) or code != code:
        return False
    return not any(low <= code <= high for low, high in variable.missing_ranges)


def _told_apart(labels: dict[Any, str], codes: pl.Series) -> dict[Any, str]:
    """Add the code to a label that several codes share, so that they stay different values."""
    distinct = codes.drop_nulls().unique()
    texts = all_as_text(distinct.to_frame("value"))
    is_like_label = texts.is_in(list(labels.values()))
    alike = zip(distinct.filter(is_like_label), texts.filter(is_like_label), strict=True)
    # A code without a label is given as itself, which may be another code's label.
    uses = Counter([*labels.values(), *(text for code, text in alike if code not in labels)])
    return {
        code: text if uses[text] == 1 else f"{text} ({str(code).removesuffix('.0')})"
        for code, text in labels.items()
        if text.strip()
    }
