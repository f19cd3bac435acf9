from functools import partial
from typing import Annotated, get_args

from pydantic import Field

from flowmill import Artifact, Editor, Port, ProjectPath
from flowmill.sdk.charts import ReportFormat, report_file, warn_of_boxes
from flowmill_nodes._io.writing.export_node import ExportSettings, FileExport
from flowmill_nodes._io.writing.settings import DateInName, IfExists
from flowmill_nodes._io.writing.single_file import export_file, format_of


class ReportExportSettings(ExportSettings):
    path: Annotated[ProjectPath, Editor("output_file", only=(".pdf", ".html"))] = Field(
        title="File", description="Its ending chooses the format: .pdf or .html."
    )
    if_exists: IfExists = "replace_own"
    date_in_name: DateInName = "none"


class ReportExport(FileExport[ReportExportSettings]):
    """Save a report as a PDF with numbered pages, or as one self-contained HTML file.

    The HTML file holds its charts, runs no script and loads nothing from elsewhere.
    """

    title = "Report Export"
    icon = "file-pdf-box"
    keywords = (
        *("Report PDF Writer", "Report HTML Writer", "Render", "print", "save as", "pdf", "html"),
        "render",
    )
    inputs = (Port("report", "report"),)

    def run(self, settings: ReportExportSettings, report: Artifact) -> Artifact:
        format = format_of(settings.path, get_args(ReportFormat))
        if format == "pdf":
            warn_of_boxes(self.context, report)
        content = partial(report_file, report, format)
        return export_file(
            self.context, settings.path, settings.date_in_name, settings.if_exists, content
        )
