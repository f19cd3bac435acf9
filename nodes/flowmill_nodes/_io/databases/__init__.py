"""Databases behind one interface. A driver is imported when its kind is first used."""

import importlib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from flowmill import Advanced, Context, Editor, NodeError, NodeSettings, counted
from flowmill.sdk.connections import DATABASE_KINDS, KIND_TITLES, Connection, Login, log_in
from flowmill_nodes._io.databases.base import Database

FILE_ENDINGS = (".sqlite", ".sqlite3", ".db", ".duckdb")
Timeout = Annotated[
    float | None,
    Advanced(),
    Field(
        gt=0,
        title="Timeout in seconds",
        description="Give up after this many seconds. If empty, wait until Stop.",
    ),
]


class DatabaseSettings(NodeSettings):
    """The settings that choose a database. Subclasses add `path`, a file to read or write."""

    connection: Annotated[str, Editor("connection", only=DATABASE_KINDS)] = Field(
        "", description="One of your connections. Leave it empty to use a SQLite or DuckDB file."
    )

    @property
    def file(self) -> Path | None:
        return None if self.connection else getattr(self, "path", None)

    @model_validator(mode="after")
    def _names_a_database(self) -> Self:
        if not self.connection and not self.file:
            problem = "No database is chosen."
            raise NodeError(problem, "Choose a connection or a file.", setting="connection")
        return self

    def login(self) -> Login:
        if not (file := self.file):
            return log_in(self.connection, DATABASE_KINDS)
        try:
            with file.open("rb") as start:
                is_duckdb = start.read(12).endswith(b"DUCK")
        except OSError:
            is_duckdb = file.suffix.lower() == ".duckdb"
        kind = "duckdb" if is_duckdb else "sqlite"
        return Login(
            Connection.model_validate({"name": file.name, "kind": kind, "path": str(file)})
        )

    def tables(self) -> list[str]:
        context, login = Context(), self.login()
        with login.guarded(), context.cleanup:
            return _tables(context, login)


def connect(context: Context, login: Login, *, writing: bool = False) -> Database:
    """Connect and begin a transaction, which the node's end rolls back unless it is committed."""
    kind = login.connection.kind
    try:
        driver = importlib.import_module(f"{__name__}.{kind}_driver")
    except ImportError:
        raise NodeError(
            f"The driver for {KIND_TITLES[kind]} is not installed.",
            f'Install it with: pip install "flowmill[{kind}]"',
        ) from None
    database: Database = driver.Driver.for_login(context, login, writing)
    with database.explaining():
        database.open()
    return database


def _tables(context: Context, login: Login) -> list[str]:
    database = connect(context, login)
    with database.working(login.connection.timeout):
        return sorted(database.tables(), key=str.casefold)


def try_out(context: Context, login: Login) -> str:
    return f"Connected. The database has {counted(len(_tables(context, login)), 'table')}."
