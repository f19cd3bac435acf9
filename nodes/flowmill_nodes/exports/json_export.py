from __future__ import annotations

import gzip
import io
import secrets
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from flowmill import (
    Artifact,
    Editor,
    ProjectPath,
    Table,
    TablePort,
    counted,
    pl,
)
from flowmill.table.names import column_name, with_column_names
from flowmill.values.text import as_text
from flowmill_nodes.exports._base import ExportSettings, FileExport
from flowmill_nodes.exports._rows_to_files import export_rows
from flowmill_nodes.exports._safe_files import append
from flowmill_nodes.exports._settings import DateInName, FilePer, IfExists


class JsonExportSettings(ExportSettings):
    path: Annotated[ProjectPath, Editor("output_file", only=(".jsonl", ".ndjson", ".json"))] = (
        Field(title="File", description="The file to write. A name ending in .gz compresses it.")
    )
    if_exists: IfExists = "replace_own"
    layout: Literal["automatic", "lines", "array"] = Field(
        "automatic",
        description="An object on each line (JSON Lines), or one array of objects. Automatic is "
        "an array in a .json file, and otherwise lines.",
    )
    file_per: FilePer = Field(default_factory=list)
    date_in_name: DateInName = "none"


class JsonExport(FileExport[JsonExportSettings]):
    """Write a table as JSON Lines or JSON, an object for each row.

    Numbers keep all their digits, dates are ISO text, and a missing value is null. JSON has no
    infinity and no "not a number": they become null, and a warning counts them.
    """

    type = "json_export"
    title = "JSON Export"
    icon = "code-json"
    keywords = ("JSON Writer", "Output Data", "JSON Lines", "jsonl", "ndjson", "save as", "write")
    inputs = (TablePort("table"),)
    streamable = True

    def run(self, settings: JsonExportSettings, table: Table) -> Artifact:
        ending = settings.path.name.lower()
        by_ending = "array" if ending.endswith((".json", ".json.gz")) else "lines"
        layout = by_ending if settings.layout == "automatic" else settings.layout
        lost: Counter[str] = Counter()
        output = export_rows(
            table,
            settings,
            lambda draft: _JsonWriter(draft, layout == "array", ending.endswith(".gz"), lost),
        )
        for name, count in (+lost).items():
            self.context.warn(
                f'JSON cannot hold infinity or NaN: {counted(count, "value")} of "{name}" became '
                "null. Parquet Export keeps them."
            )
        return output


class _JsonWriter:
    def __init__(self, draft: Path, as_array: bool, gzipped: bool, lost: Counter[str]) -> None:
        self._draft = draft
        self._as_array = as_array
        self._gzipped = gzipped
        self._lost = lost
        self._begun = False
        # Polars quotes decimals. This marks the quotes to take off again.
        self._mark = secrets.token_hex(8)

    def write(self, rows: pl.DataFrame) -> None:
        for column in rows:
            if column.dtype.is_float():
                self._lost[column_name(column.name)] += int((~column.is_finite()).sum())
        spelled = [self._spelled(pl.col(n), dtype).alias(n) for n, dtype in rows.schema.items()]
        buffer = io.BytesIO()
        with_column_names(rows.select(spelled)).write_ndjson(buffer)
        data = buffer.getvalue()
        if any(dtype.is_decimal() for dtype in rows.dtypes):
            mark = self._mark.encode()
            data = data.replace(b'"<' + mark, b"").replace(mark + b'>"', b"")
        if self._as_array:
            data = (b",\n" if self._begun else b"[\n") + data[:-1].replace(b"\n", b",\n")
        self._append(data)
        self._begun = True

    def close(self) -> None:
        if self._as_array:
            self._append(b"\n]\n" if self._begun else b"[]\n")

    def _append(self, data: bytes) -> None:
        append(self._draft, gzip.compress(data, 3, mtime=0) if self._gzipped else data)

    def _spelled(self, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if dtype.is_decimal():
            return f"<{self._mark}" + as_text(value, dtype) + f"{self._mark}>"
        if dtype.is_temporal():
            return as_text(value, dtype).str.replace(" ", "T", literal=True)
        return value
