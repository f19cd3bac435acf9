"""Turns batches of texts into a typed table and a table of problems.

Types are guessed on the first batch and verified on every other. After a contradiction the rest
is read only for its evidence, and the node starts over once.
"""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from flowmill import Context, StartOver, Table, TablePort, counted, pl
from flowmill.sdk.parsing import rounded_by_reading
from flowmill.sdk.values import NUMERIC, gathered, words_and_codes
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.columns import ColumnTypes, tell_about_missing_words
from flowmill_nodes._io.reading.hints import first_misfit, odd_texts, total_label
from flowmill_nodes._io.reading.limits import MOST_PROBLEMS
from flowmill_nodes._io.reading.plain import read_plain, without_plain_decimals
from flowmill_nodes._io.reading.readings import PLAIN_PLACES, TEXT, Reading
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.type_rules import unwrapped

OUTPUTS = (TablePort("table"), TablePort("problems"))
# Above this many columns, those that are read alike are converted as one.
_FEW_COLUMNS = 40
_FIRST_ROWS = 16
# Above this many rows dates repeat enough that reading each distinct text once pays.
_MANY_ROWS = 5_000
_STRAY_ROWS: dict[str, tuple[rules.Rule, str]] = {
    rules.RULED_LINE: ("ruled_lines", "ruled line"),
    rules.PAGE_HEADER: ("page_headers", "repeated header line"),
}


@dataclass
class Batch:
    """Rows without the blank ones. Columns that are not text are taken as they are."""

    frame: pl.DataFrame
    # Gives each row's line in its file.
    lines: Callable[[], pl.Series]
    problems: Sequence[Problem] = ()
    blank_rows: int = 0
    progress: float | None = None
    # For rows of several files: each row's file, and each problem's.
    files: pl.Series | None = None
    problem_files: Sequence[str] = ()
    # False if it is known that no cell is written as ="007".
    may_hold_wrapped: bool = True


# Gives at least the named columns, each as text or, where that is quicker, in the type beside it.
Batches = Callable[[Mapping[str, "pl.DataType"]], Generator[Batch, None, None]]


def problem_schema() -> dict[str, pl.DataType]:
    return {"line": pl.Int64(), **dict.fromkeys(("column", "text", "problem"), pl.String())}


def without_blank_rows(batch: Batch, settings: ReadingSettings) -> Batch:
    if settings.keep_every_row or batch.frame.is_empty():
        return batch
    blank = blank_rows(batch.frame)
    if blank.is_empty():
        return batch
    kept, lines = ~pl.int_range(batch.frame.height, eager=True).is_in(blank.implode()), batch.lines
    batch.frame, batch.lines = batch.frame.filter(kept), lambda: lines().filter(kept)
    batch.blank_rows += blank.len()
    return batch


def without_rows(batch: Batch, set_aside: Sequence[Problem]) -> Batch:
    """Move those of these rows that a batch has to its problems."""
    if not set_aside:
        return batch
    lines = batch.lines()
    listed = set(lines.filter(lines.is_in([line for line, *_ in set_aside])))
    is_aside = lines.is_in(rules.lines_left_out(set_aside))
    kept = lines.filter(~is_aside)
    problems = [problem for problem in batch.problems if problem[0] not in listed]
    problems += [problem for problem in set_aside if problem[0] in listed]
    return replace(
        batch, frame=batch.frame.filter(~is_aside), lines=lambda: kept, problems=problems
    )


def blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Give the positions of the rows in which every cell is empty."""
    columns = frame.get_columns()
    if any(cells.dtype.is_numeric() and not cells.has_nulls() for cells in columns):
        return pl.Series(dtype=pl.Int64)
    rows = pl.int_range(frame.height, eager=True)
    for cells in columns:
        left = (cells if rows.len() == frame.height else cells.gather(rows)).alias("")
        if cells.dtype == pl.String:
            rows = rows.filter((left.str.strip_chars() == "").fill_null(True))
        else:
            rows = rows.filter(left.is_null())
        if rows.is_empty():
            break
    return rows


@dataclass
class Findings:
    """The problems and counts from one pass over the rows."""

    problems: list[pl.DataFrame] = field(default_factory=list)
    problem_count: int = 0
    # Those of the problems that are rows which a rule has set aside, by the reason.
    set_aside: Counter[str] = field(default_factory=Counter)
    blank_rows: int = 0
    total_label: str | None = None
    missing_words: Counter[str] = field(default_factory=Counter)

    def add(self, problems: pl.DataFrame) -> None:
        if problems.height and self.problem_count < MOST_PROBLEMS:
            self.problems.append(problems.head(MOST_PROBLEMS - self.problem_count))
        self.problem_count += problems.height

    def extend(self, problems: pl.DataFrame, counts: Mapping[str, Any], has_rows: bool) -> None:
        """Add the findings of the rows that follow. `counts` holds their other fields."""
        self.add(problems)
        self.problem_count += counts["problem_count"] - problems.height
        self.set_aside.update(counts["set_aside"])
        self.blank_rows += counts["blank_rows"]
        self.missing_words.update(counts["missing_words"])
        if has_rows:
            self.total_label = counts["total_label"]


class Reader:
    """A reader that types the batches of any source."""

    def __init__(
        self,
        context: Context,
        settings: ReadingSettings,
        first: Batch,
        batches: Batches,
        *,
        separator: str = "",
        text_stays_text: bool = False,
        place: str = "file",
        part: str = "",
    ) -> None:
        """Guess the types from `first`, which has every column. `batches` starts at the top.

        `place` is the word for what the batches' `files` are. `part` tells apart the readers of a
        node that stacks several.
        """
        self._context, self._batches, self._settings = context, batches, settings
        self._place, self._is_part = place, bool(part)
        self._memo = context.memo.setdefault(f"part {part}", {}) if part else context.memo
        texts = {cells.name: cells for cells in first.frame if cells.dtype == pl.String}
        self._types = ColumnTypes(context, settings, texts, separator, text_stays_text, self._memo)
        texts |= {name: unwrapped(texts[name]) for name in texts if self._types.is_wrapped(name)}
        # A few rows give a guess, under which most columns of the batch pass at a glance.
        self._is_wide = first.frame.width > _FEW_COLUMNS
        self._types.observe({name: cells.head(_FIRST_ROWS) for name, cells in texts.items()})
        self._readings = self._types.decide()
        _, unusual = self._plain_columns(first, list(texts), self._readings)
        self._types.observe(unusual)
        self._types.observe_labels(unusual)
        self._readings = self._types.decide()
        self._schema = dict(first.frame.schema) | {n: r.dtype for n, r in self._readings.items()}
        self._problem_schema = (
            {} if first.files is None else {place: pl.String()}
        ) | problem_schema()
        self._findings: Findings | None = None
        # Columns of figures that a few values keep as text, each with one such value.
        self._odd: dict[str, str] = self._memo.setdefault("odd texts", {})
        guessed = texts.keys() - self._types.fixed.keys() if not text_stays_text else set()
        self._odd |= odd_texts(
            {n: t for n, t in texts.items() if n in guessed and self._readings[n] == TEXT}
        )
        self._verified: set[str] = set()
        # A fused plan may read for several branches at once.
        self._lock = threading.Lock()

    def tables(self) -> tuple[Table, Table]:
        context = self._context
        self._types.check_names(self._schema)
        if not self._is_part:
            self._types.offer_lock(self._schema)
        if context.sample_rows is not None:
            self._types.report(self._readings)
        context.afterwards(self._report)
        table = Table.from_batches(context, self._schema, self._read)
        return table, Table.from_batches(context, self._problem_schema, self._read_problems)

    def _read(self, names: list[str]) -> Iterator[pl.DataFrame]:
        if not all(self._types.is_sure(name) for name in names if name in self._readings):
            names = list(self._schema)
        findings, rows, enough = Findings(), 0, self._context.sample_rows
        schema = {name: self._requested_type(name) for name in names}
        readings, contradicted = self._readings, False
        with closing(self._batches(schema)) as batches:
            for batch in batches:
                self._context.progress(batch.progress)
                with self._lock:
                    has_new_codes = self._find_wrapped(batch, names)
                    columns, unusual = self._plain_columns(batch, names, readings)
                    if unusual or has_new_codes:
                        readings = self._revised(unusual, readings)
                        contradicted |= readings != self._readings
                if not contradicted:
                    columns |= self._convert(batch, unusual, findings)
                    self._note(batch, findings)
                    yield pl.DataFrame([columns[name].alias(name) for name in names])
                rows += batch.frame.height
                if enough is not None and rows >= enough:
                    break
        if contradicted:
            raise StartOver
        with self._lock:
            if len(names) >= len(self._verified):
                self._findings, self._verified = findings, set(names)

    def _find_wrapped(self, batch: Batch, names: list[str]) -> bool:
        if not batch.may_hold_wrapped:
            return False
        columns = (batch.frame.get_column(name) for name in names if name in self._readings)
        return self._types.find_wrapped({c.name: c for c in columns if c.dtype == pl.String})

    def _revised(
        self, columns: dict[str, pl.Series], so_far: Mapping[str, Reading]
    ) -> dict[str, Reading]:
        """Revise the readings so that they fit these texts too."""
        self._types.observe(
            {
                name: without_plain_decimals(texts, so_far[name])
                if self._is_settled(name)
                else texts
                for name, texts in columns.items()
            }
        )
        self._types.observe_labels(columns)
        readings = self._types.decide()
        for name, texts in columns.items():
            is_spoiled = readings[name] == TEXT != self._readings[name] and name not in self._odd
            if is_spoiled and (misfit := first_misfit(texts, self._readings[name])):
                self._odd[name] = misfit
        return readings

    def _requested_type(self, name: str) -> pl.DataType:
        reading = self._readings.get(name)
        if not reading or reading.type not in NUMERIC or reading.mark != "." or reading.unit:
            return pl.String()
        is_long = reading.type == "decimal" and reading.places > PLAIN_PLACES
        return pl.String() if is_long or self._types.needs_every_text(name) else reading.dtype

    def _plain_columns(
        self, batch: Batch, names: list[str], readings: Mapping[str, Reading]
    ) -> tuple[dict[str, pl.Series], dict[str, pl.Series]]:
        """Convert the plainly spelled columns, and give the texts of the others apart."""
        done, unusual = {}, {}
        for name in names:
            cells = self._cells(batch, name)
            if cells.dtype == pl.String and _repeats(cells, readings[name]):
                cells = self._by_distinct_texts(name, cells, readings[name])
            if cells.dtype != pl.String or self._types.is_text_for_good(name):
                done[name] = cells
            else:
                unusual[name] = cells
        # Plain values fit whatever reading the first batch has left open.
        for reading, group in self._alike(unusual, readings):
            texts = pl.concat([unusual[name] for name in group])
            if (values := self._read_plain(texts, reading, group)) is not None:
                done |= split_evenly(values, group)
        return done, {name: texts for name, texts in unusual.items() if name not in done}

    def _cells(self, batch: Batch, name: str) -> pl.Series:
        # Polars would take a name such as ^a$ for a pattern.
        cells = batch.frame.get_column(name).alias("")
        return (
            unwrapped(cells) if cells.dtype == pl.String and self._types.is_wrapped(name) else cells
        )

    def _by_distinct_texts(self, name: str, cells: pl.Series, reading: Reading) -> pl.Series:
        """Convert each distinct text once, or keep the texts if they may change the type."""
        texts, codes = words_and_codes(cells)
        values = self._read_plain(texts, reading, [name])
        if values is None and self._types.stays(name, texts):
            values = reading.read(texts)
        if values is None or values.has_nulls():
            return cells
        return gathered(values, codes)

    def _read_plain(self, texts: pl.Series, reading: Reading, names: list[str]) -> pl.Series | None:
        if not all(map(self._is_settled, names)) or any(map(self._types.needs_every_text, names)):
            return None
        return read_plain(texts, reading, all(map(self._types.knows_order, names)))

    def _is_settled(self, name: str) -> bool:
        """Tell whether plain values can teach nothing more about a column."""
        return self._types.has_values(name) and self._types.is_sure(name)

    def _alike(
        self, names: Iterable[str], readings: Mapping[str, Reading]
    ) -> Iterable[tuple[Reading, list[str]]]:
        if not self._is_wide:
            return [(readings[name], [name]) for name in names]
        groups = defaultdict(list)
        for name in names:
            groups[readings[name]].append(name)
        return groups.items()

    def _convert(
        self, batch: Batch, columns: dict[str, pl.Series], findings: Findings
    ) -> dict[str, pl.Series]:
        done: dict[str, pl.Series] = {}
        for reading, group in self._alike(columns, self._readings):
            done |= split_evenly(reading.read(pl.concat([columns[name] for name in group])), group)
        for name, values in done.items():
            texts = columns[name]
            if name in self._types.fixed and values.dtype == pl.Float64:
                rounded = rounded_by_reading(texts, values)
                why = "has more digits than a number holds, and was rounded"
                findings.add(self._listed(batch, name, texts, rounded.arg_true(), why))
            if values.null_count() == texts.null_count():
                continue
            lost = (values.is_null() & (texts.str.strip_chars() != "")).arg_true()
            if lost.is_empty():
                continue
            if name not in self._types.fixed:
                findings.missing_words[name] += lost.len()
                continue
            why = f"does not fit the type {self._readings[name].type}, and is missing"
            findings.add(self._listed(batch, name, texts, lost, why))
        return done

    def _listed(
        self, batch: Batch, name: str, texts: pl.Series, rows: pl.Series, why: str
    ) -> pl.DataFrame:
        if rows.is_empty():
            return pl.DataFrame(schema=self._problem_schema)
        files = {} if batch.files is None else {self._place: batch.files.gather(rows)}
        columns = {"line": batch.lines().gather(rows), "column": name, "text": texts.gather(rows)}
        return pl.DataFrame({**files, **columns, "problem": why}, self._problem_schema)

    def _note(self, batch: Batch, findings: Findings) -> None:
        findings.blank_rows += batch.blank_rows
        findings.set_aside.update(why for *_, why in batch.problems if why in rules.SET_ASIDE)
        if batch.frame.height:
            findings.total_label = total_label(batch.frame)
        rows: Sequence[tuple[object, ...]] = batch.problems
        if batch.files is not None:
            rows = [(file, *row) for file, row in zip(batch.problem_files, rows, strict=True)]
        if rows:
            findings.add(pl.DataFrame(rows, self._problem_schema, orient="row"))

    def _read_problems(self, _: list[str]) -> Iterator[pl.DataFrame]:
        if len(self._verified) < len(self._schema):
            for _batch in self._read(list(self._schema)):
                pass
        yield self._problems()

    def _problems(self) -> pl.DataFrame:
        frames = self._findings.problems if self._findings else []
        frame = pl.concat([pl.DataFrame(schema=self._problem_schema), *frames])
        return frame.sort([n for n in ("file", "line") if n in frame.columns], maintain_order=True)

    def _report(self) -> None:
        context, findings = self._context, self._findings
        if findings is None:
            return
        self._types.report({n: r for n, r in self._readings.items() if n in self._verified})
        if findings.blank_rows:
            context.info(f"Skipped {counted(findings.blank_rows, 'blank row')}.")
        tell_about_missing_words(context, findings.missing_words)
        odd = [(name, text) for name, text in self._odd.items() if name in self._verified]
        for name, text in odd[:3]:
            context.info(
                f'"{name}" is text because of values such as "{text[:60]}". To make those '
                'missing instead, choose its type under "Types".'
            )
        if (
            findings.total_label
            and self._settings.applies("totals")
            and context.sample_rows is None
        ):
            context.warn(
                f'The last row says "{findings.total_label}" and was kept, since it was not found '
                "to be the sum of the others. Subtotals above it would explain that, and would "
                "also count twice in a sum. Remove the rows that are no data with Filter Rows."
            )
        self._report_problems(findings)
        if context.sample_rows is None and not self._is_part:
            verified = {n: dtype for n, dtype in self._schema.items() if n in self._verified}
            self._types.compare_with_last_run(verified)

    def _report_problems(self, findings: Findings) -> None:
        context, problems, off = self._context, self._problems(), self._settings.rules_off
        for why, (rule, noun) in _STRAY_ROWS.items():
            if count := findings.set_aside[why]:
                fix = rules.turn_off(rule, off, "Keep such rows")
                context.info(f'Skipped {counted(count, noun)}. See the output "Problems".', fix)
        for total in (
            problems.filter(pl.col("problem") == rules.TOTAL).head(1).iter_rows(named=True)
        ):
            others = findings.set_aside[rules.TOTAL] - 1
            more = f" So it is with {counted(others, 'more total')}." if others else ""
            context.warn(
                f'On {_where(total, self._place)}, "{total["text"][:60]}" {rules.TOTAL} with any '
                f'notes below it.{more} See the output "Problems".',
                rules.turn_off("totals", off, "Keep the total"),
            )
        if count := findings.problem_count - findings.set_aside.total():
            faults = problems.filter(~pl.col("problem").is_in(rules.SET_ASIDE))
            is_doubtful = faults["problem"].is_in(list(rules.DOUBTFUL))
            context.warn(
                _describe(faults, count, findings.problem_count, self._place),
                rules.LEAVE_OUT if is_doubtful.any() else None,
            )


def _repeats(cells: pl.Series, reading: Reading) -> bool:
    return reading.type == "date" and len(cells) > _MANY_ROWS


def split_evenly(values: pl.Series, names: list[str]) -> dict[str, pl.Series]:
    """Cut columns that were joined end to end apart again."""
    rows = values.len() // len(names)
    return {name: values.slice(n * rows, rows) for n, name in enumerate(names)}


def _where(problem: Mapping[str, object], place: str) -> str:
    where = f"line {problem['line']}"
    if place in problem:
        where += f" on page {problem[place]}" if place == "page" else f' of "{problem[place]}"'
    return where + (f', column "{problem["column"]}"' if problem["column"] else "")


def _describe(faults: pl.DataFrame, count: int, listed: int, place: str) -> str:
    text = counted(count, "problem")
    for first in faults.head(1).iter_rows(named=True):
        value = f'"{first["text"][:60]}" ' if first["text"] else ""
        text += f", the first on {_where(first, place)}: {value}{first['problem']}"
    listing = f"the first {MOST_PROBLEMS:,}" if listed > MOST_PROBLEMS else "each"
    return f'{text}. The output "Problems" lists {listing}.'


def locate(batches: Generator[Batch, None, None], row: int, file: str) -> str:
    """Say where a row, counted from 0, was read."""
    with closing(batches):
        for batch in batches:
            if row < batch.frame.height:
                name = file if batch.files is None else batch.files[row]
                return f"line {batch.lines()[row]:,} of {name}"
            row -= batch.frame.height
    return ""
