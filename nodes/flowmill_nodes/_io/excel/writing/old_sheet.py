"""What a sheet that is replaced hands on: its properties, columns of formulas and totals."""

import zipfile
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

from propcache import cached_property
from python_calamine import CalamineWorkbook

from flowmill import NodeError
from flowmill_nodes._io.excel.cell_addresses import MOST_ROWS, column_letters
from flowmill_nodes._io.excel.writing.references import (
    Extent,
    Resize,
    Resizes,
    areas_in,
    copied,
    following,
    split_at_rows,
    with_table_name,
)
from flowmill_nodes._io.excel.writing.sheet import FormulaColumn, Inheritance, Sheet
from flowmill_nodes._io.excel.writing.stored_cells import Cell, holds, local_name, stored_rows

FORMULA_TAG = rb"<(\w+:)?f[ >]"


class OldSheet:
    """A sheet that is being replaced. A formula with no place among the new rows is refused."""

    def __init__(
        self, archive: zipfile.ZipFile, part: str, name: str, new: Sheet, table: Extent | None
    ) -> None:
        self._archive, self._part, self.name = archive, part, name
        self._context, self._new, self._table = new.context, new, table
        self._headers: dict[int, Cell] = {}
        # The cells in row 2 of the columns that repeat one formula, right of the export's own.
        self._filled: list[Cell] = []
        self._totals: list[Cell] = []
        self._last_row: int | None = None
        if holds(archive, part, FORMULA_TAG):
            self._find_formulas()

    @property
    def columns(self) -> list[str]:
        """The columns that the new sheet will have."""
        names = list(self._new.schema)
        return names + self._outline[0][len(names) :] if self._filled else names

    @cached_property
    def resize(self) -> Resize:
        old = self._table
        if old is None:
            totals_row = self._totals[0].row if self._totals else None
            old = Extent(self._outline[0], max(self._last_row or self._outline[1], 2), totals_row)
        last_row = max(self._new.height, 1) + 1
        totals_row = old.totals_row and old.totals_row + last_row - old.last_row
        if (totals_row or 0) > MOST_ROWS:
            problem = f'The new rows leave no room for the totals of the sheet "{self.name}".'
            raise NodeError(problem, "Export fewer rows.")
        return Resize(self.name, old, Extent(self.columns, last_row, totals_row))

    def inheritance(self, resizes: Resizes, links: str) -> Inheritance:
        columns = [
            FormulaColumn(
                self._headers[cell.column].xml(1),
                cell.style,
                split_at_rows(following(cell.formula, resizes, self.name, filled=True)),
            )
            for cell in self._filled
        ]
        totals, row = "", self.resize.new.totals_row if self._totals else None
        if row:
            table = self._table.table_name if self._table else ""
            cells = (
                c.xml(row, following(with_table_name(c.formula, table), resizes, self.name))
                for c in self._totals
            )
            totals = f'<row r="{row}">{"".join(cells)}</row>'
        return Inheritance(self._properties(), columns, totals, row, links, bool(self._table))

    def tell_changes(self) -> None:
        if "resize" in vars(self):
            self.resize.tell_changes(self._context)

    def _properties(self) -> str:
        """Read the sheet's properties, since macros know it by its code name."""
        with self._archive.open(self._part) as file:
            for _, element in ElementTree.iterparse(file):
                if local_name(element) == "sheetPr":
                    name, colours = element.get("codeName"), element.findall("{*}tabColor")
                    facts = " ".join(f"{k}={quoteattr(v)}" for c in colours for k, v in c.items())
                    start = f"<sheetPr codeName={quoteattr(name)}>" if name else "<sheetPr>"
                    return f"{start}{facts and f'<tabColor {facts}/>'}</sheetPr>"
                if local_name(element) in ("dimension", "sheetViews", "row"):
                    break
        return ""

    @cached_property
    def _outline(self) -> tuple[list[str], int]:
        """The names in the first row, and the last row that has a value."""
        with CalamineWorkbook.from_path(str(self._archive.filename)) as workbook:
            sheet = workbook.get_sheet_by_name(self.name, load_merged_cells=False)
            if sheet.end is None:
                return [], 0
            header = [str(name) for name in sheet.to_python(skip_empty_area=False, nrows=1)[0]]
            while header and not header[-1]:
                header.pop()
            return header, sheet.end[0] + 1

    def _find_formulas(self) -> None:
        """Collect the formulas. A row waits for the next, since the last may hold totals."""
        waiting: list[Cell] = []
        for cells in stored_rows(self._archive, self._part):
            self._context.check_stop()
            if waiting:
                self._take_row(waiting)
            waiting = cells
        if waiting and self._are_totals(waiting):
            self._totals = waiting
        elif waiting:
            self._take_row(waiting)
        if not (self._filled or self._totals):
            return
        names, header = list(self._new.schema), self._outline[0]
        added = [cell.column for cell in self._filled]
        others = [column for column in self._headers if column >= len(names)]
        in_a_row = list(range(len(names), len(header)))
        if header[: len(names)] != names or not added == others == in_a_row:
            cell = max((*self._filled, *self._totals), key=lambda each: bool(each.formula))
            raise self._refusal(
                cell, "Export the same columns as the sheet has before its formulas"
            )

    def _take_row(self, cells: list[Cell]) -> None:
        row = self._last_row = cells[0].row
        formulas = {cell.column: cell for cell in cells if cell.formula}
        if row == 1:
            self._headers = {cell.column: cell for cell in cells}
        elif row == 2:
            width = len(self._new.schema)
            self._filled = [c for c in formulas.values() if c.column >= width and not c.is_array]
        for first in self._filled:
            cell = formulas.pop(first.column, None)
            if cell is None or cell.formula != copied(first.formula, row - 2):
                raise self._refusal(cell or first)
        if formulas:
            raise self._refusal(next(iter(formulas.values())))

    def _are_totals(self, cells: list[Cell]) -> bool:
        if any(cell.is_array for cell in cells):
            return False
        if self._table and self._table.totals_row:
            return cells[0].row == self._table.totals_row
        if self._table or any(cell.kind == "n" and not cell.formula for cell in cells):
            return False
        last_row = self._last_row or 0
        return any(
            (area[0].row or 1) <= 2 and last_row <= (area[-1].row or 0) < cell.row
            for cell in cells
            for area in areas_in(cell.formula)
            if len(area) == 2 and not self._is_filled(cell)
        )

    def _is_filled(self, cell: Cell) -> bool:
        return any(
            first.column == cell.column and cell.formula == copied(first.formula, cell.row - 2)
            for first in self._filled
        )

    def _refusal(self, cell: Cell, remedy: str = "Move it to another sheet") -> NodeError:
        return NodeError(
            f'The sheet "{self.name}" has a formula in {column_letters(cell.column)}{cell.row}, '
            "which the new rows would wipe out.",
            f"{remedy}, or write to a sheet of another name. A row of totals stays, and so do "
            "columns of one formula each that follow the exported ones.",
            setting="sheets",
        )
