"""The help's pages as HTML, made from the nodes' own help and the table of formula functions."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from markdown_it import MarkdownIt

from flowmill.formula import FUNCTIONS, Function
from flowmill.registry import NodeType
from flowmill_app.window.forms.help import help_html
from flowmill_resources import FOLDER


def written_page(name: str) -> str:
    text = (FOLDER / "help" / f"{name}.md").read_text("utf-8")
    page = MarkdownIt().enable("table").render(text)
    return (
        str(page).replace("<table>", '<table cellpadding="4">').replace("<th>", "<th align=left>")
    )


def node_page(node_type: NodeType) -> str:
    return f"<h2>{escape(node_type.title)}</h2>{help_html(node_type)}"


def function_categories() -> dict[str, list[Function]]:
    categories: dict[str, list[Function]] = {}
    for _, function in sorted(FUNCTIONS.items()):
        categories.setdefault(function.category, []).append(function)
    return categories


def functions_page(title: str, functions: Iterable[Function]) -> str:
    entries = (
        f"<p><b><code>{escape(function.signature)}</code></b><br>{escape(function.help)}<br>"
        f'<span class="quiet"><code>{escape(function.example)}</code>'
        f" gives {escape(function.result)}</span></p>"
        for function in functions
    )
    return f"<h2>{escape(title)}</h2>{''.join(entries)}"
