"""Sorts an export's rows into workbooks and sheets, and names the sheets."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field
from pathlib import Path

from flowmill import Artifact, Context, NodeError, Table, pl
from flowmill_nodes._io.excel.writing.package import write_workbook
from flowmill_nodes._io.excel.writing.settings import ExcelExportSettings
from flowmill_nodes._io.excel.writing.sheet import Sheet, check_size
from flowmill_nodes._io.writing.file_names import CaselessNames, GroupFiles, dated, group_label
from flowmill_nodes._io.writing.row_router import Group, deliver, for_each_group
from flowmill_nodes._io.writing.safe_files import SafeFiles, writing

MOST_SHEETS = 1_000


@dataclass
class _Workbook:
    target: Path
    draft: Path
    scratch: Path
    named: dict[str, Sheet]
    # The rows for the template, each with the place that they go to.
    placed: list[tuple[str, Sheet]] = field(default_factory=list)
    by_origin: dict[tuple[int, Group], Sheet] = field(default_factory=dict)
    names: CaselessNames = field(default_factory=CaselessNames)


class Workbooks:
    """The workbooks that one execution of Excel Export writes."""

    def __init__(self, context: Context, settings: ExcelExportSettings) -> None:
        self._context = context
        self._settings = settings
        self._keeps_sheets = settings.if_exists == "replace_sheets"
        if_exists = "replace" if self._keeps_sheets else settings.if_exists
        other_way = 'to "Replace sheets" to keep its other sheets'
        self._files = SafeFiles(context, settings.path, if_exists, other_way)
        self._paths = GroupFiles(context, dated(context, settings.path, settings.date_in_name))
        self._books: dict[Group, _Workbook] = {}

    def write(self, tables: dict[int, Table]) -> Artifact:
        """Write the tables, which are keyed by their place among the sheets' names."""
        settings, row_count = self._settings, 0
        keys = [*settings.file_per, *settings.sheet_per]
        if not settings.file_per:
            self._book(())
        for position, table in tables.items():
            check_size(0 if keys else table.rows.value or 0, len(table.columns))
            take = functools.partial(self._take, tables, position)
            row_count += for_each_group(table, keys, take)
        for group, book in self._books.items():
            # A group without rows in one table must not keep the template's sample rows.
            for position in tables if settings.template and not settings.sheet_per else ():
                self._take(tables, position, group, pl.DataFrame())
            # A new workbook needs a sheet. In an old one, it could replace somebody's Sheet1.
            is_old = settings.template or (self._keeps_sheets and book.target.exists())
            if not book.named and not is_old:
                self._take(tables, min(tables), (), pl.DataFrame())
            if not self._keeps_sheets:
                with writing(book.target):
                    write_workbook(book.draft, book.named, settings, settings.template, book.placed)
        return deliver(self._context, self._files, settings, row_count)

    def _take(
        self, tables: dict[int, Table], position: int, group: Group, rows: pl.DataFrame
    ) -> None:
        split = len(self._settings.file_per)
        book, origin = self._book(group[:split]), (position, group[split:])
        if origin not in book.by_origin:
            if len(book.named) >= MOST_SHEETS:
                raise NodeError(
                    f"There are more than {MOST_SHEETS:,} groups, the most sheets in an export.",
                    "Choose a column with fewer different values.",
                    setting="sheet_per",
                )
            sheet = Sheet(self._context, tables[position], book.scratch, self._settings)
            book.by_origin[origin] = sheet
            if position < len(self._settings.write_at):
                book.placed.append((self._settings.write_at[position], sheet))
            else:
                name = self._sheet_name(book, position, group[split:], several=len(tables) > 1)
                book.named[name] = sheet
        if rows.height:
            with writing(book.target):
                book.by_origin[origin].add(rows)

    def _book(self, group: Group) -> _Workbook:
        if group not in self._books:
            context, target = self._context, self._paths.path_for(group)
            template = self._settings.template
            if template and target.exists() and target.samefile(template):
                raise NodeError(
                    f'"{target.name}" is the template, which is never changed.',
                    "Give the filled workbook another name.",
                    setting="path",
                )

            def add_to_what_is_there() -> None:
                for name in named:
                    place = target.resolve(), name.casefold()
                    context.receipts.replace_once(context.node_id, place, name, "sheet")
                write_workbook(draft, named, self._settings, target if target.exists() else None)

            named: dict[str, Sheet] = {}
            draft = self._files.draft(target, add_to_what_is_there if self._keeps_sheets else None)
            self._books[group] = _Workbook(target, draft, self._files.scratch(target), named)
        return self._books[group]

    def _sheet_name(self, book: _Workbook, position: int, group: Group, several: bool) -> str:
        chosen = self._settings.sheets[position : position + 1]
        name = chosen[0] if chosen else f"Sheet{position + 1}"
        if not group:
            return book.names.take(name)
        label = f"{name} {group_label(group)}" if several or chosen else group_label(group)
        safe = re.sub(r"[\[\]:*?/\\\x00-\x1f\ufffe\uffff]|^'|'$", "_", label)
        # Excel counts up to 31 in UTF-16, and keeps the name "History" for itself.
        if len(safe.encode("utf-16-le")) > 62 or safe in book.names:
            safe = safe.encode("utf-16-le")[:52].decode("utf-16-le", "ignore").rstrip("'")
        name = book.names.take("History_" if safe.casefold() == "history" else safe)
        if name != label:
            self._context.info(f'Group "{label}" is on the sheet "{name}".')
        return name
