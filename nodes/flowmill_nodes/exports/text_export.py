from __future__ import annotations

from typing import Annotated

from pydantic import Field

from flowmill import Artifact, Editor, Effect, Node, NodeSettings, Port, ProjectPath
from flowmill_nodes.exports._file_names import dated
from flowmill_nodes.exports._safe_files import FILE_PORT, SafeFiles, writing
from flowmill_nodes.exports._settings import DateInName, IfExists


class TextExportSettings(NodeSettings):
    path: Annotated[ProjectPath, Editor("output_file", only=(".txt", ".md", ".html", ".json"))] = (
        Field(title="File", description="The file to write.")
    )
    if_exists: IfExists = "replace_own"
    date_in_name: DateInName = "none"


class TextExport(Node[TextExportSettings]):
    """Write a text, such as Text Converter's, to a file in UTF-8.

    The old file stays whole until the new one is complete.
    """

    type = "text_export"
    title = "Text Export"
    section = "Exports"
    icon = "file-document-outline"
    keywords = ("String to File", "Render", "save as", "write", "HTML", "Markdown")
    inputs = (Port("text", "text"),)
    outputs = (FILE_PORT,)
    effect = Effect.WRITES_FILE

    @classmethod
    def summary(cls, settings: TextExportSettings) -> str:
        return settings.path.name

    def run(self, settings: TextExportSettings, text: Artifact) -> Artifact:
        files = SafeFiles(self.context, settings.path, settings.if_exists)
        target = dated(settings.path, settings.date_in_name)
        draft = files.draft(target)
        with writing(target):
            draft.write_bytes(text.data)
        return files.deliver()
