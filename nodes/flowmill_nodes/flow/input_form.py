from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from flowmill import FilledText, FlowmillError, Node, NodeError, NodeSettings, Table, TablePort, pl
from flowmill.values.types import TypeName, dtype_of
from flowmill.variables import Question, typed_value


class FormField(NodeSettings):
    name: FilledText = Field(description="The variable that holds the answer.")
    type: TypeName = Field("text", description="The type of the answer.")
    label: str = Field("", description="The question. The name is shown if this is empty.")
    default: str | None = Field(None, description="The answer when none is given.")


class InputFormSettings(NodeSettings):
    fields: list[FormField] = Field(min_length=1, description="What to ask for.")


class InputForm(Node[InputFormSettings]):
    """Ask for values when a run starts.

    The answers are variables for all nodes after this one, along data links and order links, and
    a table of one row. Without a window, `flowmill run --set NAME=VALUE` gives them.
    """

    type = "input_form"
    title = "Input Form"
    section = "Flow"
    icon = "form-textbox"
    keywords = ("prompt", "ask", "parameter", "configuration", "widget", "interface")
    leads_path = True
    outputs = (TablePort("answers"),)

    @classmethod
    def summary(cls, settings: InputFormSettings) -> str:
        return ", ".join(cls.variables(settings))

    @classmethod
    def variables(cls, settings: InputFormSettings) -> Sequence[str]:
        return [asked.name for asked in settings.fields]

    @classmethod
    def questions(cls, settings: InputFormSettings) -> Sequence[Question]:
        return [Question(f.name, f.type, f.label or f.name, f.default) for f in settings.fields]

    def build(self, settings: InputFormSettings) -> Table:
        schema = {asked.name: dtype_of(asked.type) for asked in settings.fields}
        return Table.from_frame(self.context, pl.DataFrame(schema=schema))

    def run(self, settings: InputFormSettings) -> Table:
        answers = {}
        for index, asked in enumerate(settings.fields):
            at = ("fields", index, "default")
            answer = self.context.given.get(asked.name, asked.default)
            if answer is None and asked.name not in self.context.given:
                raise NodeError(
                    f'There is no answer for "{asked.name}".',
                    f"Give it with --set {asked.name}=VALUE, or fill in a default.",
                    setting=at,
                )
            try:
                value = typed_value(asked.name, asked.type, answer)
            except FlowmillError as error:
                raise NodeError(str(error), setting=at) from None
            self.context.set_variable(asked.name, value)
            dtype = dtype_of(asked.type) if value is None else None
            answers[asked.name] = pl.Series([value], dtype=dtype)
        return Table.from_frame(self.context, pl.DataFrame(answers))
