from __future__ import annotations

import string
from typing import Annotated

from pydantic import Field

from flowmill import (
    Advanced,
    ColumnsUnknown,
    Editor,
    FilledText,
    Node,
    NodeError,
    NodeSettings,
    Table,
    TablePort,
    pl,
)
from flowmill.connections import Connection, Login
from flowmill.numbering import VacantInputs, inputs_by_number
from flowmill_nodes.connections._databases.spool import spooled
from flowmill_nodes.connections._waiting import TookTooLong, interrupting

_SECONDS_FOR_A_PREVIEW = 3
_AS_SQL_COMPARES = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
Inputs = list[Table | None]


class SqlQuerySettings(NodeSettings):
    query: Annotated[FilledText, Editor("sql")] = Field(
        "SELECT *\nFROM input1",
        description="One SELECT over input1, input2 and so on. Write a variable as :name.",
    )
    names: Annotated[list[FilledText], Advanced()] = Field(
        [], title="Table names", description="Further names for the inputs, in their order."
    )
    vacant_inputs: VacantInputs = Field(default_factory=list)


class SqlQuery(Node[SqlQuerySettings]):
    """Run SQL over the linked tables.

    They are named input1, input2 and so on, in the order of their links. The language is DuckDB's,
    close to PostgreSQL's, and so are the rules: a comparison with a missing value is neither true
    nor false, and only ORDER BY fixes the order of groups and joined rows. Put a name with spaces
    in double quotes. The query cannot reach files or the network. Its inputs must fit in memory.
    """

    type = "sql_query"
    title = "SQL Query"
    section = "Connections"
    icon = "database-search-outline"
    keywords = ("DB Query", "select", "DuckDB", "SQL executor", "Dynamic Input")
    inputs = (TablePort("tables", optional=True, many=True, keeps_places=True),)
    outputs = (TablePort("result"),)

    @classmethod
    def summary(cls, settings: SqlQuerySettings) -> str:
        return " ".join(settings.query.split())[:60]

    def build(self, settings: SqlQuerySettings, tables: Inputs) -> Table:
        limit = 0 if self.context.columns_only else self.context.sample_rows
        try:
            return self._query(settings, tables, limit, _SECONDS_FOR_A_PREVIEW)
        except TookTooLong:
            raise ColumnsUnknown from None

    def run(self, settings: SqlQuerySettings, tables: Inputs) -> Table:
        return self._query(settings, tables, None, None)

    def _query(
        self, settings: SqlQuerySettings, tables: Inputs, limit: int | None, wait: float | None
    ) -> Table:
        from flowmill_nodes.connections._databases.duckdb_driver import Driver

        context = self.context
        in_memory = Connection(name=self.title, kind="duckdb", path=":memory:")
        database = Driver(context, Login(in_memory), writing=False)
        database.open_sealed(zone=self._zone(tables))
        linked = inputs_by_number(context, "tables", tables, settings.vacant_inputs)
        taken: dict[str, int] = {}
        for number, table in linked.items():
            if table is None:
                context.info(f"There is no input{number}, since its branch was not taken.")
                continue
            _check_names(table, number)
            rows = pl.DataFrame(schema=dict(table.schema)) if limit == 0 else table.collect()
            shared = rows.to_arrow()
            for name in (f"input{number}", *settings.names[number - 1 : number]):
                if taken.setdefault(name.translate(_AS_SQL_COMPARES), number) != number:
                    problem = f'"{name}" is the name of more than one input.'
                    raise NodeError(problem, "Give each a name of its own.", setting="names")
                database.link.register(name, shared)
        with interrupting(context, database.interrupt, wait):
            try:
                return spooled(context, database.read(settings.query, context.variables, limit))
            except database.errors as error:
                detail = " ".join(database.detail(error).split()).rstrip(".")
                remedy = "Correct it. It can read only input1, input2 and so on."
                raise NodeError(f"The query failed: {detail}.", remedy, setting="query") from None

    def _zone(self, tables: Inputs) -> str:
        """DuckDB reads days and hours off one clock, whatever a column's own zone is."""
        dtypes = (dtype for table in tables if table for dtype in table.schema.values())
        zones = {zone for dtype in dtypes if (zone := getattr(dtype, "time_zone", None))}
        if len(zones) > 1:
            self.context.info("The inputs have several time zones, so the query sees UTC.")
        return zones.pop() if len(zones) == 1 else "UTC"


def _check_names(table: Table, number: int) -> None:
    seen: dict[str, str] = {}
    for name in table.columns:
        if (twin := seen.setdefault(name.translate(_AS_SQL_COMPARES), name)) != name:
            problem = f'SQL cannot tell the columns "{twin}" and "{name}" of input{number} apart.'
            raise NodeError(problem, "Rename one of them first.")
