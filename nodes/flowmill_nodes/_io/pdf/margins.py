"""Finds the text that adjoins a PDF table, so that none of it is lost unseen."""

from __future__ import annotations

import re
from itertools import chain

from flowmill_nodes._io.pdf.columns import are_aligned, is_year
from flowmill_nodes._io.pdf.header import CAPTION, NOTE
from flowmill_nodes._io.pdf.page import PageContent, PagePart
from flowmill_nodes._io.pdf.text import is_figure, level, overlap
from flowmill_nodes._io.pdf.unruled import text_lines
from flowmill_nodes._io.reading.hints import TOTAL_LABEL

_CONTINUED = re.compile(r"(?i)\W*continued\b.*")
# In points, about half a page.
_REACH = 400


def adjoining(part: PagePart, page: PageContent, way: int) -> list[tuple[str, bool]]:
    """Give the lines that follow a part at its spacing, upwards (-1) or downwards (1).

    Each comes with whether it looks like more of the table.
    """
    area, texts, is_sum = part.area, list[tuple[str, bool]](), False
    start = edge = area.bottom if way > 0 else area.top
    near = [b for b in page.letters if 0 < way * (b.middle - start) < _REACH]
    rules = [r.top for r in page.rules if overlap(r, area) > area.width / 2]
    for whole in text_lines(near)[::way]:
        if not (line := [phrase for phrase in whole if overlap(phrase, area) > 0]):
            continue
        text, height, y = " ".join(phrase.text for phrase in line), line[0].height, level(line)
        narrow = [p for p in line if sum(overlap(p, column) > 0 for column in part.columns) == 1]
        aligned = [p for p in line if any(are_aligned(p, cell) for cell in chain(*part.lines))]
        cells = narrow if part.is_ruled and way > 0 and not texts else aligned
        is_row = len(cells) > 1 and any(is_figure(p.text) and not is_year(p.text) for p in cells)
        spacing = 3 * height if is_row else min(1.3 * area.height / len(part.rows), 3 * height)
        # Of the lines above, only the nearest may be a title. More of a table has columns.
        is_past_title = way < 0 and bool(texts) and not is_row and len(line) < 3
        if way * (y - edge) + height / 2 > spacing or is_past_title or CAPTION.match(text):
            break
        is_ruled_off = any(start - height / 2 < top < y for top in rules)
        is_more = way > 0 and not (texts or is_ruled_off) and line == aligned == narrow
        # An invoice ends in a subtotal, taxes and a total, each a label with one amount.
        label = line[0].text.rstrip(":")
        is_sum = way > 0 and len(line) == 2 and (is_sum or bool(TOTAL_LABEL.fullmatch(label)))
        is_note = is_sum or NOTE.match(text) or _CONTINUED.fullmatch(text)
        texts.append((text, not is_note and (is_row or is_more)))
        edge = y + way * height / 2
    return texts[::way]
