"""Starts the desktop application. Qt is imported late, since it may lack a system library."""

import gc
import os
import sys
from pathlib import Path

from flowmill import FlowmillError

_INSTALL = """On Debian or Ubuntu, install what it needs with:

  sudo apt install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0 \\
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0 fonts-dejavu-core

`flowmill run PROJECT` works without them."""


def start(project: Path | None) -> int:
    display = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, display)):
        raise FlowmillError(
            "There is no display to open the window on. `flowmill run PROJECT` needs none."
        )
    # The window collects garbage itself, once it is open.
    gc.disable()
    try:
        from PySide6.QtCore import qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise FlowmillError(f"The window cannot start: {error}.\n{_INSTALL}") from error

    qInstallMessageHandler(_explain_fatal_message)
    application = QApplication(["flowmill"])
    qInstallMessageHandler(None)

    from flowmill_app.window.background import cancel_all
    from flowmill_app.window.process import open_window

    window = open_window(application, project)
    status = application.exec()
    window.shut_down()
    cancel_all()
    return status


def _explain_fatal_message(kind: object, _: object, text: str) -> None:
    from PySide6.QtCore import QtMsgType

    if kind != QtMsgType.QtFatalMsg:
        print(text, file=sys.stderr)
        return
    problem = "The window cannot start: the display does not answer, or a library is missing."
    print(f"{problem}\n{_INSTALL}", file=sys.stderr, flush=True)
    # Qt aborts as soon as this returns.
    os._exit(1)
