from __future__ import annotations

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
        database.open_sealed()
        linked = inputs_by_number(context, "tables", tables, settings.vacant_inputs)
        for number, table in linked.items():
            if table is None:
                context.info(f"There is no input{number}, since its branch was not taken.")
                continue
            rows = pl.DataFrame(schema=dict(table.schema)) if limit == 0 else table.collect()
            shared = rows.to_arrow()
            for name in (f"input{number}", *settings.names[number - 1 : number]):
                database.link.register(name, shared)
        with interrupting(context, database.interrupt, wait):
            try:
                return spooled(context, database.read(settings.query, context.variables, limit))
            except database.errors as error:
                detail = " ".join(database.detail(error).split()).rstrip(".")
                remedy = "Correct it. It can read only input1, input2 and so on."
                raise NodeError(f"The query failed: {detail}.", remedy, setting="query") from None
