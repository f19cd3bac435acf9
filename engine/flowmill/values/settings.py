"""The base of every node's settings, and the field types that give a form its editors.

Each hint lands in the model's JSON Schema, which drives forms, checks and the reference.
"""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    PlainSerializer,
    SerializationInfo,
    StringConstraints,
    ValidationInfo,
)

EditorKind = Literal[
    "column",  # One of an input's columns.
    "formula",  # Text in the formula language.
    "template",  # Text with Jinja placeholders for variables.
    "input_file",
    "output_file",
    "folder",
    "text",  # Several lines of plain text.
    "sql",
    "python",
    "cells",  # Tab-separated text, edited as a grid.
    "connection",  # The name of one of the user's connections.
    "choice",  # Text, with suggestions from the node's `choices` method.
]


class NodeSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
        field_title_generator=lambda name, _: name.replace("_", " ").capitalize(),
    )


class _Hint:
    def hints(self) -> dict[str, Any]:
        raise NotImplementedError

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {**handler(schema), **self.hints()}


@dataclass(frozen=True)
class Editor(_Hint):
    """Says what a text setting holds.

    `port` names the input whose columns apply (the first if empty). `only` narrows the choice:
    column types for a column, file endings for a file, connection kinds for a connection,
    "listed" for a choice that a part of its name should pick, and "group" for a formula that gives
    one value for a group of rows.
    """

    kind: EditorKind
    port: str = ""
    only: tuple[str, ...] = ()

    def hints(self) -> dict[str, Any]:
        return {"x-editor": {"kind": self.kind, "port": self.port, "only": list(self.only)}}


@dataclass(frozen=True)
class ShownWhen(_Hint):
    """The setting applies only while a sibling setting has one of these values."""

    setting: str
    values: tuple[Any, ...]

    def hints(self) -> dict[str, Any]:
        return {"x-shown-when": {"setting": self.setting, "values": list(self.values)}}


@dataclass(frozen=True)
class Advanced(_Hint):
    """The form folds the setting away under "More settings"."""

    def hints(self) -> dict[str, Any]:
        return {"x-advanced": True}


def _filled_in(value: Any) -> Any:
    if value is None or (isinstance(value, str) and not value.strip()):
        raise ValueError("Choose a file or folder.")
    if not isinstance(value, str | Path) or "\0" in str(value):
        raise ValueError(f"{value!r} is not the name of a file or folder.")
    return value


def _from_project_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def stored_path(path: Path, folder: Path) -> str:
    """From the project's folder where it lies within it, so that the folder can move."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def relative(path: str, folder: Path) -> str:
    # Windows has no relative path to another drive.
    with contextlib.suppress(ValueError):
        if os.path.isabs(path):
            return Path(os.path.relpath(path, folder)).as_posix()
    return path


def _as_stored(path: Path, info: SerializationInfo) -> str:
    return stored_path(path, (info.context or {}).get("folder", Path()))


# Stored relative to the project file; a node gets the full path.
ProjectPath = Annotated[
    Path,
    BeforeValidator(_filled_in),
    AfterValidator(_from_project_folder),
    PlainSerializer(_as_stored),
]
InputFile = Annotated[ProjectPath, Editor("input_file")]
OutputFile = Annotated[ProjectPath, Editor("output_file")]
Folder = Annotated[ProjectPath, Editor("folder")]

FilledText = Annotated[str, StringConstraints(min_length=1)]
InputColumn = Annotated[FilledText, Editor("column")]
FormulaText = Annotated[FilledText, Editor("formula")]
TemplateText = Annotated[str, Editor("template")]
