from typing import Annotated, Literal

from pydantic import Field

from flowmill import Advanced, Artifact, Editor, Fix, Hints, ProjectPath, Table, TablePort, counted
from flowmill_nodes._io.delimited.writer import CsvStyle, CsvWriter, FormulaGuard
from flowmill_nodes._io.writing.export_node import ExportSettings, FileExport
from flowmill_nodes._io.writing.row_router import export_rows
from flowmill_nodes._io.writing.settings import DateInName, FilePer, IfExists

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}


class CsvExportSettings(ExportSettings):
    path: Annotated[ProjectPath, Editor("output_file", only=(".csv", ".tsv", ".txt", ".gz"))] = (
        Field(title="File", description="The file to write. A name ending in .gz compresses it.")
    )
    if_exists: IfExists = "replace_own"
    separator: Literal["automatic", "comma", "semicolon", "tab", "pipe"] = Field(
        "automatic",
        description="Automatic is a tab in a .tsv file, a semicolon beside a decimal comma, and "
        "otherwise a comma.",
    )
    decimal_mark: Literal["point", "comma"] = Field("point", description="Write 1.5 or 1,5.")
    encoding: Literal["utf-8", "utf-8-bom", "utf-16", "windows-1252"] = Field(
        "utf-8", description='Excel shows accents rightly in a file written as "utf-8-bom".'
    )
    header: Annotated[bool, Advanced()] = Field(True, description="Begin with the columns' names.")
    quote_all: Annotated[bool, Advanced()] = Field(
        False, description="Put quotes around every value, not only where they are needed."
    )
    line_ending: Annotated[Literal["lf", "crlf"], Advanced()] = Field(
        "lf", description='Some older Windows programs need "crlf".'
    )
    exact_text: Annotated[bool, Advanced()] = Field(
        False, description="Write text as it is, even if a spreadsheet would run it as a formula."
    )
    file_per: FilePer = Field(default_factory=list)
    date_in_name: DateInName = "none"


class CsvExport(FileExport[CsvExportSettings]):
    """Write a table to a CSV file.

    The old file stays whole until the new one is complete. Numbers keep all their digits, and
    decimals their places (79.50). Dates are written as 2024-12-31, and a missing value is an empty
    field.

    Text that a spreadsheet would run as a formula, such as =A1 or @name, gets an apostrophe in
    front, and a warning counts it. Negative numbers and phone numbers are left alone.
    """

    title = "CSV Export"
    icon = "file-export-outline"
    keywords = ("CSV Writer", "Output Data", "save as", "write", "tsv", "text file")
    inputs = (TablePort("table"),)
    hints = Hints(streamable=True)

    def run(self, settings: CsvExportSettings, table: Table) -> Artifact:
        guard = FormulaGuard()
        style = CsvStyle(
            schema=table.schema,
            separator=_separator(settings),
            decimal_comma=settings.decimal_mark == "comma",
            header=settings.header,
            quote_all=settings.quote_all,
            line_ending="\r\n" if settings.line_ending == "crlf" else "\n",
            encoding=settings.encoding.replace("-bom", "-sig"),
            gzipped=settings.path.suffix.lower() == ".gz",
            guard=None if settings.exact_text else guard,
        )
        output = export_rows(self.context, table, settings, lambda draft: CsvWriter(draft, style))
        if guard.count:
            self.context.warn(
                f"An apostrophe was put before {counted(guard.count, 'text')} that a spreadsheet "
                f"would run as a formula (in {', '.join(guard.columns)}). To write text as it is, "
                'turn on "Exact text" under More settings.',
                Fix("Write text exactly", {"exact_text": True}),
            )
        return output


def _separator(settings: CsvExportSettings) -> str:
    if settings.separator != "automatic":
        return _SEPARATORS[settings.separator]
    if settings.path.name.lower().endswith((".tsv", ".tsv.gz")):
        return "\t"
    return ";" if settings.decimal_mark == "comma" else ","
