"""Turns batches of texts into a typed table and a table of problems.

Types are guessed on the first batch and verified on every other. After a contradiction the rest
is read only for its evidence, and the node starts over once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from flowmill import Context, Fix, StartOver, Table, TablePort, closest, counted, pl
from flowmill.sdk.parsing import rounded_by_reading
from flowmill.sdk.values import type_name
from flowmill_nodes._io.reading import rules
from flowmill_nodes._io.reading.columns import Columns, ColumnTypes, split_evenly
from flowmill_nodes._io.reading.findings import Findings
from flowmill_nodes._io.reading.hints import first_misfit, odd_texts, total_label
from flowmill_nodes._io.reading.readings import TEXT
from flowmill_nodes._io.reading.rules import Problem
from flowmill_nodes._io.reading.settings import ReadingSettings, fixed_type
from flowmill_nodes._io.reading.type_changes import compare_with_last_run
from flowmill_nodes._io.reading.type_messages import report_types, tell_about_missing_words

OUTPUTS = (TablePort("table"), TablePort("problems"))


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
        self._types = ColumnTypes(
            context, settings, first.frame, separator, self._memo, text_stays_text
        )
        self._readings = self._types.readings
        self._schema = dict(first.frame.schema) | {n: r.dtype for n, r in self._readings.items()}
        self._problem_schema = (
            {} if first.files is None else {place: pl.String()}
        ) | problem_schema()
        self._findings: Findings | None = None
        # Columns of figures that a few values keep as text, each with one such value.
        self._odd: dict[str, str] = self._memo.setdefault("odd texts", {})
        texts = (c for c in first.frame if c.dtype == pl.String and self._readings[c.name] == TEXT)
        guessed = [] if text_stays_text else [c for c in texts if c.name not in self._types.fixed]
        self._odd |= odd_texts({c.name: self._types.cells(c.name, c) for c in guessed})
        self._verified: set[str] = set()
        # A fused plan may read for several branches at once.
        self._lock = threading.Lock()

    def tables(self) -> tuple[Table, Table]:
        context = self._context
        for name in (name for name in self._types.fixed if name not in self._schema):
            near = closest(name, self._schema)
            hint = f' The closest name is "{near}".' if near else ""
            context.warn(f'"Types" names a column "{name}" that is not there.{hint}')
        if not self._is_part and self._schema.keys() - self._types.fixed.keys():
            types = {name: fixed_type(name, type_name(kind)) for name, kind in self._schema.items()}
            types |= {
                n: chosen.model_dump() for n, chosen in self._types.fixed.items() if n in types
            }
            context.form.offers.append(Fix("Lock types", {"types": list(types.values())}))
        if context.sample_rows is not None:
            report_types(context, self._types, self._readings)
        context.afterwards(self._report)
        table = Table.from_batches(context, self._schema, self._read)
        return table, Table.from_batches(context, self._problem_schema, self._read_problems)

    def _read(self, names: list[str]) -> Iterator[pl.DataFrame]:
        if not all(self._types.evidence[name].is_sure for name in names if name in self._readings):
            names = list(self._schema)
        findings, rows, enough = Findings(), 0, self._context.sample_rows
        schema = {name: self._types.requested_type(name) for name in names}
        contradicted = False
        with closing(self._batches(schema)) as batches:
            for batch in batches:
                self._context.progress(batch.progress)
                cells = {name: batch.frame.get_column(name) for name in names}
                with self._lock:
                    columns, unusual = self._types.take(cells, batch.may_hold_wrapped)
                    if self._types.readings != self._readings:
                        contradicted = True
                        self._note_misfits(unusual)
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

    def _note_misfits(self, columns: Columns) -> None:
        """Keep a value of each column that these texts have turned to text."""
        for name, texts in columns.items():
            is_spoiled = self._types.readings[name] == TEXT != self._readings[name]
            if (
                is_spoiled
                and name not in self._odd
                and (misfit := first_misfit(texts, self._readings[name]))
            ):
                self._odd[name] = misfit

    def _convert(self, batch: Batch, columns: Columns, findings: Findings) -> Columns:
        done: Columns = {}
        for reading, group in self._types.alike(columns, self._readings):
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
        readings = {name: r for name, r in self._readings.items() if name in self._verified}
        report_types(context, self._types, readings)
        if findings.blank_rows:
            context.info(f"Skipped {counted(findings.blank_rows, 'blank row')}.")
        tell_about_missing_words(context, findings.missing_words)
        odd = [(name, text) for name, text in self._odd.items() if name in self._verified]
        for name, text in odd[:3]:
            context.info(
                f'"{name}" is text because of values such as "{text[:60]}". To make those '
                'missing instead, choose its type under "Types".'
            )
        findings.report(context, self._settings, self._problems(), self._place)
        if context.sample_rows is None and not self._is_part:
            empty = {n for n, e in self._types.evidence.items() if "value" not in e.signs}
            types = {
                n: t for n, t in self._schema.items() if n in self._verified and n not in empty
            }
            compare_with_last_run(context, types, self._settings.types)


def locate(batches: Generator[Batch, None, None], row: int, file: str) -> str:
    """Say where a row, counted from 0, was read."""
    with closing(batches):
        for batch in batches:
            if row < batch.frame.height:
                name = file if batch.files is None else batch.files[row]
                return f"line {batch.lines()[row]:,} of {name}"
            row -= batch.frame.height
    return ""
