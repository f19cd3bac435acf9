"""Parses XML safely, and words its faults."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from lxml import etree

from flowmill import NodeError
from flowmill_nodes._io.reading.text import wrong_encoding

Element = etree._Element
# No other file and no server is ever read. libxml2 itself limits depth, texts and entities.
PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}
_Parser = TypeVar("_Parser", bound=etree.XMLParser)


class _NoOtherFiles(etree.Resolver):
    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        return self.resolve_string("", context, base_url=None)


def data_parser(kind: Callable[..., _Parser], **options: Any) -> _Parser:
    """Make a parser that gives attributes their declared defaults, and lets ids repeat."""
    parser = kind(attribute_defaults=True, collect_ids=False, **PARSER_OPTIONS, **options)
    # Either of those options makes libxml2 ask for the document's external DTD.
    parser.resolvers.add(_NoOtherFiles())
    return parser


@functools.lru_cache(4096)
def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def cause_of(error: etree.XMLSyntaxError) -> str:
    return re.sub(
        r",? (use|try|see) (XML_PARSE_HUGE|xmlCtxt).*|\s*, line \d+, column \d+$",
        "",
        error.msg,
        flags=re.DOTALL,
    )


@contextmanager
def reading_xml(path: Path, encoding: str = "") -> Iterator[None]:
    """Explain what goes wrong while a file is parsed."""
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause, (line, column) = cause_of(error), error.position
        if re.search("(?i)invalid bytes|not proper UTF-8", cause):
            raise wrong_encoding(path, encoding) from error
        remedy = "Correct it there, or have it exported again."
        if re.match("Entity .* not defined", cause):
            remedy = "Write the character itself. Entities from other files are never read."
        problem = f"is not valid XML in line {line:,}, column {column:,}: {cause}"
        if re.search("(?i)limit|amplification|excessive|too (long|big)", cause):
            problem = f"is past a limit for XML in line {line:,}: {cause}"
            remedy = "A text may have 10 MB, and entities may not multiply a file's size."
        raise NodeError(f'"{path.name}" {problem}.', remedy, setting="path") from error
