from collections.abc import Sequence

from flowmill import Context, Node, Table, np, pl
from flowmill.sdk.tables import unused_name
from flowmill_nodes._io.excel.reading.settings import ENDINGS, ExcelSourceSettings
from flowmill_nodes._io.reading.mixed_table import apply_rules
from flowmill_nodes._io.reading.table import OUTPUTS, Batch


class ExcelSource(Node[ExcelSourceSettings]):
    """Read a sheet, a range or a named table from a workbook, or stack many sheets.

    The table is found as in CSV Source, and the second output lists the titles and totals that were
    left out. Hidden rows are read too. Numbers are read as they are stored, not as the sheet rounds
    them, but a format such as 00000 gives text with its zeros. Text cells stay text unless all of
    a column spells dates, money or percentages, and a column of mixed values becomes text.

    A formula gives its saved result. An error such as #DIV/0! becomes a missing value and is listed
    on the second output. A merged cell's value is in its first cell only.

    A title often holds a year or a branch. Name a "Title column" to have it in each row.
    """

    title = "Excel Source"
    icon = "file-excel-outline"
    keywords = (
        *("Excel Reader", "Input Data", "workbook", "spreadsheet", "xlsx", "ods", "import"),
        *("From Workbook", "From Excel"),
    )
    outputs = OUTPUTS
    opens = ENDINGS

    @classmethod
    def summary(cls, settings: ExcelSourceSettings) -> str:
        part = "stacked" if settings.stack_sheets else settings.table or settings.sheet
        return f"{settings.path.name}: {part}" if part else settings.path.name

    @classmethod
    def choices(cls, settings: ExcelSourceSettings, setting: str) -> Sequence[str]:
        from flowmill_nodes._io.excel.reading.book import open_workbook

        with open_workbook(Context(), settings.path) as book:
            return list(book.named_areas()) if setting == "table" else book.sheets

    def locate(self, settings: ExcelSourceSettings, row: int) -> str:
        from flowmill_nodes._io.excel.reading.sheets import read_sheets

        if settings.list_sheets:
            return ""
        for table in read_sheets(self.context, settings):
            lines = table.grid.lines
            if row < len(lines):
                return f'row {lines[row]:,} of sheet "{table.sheet}" in {settings.path.name}'
            row -= len(lines)
        return ""

    def build(self, settings: ExcelSourceSettings) -> tuple[Table, Table]:
        from flowmill_nodes._io.excel.reading.sheets import problems_of, read_sheets, stacked

        context = self.context
        context.watch(settings.path)
        if settings.list_sheets:
            names = pl.Series("sheet", self.choices(settings, "sheet"), pl.String)
            return apply_rules(context, settings, Batch(names.to_frame(), names.arg_sort))
        tables = read_sheets(context, settings)
        frame = stacked(context, settings, tables)
        lines = pl.concat([table.grid.lines for table in tables])
        errors = [(table.sheet, cell) for table in tables for cell in problems_of(table)]
        rows = Batch(frame, lambda: lines, [cell for _, cell in errors])

        def add_column(name: str, by_sheet: list[str | None]) -> pl.Series:
            places = np.repeat(np.arange(len(tables)), [len(table.grid.lines) for table in tables])
            texts = pl.Series(by_sheet, dtype=pl.String).gather(places)
            rows.frame = rows.frame.hstack([texts.alias(unused_name(name, rows.frame.columns))])
            return texts

        if settings.title_column:
            add_column(settings.title_column, ["\n".join(table.titles) or None for table in tables])
        if not settings.stack_sheets:
            return apply_rules(context, settings, rows)
        rows.files = add_column(settings.sheet_column, [table.sheet for table in tables])
        rows.problem_files = [sheet for sheet, _ in errors]
        table, problems = apply_rules(context, settings, rows)
        return table, problems.rename({"file": "sheet"})
