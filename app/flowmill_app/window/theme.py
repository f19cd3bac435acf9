"""The light and dark themes: named colours, and icons that change with them."""

import dataclasses
import functools
from dataclasses import dataclass
from string import Template
from typing import Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from flowmill_app.window.glyphs import GlyphEngine
from flowmill_resources import FOLDER

Choice = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Colours:
    """The named colours of one theme."""

    window: QColor  # Around panels: toolbars, headers, tabs.
    surface: QColor  # Lists, tables, fields and nodes.
    alternate: QColor  # Every other row.
    canvas: QColor
    grid: QColor
    border: QColor
    hover: QColor
    text: QColor
    muted: QColor
    disabled: QColor
    accent: QColor
    accent_soft: QColor
    on_accent: QColor
    ticked: QColor  # Behind a white tick.
    link: QColor  # Between nodes.
    success: QColor
    ready: QColor
    warning: QColor
    warning_soft: QColor
    error: QColor
    error_soft: QColor
    info: QColor


# Each colour in the light theme, and in the dark one.
_COLOURS = {
    "window": ("#f3f4f7", "#1f2228"),
    "surface": ("#ffffff", "#272b33"),
    "alternate": ("#f8f9fb", "#2b3039"),
    "canvas": ("#fafbfc", "#191b20"),
    "grid": ("#e3e6ec", "#2c3038"),
    "border": ("#d3d7df", "#3c424e"),
    "hover": ("#e6e9ef", "#343a45"),
    "text": ("#1d2330", "#e4e7ed"),
    "muted": ("#626b7c", "#9da5b4"),
    "disabled": ("#a6adba", "#646c7a"),
    "accent": ("#2563d9", "#6ea3ff"),
    "accent_soft": ("#dde8fc", "#2b3d5e"),
    "on_accent": ("#ffffff", "#10141c"),
    "ticked": ("#2563d9", "#3f7be8"),
    "link": ("#8791a3", "#7b8597"),
    "success": ("#1a8544", "#4cc57c"),
    "ready": ("#e9b308", "#f0c537"),
    "warning": ("#b86200", "#f5a742"),
    "warning_soft": ("#fdf1d8", "#463820"),
    "error": ("#cf2e2e", "#ff7a72"),
    "error_soft": ("#fde5e4", "#4b2a2c"),
    "info": ("#2563d9", "#6ea3ff"),
}
# In the palette's order.
SECTIONS = {
    "Sources": ("#1d8a63", "#46c093"),
    "Rows": ("#2b6fdb", "#6aa2f7"),
    "Columns": ("#7a52d1", "#ab8cf2"),
    "Tables": ("#0d8496", "#43bccd"),
    "Exports": ("#c8591c", "#f0935c"),
    "Flow": ("#66718a", "#9ba7c0"),
    "Connections": ("#a2731a", "#d6ab52"),
    "Charts": ("#c93f83", "#ef84b8"),
    "Models": ("#5358cf", "#969af5"),
    "Reports": ("#5f8a1f", "#9cc65c"),
    "Components": ("#566579", "#a3b1c5"),
}
_NAMED = _COLOURS | SECTIONS
_STATES = {
    "unconfigured": ("cog-outline", "muted"),
    "ready": ("circle", "ready"),
    "queued": ("clock-outline", "muted"),
    "running": ("play-circle", "accent"),
    "done": ("check-circle", "success"),
    "warning": ("alert", "warning"),
    "failed": ("close-thick", "error"),
    "blocked": ("cancel", "muted"),
    "interrupted": ("flash-alert", "warning"),
    "skipped": ("debug-step-over", "muted"),
    "disabled": ("pause-circle-outline", "muted"),
    "stopped": ("stop-circle-outline", "muted"),
}
LEVEL_ICONS = {"info": "information", "warning": "alert", "error": "alert-circle"}
_ROLES = {
    "window": ("Window",),
    "surface": ("Base", "Button", "ToolTipBase", "Light"),
    "alternate": ("AlternateBase", "Midlight"),
    "border": ("Mid", "Dark", "Shadow"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText", "BrightText"),
    "muted": ("PlaceholderText",),
    "accent": ("Highlight", "Accent", "Link", "LinkVisited"),
    "on_accent": ("HighlightedText",),
}


class ThemeSignals(QObject):
    """The sender of the signal that the theme has changed."""

    changed = Signal()


@dataclass
class _ActiveTheme:
    choice: Choice = "system"
    dark: bool = False
    is_applied: bool = False


_current = _ActiveTheme()


@functools.cache
def notifier() -> ThemeSignals:
    return ThemeSignals()


def is_dark() -> bool:
    return _current.dark


def colours() -> Colours:
    return _colours(_current.dark)


@functools.cache
def _colours(dark: bool) -> Colours:
    return Colours(**{name: QColor(pair[dark]) for name, pair in _COLOURS.items()})


def section_colour(section: str) -> QColor:
    return QColor(SECTIONS.get(section, SECTIONS["Flow"])[_current.dark])


def icon(name: str, colour: QColor | str | None = None) -> QIcon:
    """Return an icon. A QColor is fixed; the name of a colour or a section follows the theme."""
    return _icon(name, colour.name() if isinstance(colour, QColor) else colour or "text")


@functools.cache
def _icon(name: str, colour: str) -> QIcon:
    def ink(mode: QIcon.Mode) -> QColor:
        pair = _NAMED.get("disabled" if mode == QIcon.Mode.Disabled else colour)
        return QColor(pair[_current.dark] if pair else colour)

    return QIcon(GlyphEngine(name, ink))


def application_icon() -> QIcon:
    return QIcon(str(FOLDER / "flowmill.svg"))


def section_icon(name: str, section: str) -> QIcon:
    return icon(name, section if section in SECTIONS else "Flow")


def state_icon(state: str) -> QIcon:
    return icon(*_STATES[state])


def level_icon(level: str) -> QIcon:
    return icon(LEVEL_ICONS[level], level)


def apply(choice: Choice) -> None:
    """Apply a theme to the application, now and whenever the system's scheme changes."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    hints = application.styleHints()
    if not _current.is_applied:
        application.setStyle("Fusion")
        hints.colorSchemeChanged.connect(lambda _: apply(_current.choice))
    system_is_dark = hints.colorScheme() == Qt.ColorScheme.Dark
    dark = system_is_dark if choice == "system" else choice == "dark"
    _current.choice = choice
    if _current.is_applied and dark == _current.dark:
        return
    _current.dark, _current.is_applied = dark, True
    application.setPalette(_palette())
    sheet = (FOLDER / "theme.qss").read_text("utf-8")
    names = {f.name: getattr(colours(), f.name).name() for f in dataclasses.fields(Colours)}
    application.setStyleSheet(Template(sheet).substitute(names, folder=FOLDER.as_posix()))
    notifier().changed.emit()


def _palette() -> QPalette:
    palette = QPalette(colours().window)
    for name, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], getattr(colours(), name))
    for role in _ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], colours().disabled)
    return palette
