"""Any other database, through its SQLAlchemy dialect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from flowmill import NodeError, Table, pl
from flowmill.values.types import type_name
from flowmill_nodes.connections._databases.base import Batch, Database
from flowmill_nodes.connections._databases.parameters import bind
from flowmill_nodes.connections._databases.values import batches
from flowmill_nodes.connections._waiting import unless_stopped

_KEY_LENGTH = 255
# Rolling back is not enough, since some statements commit by themselves.
_READ_ONLY = {
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "postgresql": "SET TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}


class Driver(Database):
    errors = (sa.exc.SQLAlchemyError,)
    _table: sa.Table | None = None
    _keys: Sequence[str] = ()

    def open(self) -> None:
        url = sa.make_url(self.connection.url).set(password=self.login.secret or None)
        try:
            engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
        except (ImportError, sa.exc.NoSuchModuleError) as error:
            package = getattr(error, "name", "") or f"sqlalchemy-{url.get_backend_name()}"
            raise NodeError(
                f'The driver for "{url.drivername}" is not installed.',
                f"Install the package that SQLAlchemy's list of dialects names for it, which is "
                f"likely: pip install {package}",
            ) from None
        self.link = unless_stopped(self.context, engine.connect, sa.Connection.close)
        self.on_end(self.link.close)
        self._driver = self.link.connection.dbapi_connection
        if engine.dialect.name == "sqlite":
            # Its driver begins no transaction before CREATE or DROP.
            self.execute("BEGIN")

    def interrupt(self) -> None:
        (getattr(self._driver, "cancel", None) or self._driver.interrupt)()

    def detail(self, error: Exception) -> str:
        return str(getattr(error, "orig", None) or error)

    def execute(self, statement: str, values: Sequence[Any] | None = None) -> Any:
        return self.link.execute(sa.text(_colons_kept(statement)))

    def quote(self, name: str) -> str:
        preparer = self.link.dialect.identifier_preparer
        quoted = str(preparer.quote(name))
        # `sa.text` doubles the percent signs again.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def has_schema(self, name: str) -> bool:
        return name in sa.inspect(self.link).get_schema_names()

    def tables(self) -> list[str]:
        inspector = sa.inspect(self.link)
        return [*inspector.get_table_names(), *inspector.get_view_names()]

    def columns(self, table: str) -> dict[str, str] | None:
        schema, name = self.split(table)
        if not sa.inspect(self.link).has_table(name, schema or None):
            return None
        self._table = sa.Table(name, sa.MetaData(), schema=schema or None, autoload_with=self.link)
        return {
            c.name: ""
            if isinstance(c.type, sa.types.NullType)
            else c.type.compile(self.link.dialect)
            for c in self._table.columns
        }

    def has_rows(self, table: str) -> bool:
        if not self.columns(table) or self._table is None:
            return False
        return self.link.execute(self._table.select().limit(1)).first() is not None

    def read(self, query: str, variables: Mapping[str, Any]) -> Iterator[Batch]:
        dialect = self.link.dialect.name.replace("mariadb", "mysql")
        if dialect in _READ_ONLY:
            self.execute(_READ_ONLY[dialect])
        quoting = dialect if dialect in ("mysql", "postgresql") else "standard"
        statement, values = bind(query, quoting, variables, lambda n: f"(:v{n})", _colons_kept)
        bound = {f"v{place}": value for place, value in enumerate(values, 1)}
        streaming = {"stream_results": True}
        result = self.link.execute(sa.text(statement), bound, execution_options=streaming)
        yield from batches(result.fetchmany, list(result.keys()))

    def create(self, table: str, rows: Table, keys: Sequence[str], replacing: bool) -> str:
        if replacing:
            if self.link.dialect.name not in ("postgresql", "mssql", "sqlite"):
                raise NodeError(
                    "This database may not be able to undo dropping a table.",
                    "Replace rows in a table with the same columns, or write to a new table.",
                    setting="mode",
                )
            self.execute(f"DROP TABLE {self.quote_table(table)}")
        schema, name = self.split(table)
        columns = [
            sa.Column(n, _sql_type(dtype, n in keys), primary_key=n in keys, autoincrement=False)
            for n, dtype in rows.schema.items()
        ]
        self._table = sa.Table(name, sa.MetaData(), *columns, schema=schema or None)
        self._table.create(self.link)
        return self.quote_table(table)

    def stage(self, table: str, columns: Sequence[str], keys: Sequence[str]) -> str:
        """Temporary tables differ everywhere, so `insert` updates row by row instead."""
        self._keys = keys
        return table

    def merge(self, table: str, staged: str, columns: Sequence[str], keys: Sequence[str]) -> None:
        pass

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        assert self._table is not None
        new = []
        for row in rows.iter_rows(named=True):
            self.context.check_stop()
            same = [self._table.c[key] == row[key] for key in self._keys]
            if (
                not same
                or not self.link.execute(self._table.update().where(*same).values(row)).rowcount
            ):
                new.append(row)
        if new:
            self.link.execute(self._table.insert(), new)


def _colons_kept(sql: str) -> str:
    return sql.replace(":", r"\:")


def _sql_type(dtype: pl.DataType, is_key: bool) -> Any:
    return {
        "text": sa.Unicode(_KEY_LENGTH) if is_key else sa.UnicodeText(),
        "integer": sa.BigInteger(),
        "number": sa.Double(),
        "decimal": sa.Numeric(38, getattr(dtype, "scale", 0)),
        "boolean": sa.Boolean(),
        "date": sa.Date(),
        "datetime": sa.DateTime(timezone=bool(getattr(dtype, "time_zone", None))),
        "time": sa.Time(),
        "duration": sa.Interval(),
    }[type_name(dtype)]
