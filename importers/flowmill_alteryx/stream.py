"""What flows along a connection, as far as the importer knows it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from propcache import cached_property

from flowmill import pl
from flowmill_alteryx.errors import Unsupported
from flowmill_alteryx.fields import Field
from flowmill_alteryx.preview import Sample


@dataclass(frozen=True)
class Stream:
    node: str
    port: str
    # Empty after a placeholder for which Alteryx recorded none.
    fields: list[Field]
    sample: Sample
    # The columns by which the rows are known to ascend.
    sorted_by: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def rows(self) -> pl.DataFrame | None:
        return self.sample.frame if self.sample.has_rows else None

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {f.name.casefold(): f for f in reversed(self.fields)}

    def find(self, name: str) -> Field | None:
        """Alteryx ignores the case of a field's name."""
        return self._by_name.get(name.casefold())

    def field(self, name: str) -> Field:
        if field := self.find(name):
            return field
        raise Unsupported(f'Its input has no field "{name}".')

    def spelled(self, names: Iterable[str]) -> list[str]:
        return [self.field(name).name for name in names]

    def ticked(self, ticks: Mapping[str, bool]) -> list[Field]:
        """The ticked fields in the table's order. *Unknown stands for all that are not listed."""
        folded = {name.casefold(): ticked for name, ticked in ticks.items()}
        others = ticks.get("*Unknown", False)
        return [field for field in self.fields if folded.get(field.name.casefold(), others)]

    def dtype(self, name: str) -> pl.DataType:
        return self.sample.frame.schema[name]

    def values(self, name: str) -> pl.Series | None:
        return None if self.rows is None else self.rows.get_column(name)
