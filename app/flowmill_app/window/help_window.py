"""Help for every node and formula function, in a window that can stay open beside the work."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from flowmill import registry
from flowmill.registry import NodeType
from flowmill_app.window import help_pages, theme
from flowmill_app.window.dialogs import Dialog
from flowmill_app.window.node_search import search
from flowmill_app.window.widgets import SearchField

_WRITTEN_PAGES = {"Getting started": "start", "Formulas": "formulas"}


class HelpWindow(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Flowmill help", "")
        self._pages: list[tuple[object, Callable[[], str]]] = []
        self.topics = QListWidget()
        self.topics.setAccessibleName("Topics")
        self.topics.setIconSize(QSize(18, 18))
        self.search = SearchField("Search nodes and functions", self.topics)
        self.page = QTextBrowser(openLinks=False)
        self.page.setAccessibleName("Help")
        self.page.document().setDocumentMargin(16)
        self.body.addLayout(columns := QHBoxLayout())
        columns.addLayout(side := QVBoxLayout(), 1)
        columns.addWidget(self.page, 3)
        side.addWidget(self.search)
        side.addWidget(self.topics)
        self.buttons.hide()
        self.resize(940, 620)
        self.search.textChanged.connect(self._list_topics)
        self.topics.currentRowChanged.connect(self._turn_to)
        self._list_topics("")

    def show_topic(self, topic: NodeType | str) -> None:
        """A node type, or the title of a written page."""
        self.search.clear()
        place = next((n for n, (known, _) in enumerate(self._pages) if known == topic), -1)
        self.topics.setCurrentRow(place)
        if not isinstance(topic, str):
            self._set_page(help_pages.node_page(topic))
        self.show()
        self.raise_()
        self.activateWindow()

    def _list_topics(self, text: str) -> None:
        self.topics.clear()
        self._pages = []
        wanted = text.strip().casefold()
        for title, name in _WRITTEN_PAGES.items():
            if wanted in title.casefold():
                icon = theme.icon("book-open-outline")
                self._add(icon, title, title, partial(help_pages.written_page, name))
        for category, functions in help_pages.function_categories().items():
            if found := [f for f in functions if wanted in f"{f.name} {f.help}".casefold()]:
                found.sort(key=lambda f: not f.name.casefold().startswith(wanted))
                page = partial(help_pages.functions_page, f"Functions: {category}", found)
                self._add(theme.icon("function-variant"), category, category, page)
        for node in search(registry.all_types(), text):
            icon = theme.section_icon(node.icon, node.section)
            self._add(icon, node.title, node, partial(help_pages.node_page, node))
        self._set_page("<p>Nothing matches.</p>")
        self.topics.setCurrentRow(0)

    def _add(self, icon: QIcon, title: str, topic: object, page: Callable[[], str]) -> None:
        self._pages.append((topic, page))
        QListWidgetItem(icon, title, self.topics)

    def _turn_to(self, place: int) -> None:
        if 0 <= place < len(self._pages):
            self._set_page(self._pages[place][1]())

    def _set_page(self, page: str) -> None:
        quiet = theme.colours().muted.name()
        self.page.document().setDefaultStyleSheet(f".quiet, th {{ color: {quiet} }}")
        self.page.setHtml(page)
