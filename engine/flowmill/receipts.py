"""What a node has sent in executions that did not finish, so that nothing goes out twice.

Receipts are notes under names of their own, each put on disk at once. They last until the node,
or the component that repeats it, has succeeded.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Save = Callable[[dict[str, dict[str, Any]]], None]


class Receipt:
    """For one mail or request."""

    def __init__(self, name: str, earlier: dict[str, Any], save: Save) -> None:
        self._name, self._save = name, save
        # What an earlier execution kept, if it heard back.
        self.answer: Any = earlier.get("answer")
        # True if an earlier execution sent it and never heard back.
        self.is_in_doubt = bool(earlier.get("sent")) and self.answer is None

    def begin(self) -> None:
        """Call before the first byte goes out."""
        self._save({self._name: {"sent": True}})

    def keep(self, answer: Any) -> None:
        """The answer must fit in JSON, and hold no secret."""
        self._save({self._name: {"sent": True, "answer": answer}})

    def void(self) -> None:
        """The next execution may send it."""
        self._save({self._name: {"sent": False}})


@dataclass
class Receipts:
    """Of one execution, through all rounds of a component."""

    load: Callable[[str], dict[str, Any]] = lambda name: {}
    save: Save = lambda notes: None
    _asked: Counter[str] = field(default_factory=Counter)

    def next_for(self, node_id: str, *content: object) -> Receipt:
        """Equal contents get a receipt each, in the order of asking."""
        # No node's id holds a dot.
        name = f"{node_id}.sent.{hashlib.sha256(ascii(content).encode()).hexdigest()[:32]}"
        self._asked[name] += 1
        name += f".{self._asked[name]}"
        return Receipt(name, self.load(name), self.save)
