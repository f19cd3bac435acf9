"""A choice among the nodes that are linked to one input."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from flowmill.numbering import SETTING, Vacancy, numbered
from flowmill_app.window.forms.choices import ChoiceEditor


class InputPicker(ChoiceEditor):
    """A dropdown that names the linked nodes, and stores the number of the chosen link.

    The number, unlike a node's id or title, stays right through renaming, pasting and folding.
    """

    _titles: Mapping[int, str] = {}

    def show_surroundings(self) -> None:
        if (titles := self._linked()) != self._titles:
            self._titles = titles
            self.show_value(self.value)
        super().show_surroundings()

    def show_value(self, value: Any) -> None:
        self.schema = {**self.schema, "enum": list(self._titles)}
        super().show_value(value)

    def _linked(self) -> dict[int, str]:
        port = self.schema["x-ports"].get(str(self.state.get((*self.location[:-1], "kind"))), "")
        try:
            vacant = [Vacancy.model_validate(each) for each in self.state.get((SETTING,))]
        except (ValidationError, TypeError):
            # The node reports its own faulty settings.
            return {}
        return numbered(port, self.state.linked.get(port, ()), vacant)

    def _label(self, value: Any) -> str:
        if value is None:
            return "The next one"
        title = self._titles.get(value, "Not linked")
        is_unique = list(self._titles.values()).count(title) == 1
        return title if is_unique else f"{title} ({value})"
