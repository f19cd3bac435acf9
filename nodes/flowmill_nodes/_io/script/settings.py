"""The settings of Python Script."""

from typing import Annotated, Literal

from pydantic import Field

from flowmill import (
    Advanced,
    Editor,
    FilledText,
    NodeSettings,
    VacantInputs,
)


class PythonScriptSettings(NodeSettings):
    script: Annotated[FilledText, Editor("python")] = Field(
        "output = table\n",
        description='Reads table, tables and variables["name"]; sets output and output2.',
    )
    library: Literal["pandas", "polars"] = Field(
        "pandas", description="The kind of DataFrame that the script is given."
    )
    timeout: Annotated[float | None, Advanced()] = Field(
        None,
        gt=0,
        title="Timeout in seconds",
        description="End the script after this many seconds. If empty, wait until Stop.",
    )
    memory_mb: Annotated[int | None, Advanced()] = Field(
        None, ge=256, title="Memory in MB", description="The most that it may use (on Linux)."
    )
    vacant_inputs: VacantInputs = Field(default_factory=list)
