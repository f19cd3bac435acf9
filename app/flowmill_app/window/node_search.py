"""Finds node types by what the user types, for the palette and the node picker."""

import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from flowmill.formula import FUNCTIONS
from flowmill.sdk.registry import NodeType
from flowmill_app.window import theme

_SIMILAR = 0.8


def first_sentence(node_type: NodeType) -> str:
    paragraph = " ".join(node_type.help().partition("\n\n")[0].split())
    sentence, stop, _ = paragraph.partition(". ")
    return sentence + stop.strip()


def in_palette_order(node_types: Iterable[NodeType]) -> list[NodeType]:
    places = {section: place for place, section in enumerate(theme.SECTIONS)}
    return sorted(
        node_types, key=lambda t: (places.get(t.section, len(places)), t.section, t.title)
    )


def search(
    node_types: Iterable[NodeType],
    text: str,
    prefers: Callable[[NodeType], bool] = bool,
    *,
    or_similar: bool = True,
) -> list[NodeType]:
    """Return the types that match every typed word, the best first.

    Of those that match by name, the preferred ones lead, such as those that can be linked. If none
    matches, those with a similar name are returned.
    """
    query, node_types = " ".join(text.casefold().split()), in_palette_order(node_types)
    matches = {t: match for t in node_types if (match := _match(t, query))}
    if or_similar and not matches:
        likeness = {t: max(_likeness(name, query) for name in _names(t)) for t in node_types}
        similar = (t for t in node_types if likeness[t] >= _SIMILAR)
        return sorted(similar, key=lambda t: (not prefers(t), -likeness[t]))
    return sorted(matches, key=lambda t: (matches[t].is_loose, not prefers(t), matches[t]))


class _Match(NamedTuple):
    """How well a type matches. Smaller is better."""

    # The words occur somewhere, but are not the title or another product's name for it.
    is_loose: bool
    grade: int
    # A node lists its closest names first, which decides between two that share a name.
    keyword_place: int = 0


def _names(node_type: NodeType) -> list[str]:
    return [name.casefold() for name in (node_type.title, *node_type.keywords)]


def _match(node_type: NodeType, query: str) -> _Match | None:
    title, *keywords = _names(node_type)
    names = " ".join([title, *keywords, node_type.section.casefold()])

    def has_all(text: str) -> bool:
        # At the start of a word, or "round" would find "background".
        return all(re.search(rf"(?<!\w){re.escape(word)}", text) for word in query.split())

    if f"{title} ".startswith(f"{query} ") or not query:
        return _Match(False, 0 if title == query else 1)
    if query in keywords:
        return _Match(False, 2, keywords.index(query))
    if title.startswith(query):
        return _Match(False, 3)
    if all(word in title for word in query.split()):
        return _Match(False, 4)
    if begun := [place for place, keyword in enumerate(keywords) if keyword.startswith(query)]:
        return _Match(False, 5, begun[0])
    if node_type.type == "formula" and query.upper() in FUNCTIONS:
        return _Match(False, 6)
    if has_all(f"{names} {first_sentence(node_type).casefold()}"):
        return _Match(True, 0 if has_all(names) else 1)
    return None


def _likeness(name: str, query: str) -> float:
    """Rate from 0 to 1 how well a name fits a query that is misspelled or has further words."""
    if f" {name} " in f" {query} ":
        return _SIMILAR + (1 - _SIMILAR) * len(name) / len(query)
    matcher = SequenceMatcher(None, name, query)
    return matcher.ratio() if matcher.quick_ratio() >= _SIMILAR else 0
