"""Settings and messages that the nodes which match two tables' rows have in common."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import Field

from flowmill import Advanced, Editor, FilledText, NodeError, NodeSettings, counted, pl
from flowmill.sdk.joins import (
    PART_COMPARISONS,
    Comparison,
    Keep,
    Key,
    MatchCounts,
    Matcher,
    Sides,
    TextRules,
    key_for,
    match_on,
    with_missing,
)
from flowmill.sdk.values import as_typed

LeftColumn = Annotated[FilledText, Editor("column", port="left")]
RightColumn = Annotated[FilledText, Editor("column", port="right")]
Suffix = Annotated[
    FilledText,
    Advanced(),
    Field(description="Added to the name of a right column that the left table has too."),
]
Unit = Literal["days", "hours", "minutes", "seconds"]
_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


class ColumnPair(NodeSettings):
    left: LeftColumn = Field(description="A column of the left table.")
    right: RightColumn = Field(description="The right table's column to compare it with.")


class Condition(NodeSettings):
    left: LeftColumn = Field(description="A column of the left table.")
    comparison: Comparison = Field(
        "=",
        description="How the left value relates to the right one. Nearest below takes the largest "
        "right value that is not above the left one, and nearest above the reverse.",
    )
    right: RightColumn = Field(description="The right table's column to compare it with.")


class MatchSettings(NodeSettings):
    on: list[Condition] = Field(
        min_length=1, title="Match on", description="Rows match if they meet all the conditions."
    )
    ignore_case: bool = Field(False, description="Let “AB” match “ab”.")
    ignore_spaces: bool = Field(False, description="Let “ a b” match “ab”.")
    ignore_accents: Annotated[bool, Advanced()] = Field(False, description="Let “é” match “e”.")
    within: Annotated[float | None, Advanced()] = Field(
        None,
        ge=0,
        title="Nearest within",
        description="The greatest distance to a nearest match. If empty, there is no limit.",
    )
    within_unit: Annotated[Unit, Advanced()] = Field(
        "days",
        title="Distance in",
        description="The unit of that distance, between dates, times or durations.",
    )
    match_missing: Annotated[bool, Advanced()] = Field(
        False, description="Under “=”, let a missing value match one, and an empty text another."
    )
    suffix: Suffix = "_right"


def conditions_text(conditions: Sequence[Condition]) -> str:
    return ", ".join(
        each.left
        if (each.comparison, each.left) == ("=", each.right)
        else f"{each.left} {each.comparison.replace('_', ' ')} {each.right}"
        for each in conditions
    )


def matcher_for(settings: MatchSettings, sides: Sides, keep: Keep) -> Matcher:
    """Choose the search that suits the conditions: equal keys, parts of text or ranges."""
    rules = TextRules(settings.ignore_case, settings.ignore_spaces, settings.ignore_accents)
    keys = [
        key_for(sides, on.left, on.right, on.comparison, rules, ("on", number))
        for number, on in enumerate(settings.on)
    ]
    if settings.match_missing:
        pairs = zip(keys, settings.on, strict=True)
        keys = [part for key, on in pairs for part in with_missing(key, sides, on.left, on.right)]
    unequal = [key for key in keys if key.comparison != "="]
    if settings.within is not None and not any(k.comparison.startswith("nearest") for k in keys):
        raise NodeError(
            "A farthest distance would have no effect, because no condition is a nearest match.",
            'Choose "nearest" as the comparison, or empty this setting.',
            setting="within",
        )
    within = None
    if any(key.comparison in PART_COMPARISONS for key in unequal):
        _refuse_others(unequal, "A search for a part of a text")
    elif any(key.comparison.startswith("nearest") for key in unequal):
        _refuse_others(unequal, "A nearest match")
        within = _distance(settings, unequal[0])
    return match_on(sides, keys, keep, within)


def _refuse_others(unequal: Sequence[Key], subject: str) -> None:
    if len(unequal) > 1:
        raise NodeError(
            f"{subject} can be combined with “=” conditions only.",
            "Remove the other conditions, and filter the result instead.",
            setting="on",
        )


def _distance(settings: MatchSettings, key: Key) -> Fraction | None:
    """Convert the farthest distance to the unit that the key's type counts in."""
    is_measured = key.comparison == "nearest" or settings.within is not None
    if is_measured and key.dtype in (pl.String, pl.Boolean):
        raise NodeError(
            "Only numbers, dates and times have a distance.",
            "Choose other columns, or use Fuzzy Match for similar texts.",
            setting="on",
        )
    if settings.within is None or math.isinf(settings.within):
        return None
    if key.dtype.is_numeric():
        return as_typed(settings.within)
    seconds = as_typed(settings.within) * _SECONDS[settings.within_unit]
    if key.dtype == pl.Date:
        return seconds / _SECONDS["days"]
    return seconds * (10**6 if getattr(key.dtype, "time_unit", "ns") == "us" else 10**9)


def counts_text(counts: MatchCounts) -> str:
    unmatched = counted(counts.left_rows - counts.left_matched, "left row")
    if counts.right_unmatched is not None:
        unmatched += f" and {counted(counts.right_unmatched, 'right row')}"
    return (
        f"{counts.left_matched:,} of {counted(counts.left_rows, 'left row')} matched. "
        f"Unmatched: {unmatched}."
    )
