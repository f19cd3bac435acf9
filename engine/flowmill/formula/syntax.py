"""The parts of a parsed formula."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

MAX_LENGTH = 20_000
MAX_NESTING = 64

PartKind = Literal["number", "text", "constant", "column", "variable", "call", "prefix", "chain"]


@dataclass(frozen=True, eq=False)
class Part:
    """A chain holds operands of equal rank side by side, so that a long sum is not deep."""

    kind: PartKind
    # The name, the value as typed, or the operator.
    word: str
    start: int
    end: int
    parts: tuple[Part, ...] = ()
    # For a chain, what stands between its parts.
    operators: tuple[str, ...] = ()

    def inside_out(self) -> list[Part]:
        """Every part from left to right, each after its own parts."""
        found, waiting = [], [self]
        while waiting:
            found.append(waiting.pop())
            waiting.extend(found[-1].parts)
        return found[::-1]
