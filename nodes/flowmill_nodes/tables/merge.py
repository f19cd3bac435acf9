from flowmill import Hints, Node, Table, TablePort
from flowmill_nodes._common.stacking import MergeSettings, stack_tables


class Merge(Node[MergeSettings]):
    """Stack tables, one below another.

    Tables come in the order of their links. If a table lacks a column, its rows have missing values
    there. A message names two columns that may be one, and is a warning if their names are alike.

    A column whose type differs between the tables is converted. Integers and decimals become
    decimals with the most places, but numbers if any table has numbers. Dates and datetimes become
    datetimes. Any other mixture becomes text. You are warned of that, and of any digit that
    changes.
    """

    title = "Merge"
    icon = "call-merge"
    keywords = ("concatenate", "union", "append", "stack", "vstack", "combine", "append queries")
    inputs = (TablePort("tables", many=True, keeps_places=True),)
    outputs = (TablePort("merged"),)
    hints = Hints(streamable=True)

    @classmethod
    def summary(cls, settings: MergeSettings) -> str:
        return settings.match_columns.replace("_", " ")

    def build(self, settings: MergeSettings, linked: list[Table | None]) -> Table:
        return stack_tables(self.context, settings, linked)
