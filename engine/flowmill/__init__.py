"""Flowmill's engine. These names are what a node needs; `flowmill.session` runs projects."""

from flowmill.context import Context, StartOver, Stopped
from flowmill.lazy import np, pl
from flowmill.messages import Fix, FlowmillError, Message, NodeError, counted
from flowmill.node import Artifact, Branch, ColumnsUnknown, Effect, Node, Port, TablePort, Trigger
from flowmill.settings import (
    Advanced,
    Editor,
    FilledText,
    Folder,
    FormulaText,
    InputColumn,
    InputFile,
    NodeSettings,
    OutputFile,
    ProjectPath,
    ShownWhen,
    TemplateText,
)
from flowmill.table.names import col, field
from flowmill.table.table import Table

__all__ = [
    "Advanced",
    "Artifact",
    "Branch",
    "ColumnsUnknown",
    "Context",
    "Editor",
    "Effect",
    "FilledText",
    "Fix",
    "FlowmillError",
    "Folder",
    "FormulaText",
    "InputColumn",
    "InputFile",
    "Message",
    "Node",
    "NodeError",
    "NodeSettings",
    "OutputFile",
    "Port",
    "ProjectPath",
    "ShownWhen",
    "StartOver",
    "Stopped",
    "Table",
    "TablePort",
    "TemplateText",
    "Trigger",
    "col",
    "counted",
    "field",
    "np",
    "pl",
]
