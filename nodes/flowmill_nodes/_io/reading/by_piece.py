"""Types many files as one table, and has each file's rows stored by themselves.

A piece is read with the evidence that the pieces before it have given, and hands on what it adds.
So a later run can skip a piece whose files and evidence are the same, and still decide each type
as if it had seen every row.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from flowmill import Context, Table, pl
from flowmill.sdk.pieces import Piece, PieceReader, PieceResult
from flowmill_nodes._io.reading.findings import Findings
from flowmill_nodes._io.reading.readings import Reading
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.table import Batch, Batches, Reader
from flowmill_nodes._io.reading.type_inference import Evidence


@dataclass(frozen=True)
class TextPiece:
    """Some files, with their batches and a `key` that spells out how they are split."""

    paths: Sequence[Path]
    key: str
    batches: Batches


class PiecewiseReader(Reader):
    """A reader that leaves the rows to a reader for each piece, and reports on all of them."""

    def tables_of(
        self,
        pieces: Sequence[TextPiece],
        read_pieces: PieceReader,
        settings: ReadingSettings,
        separator: str,
    ) -> tuple[Table, Table]:
        evidence: dict[str, Evidence] = self._memo["evidence"]
        done: dict[int, tuple[PieceResult, Mapping[str, Reading]]] = {}
        # A piece that was read before the types had settled is read again.
        while places := [
            n for n in range(len(pieces)) if n not in done or done[n][1] != self._readings
        ]:
            read = functools.partial(_read, settings, separator, dict(evidence))
            known = json.dumps([separator, {name: _spelled(e) for name, e in evidence.items()}])
            unread = [n for n in places if n not in done] or places
            wanted = [
                Piece(p.paths, p.key + known, functools.partial(read, p.batches))
                for p in (pieces[n] for n in unread)
            ]
            with closing(read_pieces(wanted)) as results:
                for place, result in zip(unread, results, strict=True):
                    self._odd |= {n: t for n, t in result.notes["odd"] if n not in self._odd}
                    if learnt := result.notes["evidence"]:
                        evidence |= {name: _evidence(text) for name, text in learnt.items()}
                        self._readings = self._types.decide()
                    done[place] = result, self._readings
                    if learnt:
                        break
        return self._stacked([done[place][0] for place in range(len(pieces))])

    def _stacked(self, results: Sequence[PieceResult]) -> tuple[Table, Table]:
        self._schema |= {name: reading.dtype for name, reading in self._readings.items()}
        self._findings, self._verified = (findings := Findings()), set(self._schema)
        layers = []
        for result in results:
            rows, problems = result.tables()
            listed = problems.collect() if problems.rows.known else pl.DataFrame()
            findings.extend(listed, result.notes["findings"], bool(rows.rows.known))
            layers.append(rows)
        return Table.stack(layers), self.tables()[1]


class _PieceReader(Reader):
    """A reader of one piece, which notes what it has learnt in place of reporting it."""

    def tables_with_notes(self, before: Mapping[str, Evidence]) -> list[Table]:
        context = self._context

        def note() -> None:
            after = context.memo["evidence"].items()
            context.notes["evidence"] = {n: _spelled(e) for n, e in after if e != before[n]}
            context.notes["odd"] = list(self._odd.items())
            context.notes["findings"] = {**vars(self._findings), "problems": []}

        def problems(_: object) -> list[pl.DataFrame]:
            return self._findings.problems if self._findings else []

        context.afterwards(note)
        rows = Table.from_batches(context, self._schema, self._read)
        return [rows, Table.from_batches(context, self._problem_schema, problems)]


def _read(
    settings: ReadingSettings,
    separator: str,
    evidence: Mapping[str, Evidence],
    batches: Batches,
    context: Context,
) -> list[Table]:
    context.memo.setdefault("evidence", dict(evidence))
    no_rows = pl.DataFrame(schema=dict.fromkeys(evidence, pl.String()))
    first = Batch(no_rows, lambda: pl.Series(dtype=pl.Int64), files=pl.Series(dtype=pl.String))
    reader = _PieceReader(context, settings, first, batches, separator=separator)
    return reader.tables_with_notes(evidence)


@functools.lru_cache(maxsize=1024)
def _spelled(evidence: Evidence) -> str:
    return json.dumps(asdict(evidence), default=sorted)


@functools.lru_cache(maxsize=1024)
def _evidence(spelled: str) -> Evidence:
    return _adapter().validate_json(spelled)


@functools.cache
def _adapter() -> TypeAdapter[Evidence]:
    return TypeAdapter(Evidence)
