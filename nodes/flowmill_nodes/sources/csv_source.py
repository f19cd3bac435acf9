from typing import Annotated

from pydantic import Field

from flowmill import Editor, Hints, Node, NodeSettings, ProjectPath, Table
from flowmill_nodes._io.delimited.batches import ENDINGS, DelimitedFile, all_texts
from flowmill_nodes._io.reading.file_kind import check_kind
from flowmill_nodes._io.reading.fixed_file import FixedFile, has_underlined_header
from flowmill_nodes._io.reading.settings import Encoding, ReadingSettings, Separator
from flowmill_nodes._io.reading.table import OUTPUTS, locate


class _FileSettings(NodeSettings):
    path: Annotated[ProjectPath, Editor("input_file", only=ENDINGS)] = Field(
        title="File", description="The file to read. It may be packed as .gz or .zip."
    )
    separator: Separator = ""
    encoding: Encoding = ""


class CsvSourceSettings(ReadingSettings, _FileSettings):
    pass


class CsvSource(Node[CsvSourceSettings]):
    """Read a CSV, TSV or other delimited text file.

    The separator, the header row, the decimal mark and the spelling of dates are detected. Types
    are decided on all rows, and amounts such as 1.10 are exact decimals. Codes with leading zeros
    or more than 15 digits stay text, and so does "NA" in a column of text.

    Titles, a row of units, ruled lines, repeated page headers and a closing row of totals are left
    out. The second output lists them, along with rows that have too few or too many cells and
    values that do not fit a type that you chose. "Rules to turn off" keeps such rows.
    """

    title = "CSV Source"
    icon = "file-delimited-outline"
    keywords = (
        *("CSV Reader", "File Reader", "Input Data", "From Text", "tsv", "open", "import"),
        *("From CSV", "from text/csv"),
    )
    outputs = OUTPUTS
    hints = Hints(streamable=True)
    opens = ENDINGS

    @classmethod
    def summary(cls, settings: CsvSourceSettings) -> str:
        return settings.path.name

    def locate(self, settings: CsvSourceSettings, row: int) -> str:
        file = self._file(settings)
        columns = {} if isinstance(file, FixedFile) else all_texts(file.layout)
        return locate(file.batches(columns), row, settings.path.name)

    def build(self, settings: CsvSourceSettings) -> tuple[Table, Table]:
        on_chunk = self.context.watch_chunks(settings.path)
        file = self._file(settings)
        return file.tables() if isinstance(file, FixedFile) else file.tables(on_chunk)

    def _file(self, settings: CsvSourceSettings) -> DelimitedFile | FixedFile:
        path, encoding, separator = settings.path, settings.encoding, settings.separator
        # With a separator, someone means to read markup as lines of text.
        check_kind(path, (*ENDINGS, ".xml", ".html") if separator else ENDINGS)
        if not separator and has_underlined_header(path, encoding):
            self.context.info("The columns were found from the dashes below their names.")
            return FixedFile(self.context, settings, path, encoding)
        return DelimitedFile(self.context, settings, path, encoding, separator)
