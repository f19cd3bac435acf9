"""Stored names and engine messages in the words that a form shows."""

import re
from typing import Any

_SPELLINGS = {
    "<=": "≤",
    ">=": "≥",
    "<>": "≠",
    ",": "Comma",
    ";": "Semicolon",
    ".": "Point",
    "|": "Pipe",
    "\t": "Tab",
    " ": "Space",
    "postgresql": "PostgreSQL",
    "mysql": "MySQL or MariaDB",
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "sqlalchemy": "SQLAlchemy URL",
    "oauth": "OAuth",
    "starttls": "STARTTLS",
    "min": "Minimum",
    "max": "Maximum",
    "crlf": "Windows (CR LF)",
    "lf": "Unix (LF)",
    "utf-8-bom": "UTF-8 with byte-order mark",
    "jaro_winkler": "Jaro-Winkler",
    "km": "km",
    "mi": "Miles",
    "m": "m",
    "nmi": "Nautical miles",
    "auto": "Automatic",
    "replace_own": "Replace only its own file",
}
_CAPITALS = re.compile(r"\b(utf|csv|json|html|pdf|png|svg|sql|url|iso|tls|ssl|dmy|mdy|ymd)\b", re.I)
_PLACE = re.compile(r' See (?:"[^"]*" in |entry \d+ of )*the node "[^\n]*?"(?: \([^)]*\))?\.')


def readable(value: Any) -> str:
    """Turn a stored value into a label, such as "keep_first" into "Keep first"."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ", ".join(map(readable, value))
    text = str(value)
    words = _CAPITALS.sub(lambda word: word[0].upper(), text.replace("_", " "))
    return _SPELLINGS.get(text, words[:1].upper() + words[1:])


def detected_text(value: Any) -> str:
    """Turn a detected value into a label, leaving the user's own text as it is."""
    return _SPELLINGS.get(value, value) if isinstance(value, str) else readable(value)


def without_place(text: str) -> str:
    """Remove the node and the setting from a message that is shown beside its field."""
    return _PLACE.sub("", text, count=1)
