from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from flowmill import Advanced, Context, Folder, Hints, Node, NodeError, NodeSettings, Table, pl
from flowmill.sdk import registry
from flowmill.sdk.files import is_ignored, refusal_of
from flowmill.sdk.pieces import Piece, PieceResult
from flowmill.sdk.values import as_text
from flowmill_nodes._common.stacking import MergeSettings, stack_tables
from flowmill_nodes._io.delimited.many_files import ManyFiles, naming, pass_on
from flowmill_nodes._io.folder_files import is_document, is_text, source_for
from flowmill_nodes._io.reading.columns import listed
from flowmill_nodes._io.reading.settings import ColumnType, Encoding, ReadingSettings, Separator
from flowmill_nodes._io.reading.table import OUTPUTS, Batch, Reader, locate, problem_schema


class _FolderSettings(NodeSettings):
    path: Folder = Field(title="Folder", description="The folder that holds the files.")
    pattern: str = Field("*", min_length=1, description="Which files, such as sales-*.csv.")
    subfolders: bool = Field(False, description="Also read the folders inside it.")
    name_column: str = Field(
        "File", description="The new first column with each row's file. If empty, there is none."
    )
    sheet: Annotated[str, Advanced()] = Field(
        "", description="The sheet to read in workbooks. If empty, as in Excel Source."
    )
    table: Annotated[str, Advanced()] = Field(
        "",
        coerce_numbers_to_str=True,
        description="The table to read in each web page or PDF, or a workbook's named table.",
    )
    records: Annotated[str, Advanced()] = Field(
        "", description="Where the rows are in XML and JSON files. If empty, they are found."
    )
    separator: Annotated[Separator, Advanced()] = ""
    encoding: Encoding = ""


class FolderSourceSettings(ReadingSettings, _FolderSettings):
    pass


class FolderSource(Node[FolderSourceSettings]):
    """Read all matching files of a folder, and stack them by column name.

    Text files come first, then other data files, then PDF, HTML and XML files, each in the order
    of their names. Beside data files, such a document is read only if it has one of their columns.
    Hidden files, Excel's lock files, unfinished downloads, Thumbs.db and desktop.ini are skipped.
    Types are decided on all text files together. If a column's type differs in other kinds of file,
    it is converted as in Merge.
    """

    title = "Folder Source"
    icon = "folder-table-outline"
    keywords = ("Files in folder", "From Folder", "Combine Files", "Directory", "wildcard", "glob")
    outputs = OUTPUTS
    hints = Hints(streamable=True)

    @classmethod
    def summary(cls, settings: FolderSourceSettings) -> str:
        return f"{settings.path.name}/{settings.pattern}"

    def locate(self, settings: FolderSourceSettings, row: int) -> str:
        paths = self._find(settings)
        files = self._texts(settings, {n: path for n, path in paths.items() if is_text(path)})
        if files and (
            place := locate(files.batches(dict.fromkeys(files.names, pl.String())), row, "")
        ):
            return place
        for name, (table, _) in self._results(settings, paths):
            height = table.select(table.columns[:1]).collect().height
            if row < height and name and (kind := source_for(paths[name])):
                place = kind(self.context).locate(_settings_for(kind, settings, paths[name]), row)
                return place.replace(paths[name].name, name) or name
            row -= height
        return ""

    def build(self, settings: FolderSourceSettings) -> tuple[Table, Table]:
        results = [result for _, result in self._results(settings, self._find(settings))]
        if len(results) == 1:
            return results[0]
        tables, problems = zip(*results, strict=True)
        return stack_tables(self.context, MergeSettings(), tables), Table.stack(problems)

    def _results(
        self, settings: FolderSourceSettings, paths: Mapping[str, Path]
    ) -> list[tuple[str, tuple[Table, Table]]]:
        """Give each file's name, table and problems. The text files come as one, without a name."""
        text_paths = {name: path for name, path in paths.items() if is_text(path)}
        texts = self._texts(settings, text_paths)
        results = [("", texts.tables())] if texts else []
        kinds = {name: source_for(path) for name, path in paths.items() if name not in text_paths}
        unknown = [name for name, kind in kinds.items() if not kind]
        refusal = next(filter(None, (refusal_of(paths[name]) for name in unknown)), ())
        if unknown:
            skipped = f'Skipped files of unknown kinds: {listed(unknown)}. Set "Pattern".'
            self.context.warn(" ".join([skipped, *refusal[:1]]))
        pieces = {
            name: Piece(
                [paths[name]],
                name,
                partial(_read_with_node, settings, kind, name, paths[name]),
                kind,
            )
            for name, kind in kinds.items()
            if kind
        }
        documents = {name: pieces.pop(name) for name in [*pieces] if is_document(paths[name])}
        results += self._others(pieces)
        if results and documents:
            columns = {name for _, (table, _) in results for name in table.columns}
            documents = self._related(documents, columns - {settings.name_column})
        results += self._others(documents)
        if not results:
            problem = f"None of these files is a table: {listed(unknown)}."
            raise NodeError(problem, " ".join(refusal) or "Choose other files.", setting="pattern")
        return results

    def _related(self, documents: Mapping[str, Piece], columns: set[str]) -> dict[str, Piece]:
        """Keep the documents whose table has a column of the other files."""
        related = {}
        for name, piece in documents.items():
            self.context.check_stop()
            with suppress(NodeError):
                if columns & {*piece.read(Context(sample_rows=1))[0].columns}:
                    related[name] = piece
        if skipped := [name for name in documents if name not in related]:
            self.context.warn(
                f"Skipped documents in which no table like the other files' was found: "
                f'{listed(skipped)}. Set "Pattern".'
            )
        return related

    def _find(self, settings: FolderSourceSettings) -> dict[str, Path]:
        folder = settings.path
        if not folder.is_dir():
            raise NodeError(f'There is no folder "{folder}".', "Choose it again.", setting="path")
        pattern = "**/" * settings.subfolders + _in_any_case(settings.pattern)
        self.context.watch(folder, pattern)
        try:
            matches = {path.relative_to(folder).as_posix(): path for path in folder.glob(pattern)}
        except (ValueError, NotImplementedError):
            matches = {}
        paths = {
            name: matches[name]
            for name in sorted(matches, key=lambda name: (name.casefold(), name))
            if not is_ignored(name) and matches[name].is_file()
        }
        if not paths:
            problem = f'No file in "{folder}" matches "{settings.pattern}".'
            raise NodeError(problem, "Use a pattern such as *.csv.", setting="pattern")
        # A piece's files are hashed where it is read.
        watch = self.context.watch_chunks if self.context.read_pieces else self.context.watch
        for path in paths.values():
            watch(path)
        return paths

    def _texts(self, settings: FolderSourceSettings, texts: dict[str, Path]) -> ManyFiles | None:
        if not texts:
            return None
        files = ManyFiles(
            self.context,
            settings,
            texts,
            settings.encoding,
            settings.separator,
            settings.name_column,
        )
        _check_free(settings.name_column, files.names)
        return files

    def _others(self, pieces: Mapping[str, Piece]) -> Iterator[tuple[str, tuple[Table, Table]]]:
        """Read the files that are no text, each by the source node for its kind."""
        context = self.context
        if not pieces:
            return

        def report(name: str, outcome: PieceResult) -> None:
            context.form.pinned.update(outcome.pinned)
            pass_on(outcome.messages, name, context)

        read = context.read_pieces or self._read_lazily
        for name, outcome in zip(pieces, read(list(pieces.values())), strict=True):
            context.afterwards(partial(report, name, outcome))
            table, problems = outcome.tables()
            yield name, (table, problems)

    def _read_lazily(self, pieces: Sequence[Piece]) -> Iterator[PieceResult]:
        context = self.context
        for piece in pieces:
            context.check_stop()
            memo = context.memo.setdefault(f"file {piece.key}", {})
            own = replace(context, memo=memo, notes={}, on_progress=lambda _: None)
            tables = [replace(table, context=context) for table in piece.read(own)]
            context.is_partial |= own.is_partial
            context.afterwards(own.finish)
            yield PieceResult(own.messages, own.notes, own.form.pinned, tables.copy)


def _read_with_node(
    settings: FolderSourceSettings, kind: registry.NodeType, name: str, path: Path, context: Context
) -> tuple[Table, Table]:
    with naming(name):
        built = kind(context).build(_settings_for(kind, settings, path))
        table, *rest = built if isinstance(built, tuple) else (built,)
        if settings.types and "types" not in kind.settings_model.model_fields:
            table, *rest = _with_types(context, settings, table.collect())
        _check_free(settings.name_column, table.columns)
    problems = rest[0] if rest else Table.from_frame(context, pl.DataFrame(schema=problem_schema()))
    return _named(table, settings.name_column, name), _named(problems, "file", name)


def _settings_for(kind: registry.NodeType, settings: FolderSourceSettings, path: Path) -> Any:
    """Give a file's source those of the folder's settings that it has."""
    values: dict[str, Any] = settings.model_dump(exclude_defaults=True) | {"path": path}
    taken = {key: values[key] for key in values.keys() & kind.settings_model.model_fields.keys()}
    return kind.settings_model.model_validate(taken)


def _named(table: Table, column: str, name: str) -> Table:
    if not column:
        return table
    return table.with_columns({column: pl.lit(name)}).select([column, *table.columns])


def _with_types(
    context: Context, settings: ReadingSettings, frame: pl.DataFrame
) -> tuple[Table, Table]:
    """Apply the fixed types to a file that states its own, by way of their texts."""
    fixed = {chosen.column for chosen in settings.types}
    frame = pl.DataFrame(
        [
            pl.select(as_text(pl.lit(cells), cells.dtype)).to_series().alias(cells.name)
            if cells.name in fixed
            else cells
            for cells in frame
        ]
    )
    batch = Batch(frame, lambda: pl.int_range(1, frame.height + 1, eager=True))

    def batches(_: object) -> Generator[Batch, None, None]:
        yield batch

    texts = (name for name, dtype in frame.schema.items() if dtype == pl.String)
    types = [*settings.types, *(ColumnType(column=n, type="text") for n in texts if n not in fixed)]
    plain = settings.model_copy(update={"decimal_mark": "point", "types": types})
    return Reader(context, plain, batch, batches, text_stays_text=True).tables()


def _in_any_case(pattern: str) -> str:
    if "[" in pattern:
        return pattern
    return "".join(
        f"[{c.lower()}{c.upper()}]" if c.isascii() and c.isalpha() else c for c in pattern
    )


def _check_free(name_column: str, names: list[str]) -> None:
    if name_column in names:
        problem = f'The files have a column "{name_column}" already.'
        raise NodeError(problem, "Choose another name.", setting="name_column")
