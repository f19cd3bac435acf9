from typing import Annotated, Literal

from pydantic import Field

from flowmill import (
    FilledText,
    Hints,
    InputColumn,
    Node,
    NodeError,
    NodeSettings,
    ShownWhen,
    Table,
    TablePort,
    counted,
    pl,
)
from flowmill.sdk.tables import unused_name
from flowmill.sdk.values import title_case
from flowmill_nodes._common.new_columns import refuse_repeats
from flowmill_nodes._common.text import pattern_groups, replacement_with_groups, text_of

_BY_RULE = ShownWhen("method", ("rule",))
_FROM_ROWS = ShownWhen("method", ("rows",))


class NewName(NodeSettings):
    column: InputColumn = Field(description="The column to rename.")
    name: FilledText = Field(title="New name", description="Its new name.")


class RenameSettings(NodeSettings):
    method: Literal["list", "rule", "rows"] = Field(
        "list", title="Rename by", description="List new names, apply a rule, or read them in rows."
    )
    columns: Annotated[list[NewName], ShownWhen("method", ("list",))] = Field(
        [], description="The columns and their new names."
    )
    find: Annotated[str, _BY_RULE] = Field("", description="Text to replace in each name.")
    replace: Annotated[str, _BY_RULE] = Field(
        "", title="Replace with", description="What takes its place."
    )
    is_pattern: Annotated[bool, _BY_RULE] = Field(
        False, title="Regular expression", description="Find a pattern; $1 is its first group."
    )
    case: Annotated[Literal["unchanged", "lower", "upper", "title", "snake"], _BY_RULE] = Field(
        "unchanged", title="Letter case", description='Snake gives "order_date" for "Order Date".'
    )
    prefix: Annotated[str, _BY_RULE] = Field("", description="Text to put before each name.")
    suffix: Annotated[str, _BY_RULE] = Field("", description="Text to put after each name.")
    first_row: Annotated[int, _FROM_ROWS] = Field(
        1, ge=1, lt=2**31, description="The row that holds the names, or the first of several."
    )
    row_count: Annotated[int, _FROM_ROWS] = Field(
        1, ge=1, le=100, title="Number of rows", description="How many rows make up the names."
    )
    joiner: Annotated[str, _FROM_ROWS] = Field(
        " ", title="Join with", description="What stands between the rows' parts of a name."
    )
    leave: Annotated[list[InputColumn], ShownWhen("method", ("rule", "rows"))] = Field(
        [], title="Except", description="Columns that keep their names."
    )


class Rename(Node[RenameSettings]):
    """Rename columns by a list, by a rule, or from the values in rows.

    A rule first replaces text, then trims spaces, changes the case and adds the prefix and suffix.

    If the names come from rows, those rows and any above them are removed. With several rows, an
    empty cell in an upper row takes the value to its left, as under a merged heading. A column
    whose cells are empty keeps its name. A repeated name gets _2, _3 and so on.
    """

    title = "Rename"
    icon = "rename-box"
    keywords = (
        *("column renamer", "dynamic rename", "promote headers", "row to column names"),
        *("rename columns", "use first row as headers", "promoted headers"),
    )
    inputs = (TablePort("table"),)
    outputs = (TablePort("table"),)
    hints = Hints(streamable=True, row_wise=lambda settings: settings.method != "rows")

    @classmethod
    def summary(cls, settings: RenameSettings) -> str:
        if settings.method == "list":
            return ", ".join(f"{entry.column} → {entry.name}" for entry in settings.columns)
        return "by rule" if settings.method == "rule" else f"from row {settings.first_row}"

    def build(self, settings: RenameSettings, table: Table) -> Table:
        if settings.method == "list":
            refuse_repeats([entry.column for entry in settings.columns], "columns")
            return table.rename({entry.column: entry.name for entry in settings.columns})
        old = [name for name in table.columns if name not in settings.leave]
        if settings.method == "rule":
            return table.rename(dict(zip(old, _by_rule(settings, old), strict=True)))
        last_row = settings.first_row + settings.row_count - 1
        top = table.query(
            lambda rows: rows.slice(settings.first_row - 1, settings.row_count)
        ).with_columns({name: text_of(table, name).str.strip_chars() for name in old})
        cells = top.select(old).collect().rows()
        if old and len(cells) < settings.row_count:
            raise NodeError(
                f"The names should end in row {last_row:,}, but the table has fewer rows.",
                "Choose an earlier row.",
                setting="first_row",
            )
        if settings.first_row > 1:
            self.context.info(f"Removed {counted(settings.first_row - 1, 'row')} above the names.")
        taken, new_names = set(settings.leave), {}
        for name, parts in zip(old, _headings(cells), strict=True):
            new_names[name] = unused_name(settings.joiner.join(parts) or name, taken)
            taken.add(new_names[name])
        return table.pick_rows(lambda rows: rows.slice(last_row)).rename(new_names)


def _by_rule(settings: RenameSettings, old: list[str]) -> list[str]:
    name = pl.lit(pl.Series(old, dtype=pl.String))
    if settings.find and settings.is_pattern:
        groups = pattern_groups(settings.find, "find")
        replacement = replacement_with_groups(settings.replace, groups, "replace")
        name = name.str.replace_all(settings.find, replacement)
    elif settings.find:
        name = name.str.replace_all(settings.find, settings.replace, literal=True)
    name = name.str.strip_chars()
    words = name.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.extract_all(r"[\w--_]+")
    name = {
        "unchanged": name,
        "lower": name.str.to_lowercase(),
        "upper": name.str.to_uppercase(),
        "title": title_case(name),
        "snake": words.list.join("_").str.to_lowercase(),
    }[settings.case]
    # A rule that leaves nothing of a name leaves the name alone.
    new = zip(old, pl.select(name).to_series(), strict=True)
    return [settings.prefix + (after or before) + settings.suffix for before, after in new]


def _headings(rows: list[tuple[str | None, ...]]) -> list[list[str]]:
    """List each column's cells from the top down, spreading merged headings to the right."""
    headings: list[list[str]] = []
    left: list[str | None] = [None] * len(rows)
    for cells in zip(*rows, strict=True):
        # A heading reaches only as far as the one above it does.
        opens = next((n for n, cell in enumerate(cells) if cell), None)
        if opens is not None:
            left = [*left[:opens], *cells[opens:]]
        headings.append([] if opens is None else [cell for cell in left if cell])
    return headings
