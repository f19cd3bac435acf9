from __future__ import annotations

from pydantic import Field, PositiveInt

from flowmill import Hints, InputFile, Node, NodeSettings, Table
from flowmill_nodes._io.reading.fixed_file import FixedFile
from flowmill_nodes._io.reading.settings import Encoding, ReadingSettings
from flowmill_nodes._io.reading.table import OUTPUTS, locate


class _FileSettings(NodeSettings):
    path: InputFile = Field(title="File", description="The file to read.")
    widths: list[PositiveInt] = Field(
        default_factory=list,
        description="The characters in each column. If empty, they are found from the gaps.",
    )
    encoding: Encoding = ""


class FixedWidthSourceSettings(ReadingSettings, _FileSettings):
    pass


class FixedWidthSource(Node[FixedWidthSourceSettings]):
    """Read a text file whose columns stand at fixed positions.

    Spaces around the values are removed. The table and its types are found as in CSV Source. The
    second output also lists text that goes on past your last width, or runs across a detected gap.
    """

    type = "fixed_width_source"
    title = "Fixed Width Source"
    icon = "view-column-outline"
    keywords = ("Fixed Width File Reader", "flat file", "Text Import Wizard", "mainframe", "prn")
    outputs = OUTPUTS
    hints = Hints(streamable=True)
    opens = (".fwf", ".prn")

    @classmethod
    def summary(cls, settings: FixedWidthSourceSettings) -> str:
        return settings.path.name

    def locate(self, settings: FixedWidthSourceSettings, row: int) -> str:
        return locate(self._file(settings).batches(), row, settings.path.name)

    def build(self, settings: FixedWidthSourceSettings) -> tuple[Table, Table]:
        self.context.watch(settings.path)
        return self._file(settings).tables()

    def _file(self, settings: FixedWidthSourceSettings) -> FixedFile:
        return FixedFile(self.context, settings, settings.path, settings.encoding, settings.widths)
