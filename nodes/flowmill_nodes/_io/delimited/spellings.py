"""Tells from the start of a file how it spells numbers and dates, to keep unlike files apart."""

import re

_SAMPLE_BYTES = 16_384
_DATE = re.compile(rb"(?<![\w./-])([0-3]?[0-9])[-/.]([0-3]?[0-9])[-/.](?:19|20)[0-9]{2}\b")
_WHOLE = "[0-9]+(?:['’ \\u00a0\\u202f][0-9]{3})*"
_FRACTION = r"(?:[0-9]{1,2}|[0-9]{4,})"


def likely_order(body: bytes) -> str:
    """Give "day" or "month", whichever the file's dates show to come first, or empty text."""
    dates = _DATE.findall(body, 0, _SAMPLE_BYTES)
    day_first, month_first = (any(int(date[part]) > 12 for date in dates) for part in (0, 1))
    return "" if day_first == month_first else "day" if day_first else "month"


def likely_mark(body: bytes, separator: str) -> str:
    """Give the mark that the file would get alone, or empty text if no number depends on it."""
    text = body[:_SAMPLE_BYTES].decode(errors="replace")
    if len(body) > _SAMPLE_BYTES:
        text = text.rpartition("\n")[0]

    def holds(number: str, with_comma: bool = False) -> bool:
        # Between commas, a number with a comma must be quoted.
        edge = '"' if separator == "," and with_comma else rf'"\r\n{re.escape(separator)}'
        cell = rf"[{edge}] ?[-+(]?[$€£]?[-(]?{number}[-)]? ?[$€£%]?\)?[{edge}]"
        return bool(re.search(cell, f"\n{text}\n"))

    has_point = holds(rf"{_WHOLE}\.{_FRACTION}") or holds(r"[0-9]+(?:,[0-9]{3})+\.[0-9]+", True)
    has_comma = holds(rf"(?:[0-9.]+|{_WHOLE}),{_FRACTION}", True)
    if has_point or has_comma:
        return "" if has_point and has_comma else "." if has_point else ","
    if holds(r"[1-9][0-9]?[0-9]?,[0-9]{3}", True) or holds(r"[1-9][0-9]?[0-9]?\.[0-9]{3}"):
        return "," if separator == ";" else "."
    return ""
