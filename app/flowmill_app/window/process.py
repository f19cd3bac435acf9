"""Sets up the window's process: the log, error reports, garbage collection and preloading."""

import contextlib
import gc
import importlib
import logging
import logging.handlers
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from flowmill._util.preferences import user_data_folder
from flowmill.sdk import registry
from flowmill.session import Session
from flowmill_app.window import dialogs
from flowmill_app.window.main_window import MainWindow

_WARM_UP_AFTER_MS = 300
_QUIET_SECONDS = 10
_HEAVY_MODULES = ("polars", "pyarrow", "numpy")
_log = logging.getLogger(__name__)


def open_window(application: QApplication, project: Path | None) -> MainWindow:
    application.setApplicationName("Flowmill")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _start_log()
    # With a session, the editor is built before the theme is applied, which is quicker.
    window = MainWindow(Session() if project else None)
    sys.excepthook = ErrorReporter(window).report
    keep_responsive(window)
    if sys.platform == "darwin":
        application.installEventFilter(FileOpener(window))
    if project:
        window.show_welcome()
        window.open(project)
    window.show()
    QTimer.singleShot(0, window.documents.offer_recovery)
    return window


def keep_responsive(window: MainWindow) -> None:
    """Keep workers, garbage collection and first imports from stalling the interface thread."""
    # Each call from Qt into Python waits this long for a worker that is running Python code.
    sys.setswitchinterval(0.0005)
    collect_garbage_on_this_thread(window)
    QTimer.singleShot(_WARM_UP_AFTER_MS, lambda: threading.Thread(target=_warm_up).start())


def log_file() -> Path:
    return user_data_folder() / "flowmill.log"


def _start_log() -> None:
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    with contextlib.suppress(OSError):
        log_file().parent.mkdir(parents=True, exist_ok=True)
        handlers.append(
            logging.handlers.RotatingFileHandler(log_file(), "a", 2**20, 1, "utf-8", delay=True)
        )
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)


def _warm_up() -> None:
    registry.all_types()
    for name in _HEAVY_MODULES:
        importlib.import_module(name)


def collect_garbage_on_this_thread(owner: QObject) -> None:
    """Collect garbage on a timer, since Qt crashes if another thread destroys a widget."""

    def collect() -> None:
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        due = [age for age, (count, threshold) in enumerate(counts) if count > threshold]
        if due:
            gc.collect(max(due))

    gc.disable()
    # With more objects at once, a collection would be felt.
    gc.set_threshold(100_000)
    # What has been loaded so far stays, so no collection need look at it.
    gc.freeze()
    QTimer(owner, interval=500, timeout=collect).start()


class FileOpener(QObject):
    """The event filter that opens files from Finder, which sends an event, not an argument."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self._window.open(Path(event.file()))
            return True
        return False


class ErrorReporter(QObject):
    """The hook that logs and shows an unexpected exception, while the window lives on."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._last_seen: dict[str, float] = {}

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        place = "".join(traceback.format_tb(trace))
        now, before = time.monotonic(), self._last_seen.get(place)
        self._last_seen[place] = now
        if before is not None:
            # A fault in painting comes again with every frame, so it gets only one dialog.
            if now - before > _QUIET_SECONDS:
                self._window.workspace.notice.emit("error", "The unexpected error came again.")
            return
        _log.error("An unexpected error", exc_info=error)
        text = (
            "Flowmill met an unexpected error. Your project is still open, and you can save it.\n\n"
            f"Please report the error, with the log in {log_file()}."
        )
        details = "".join(traceback.format_exception(error))
        QTimer.singleShot(
            0, self, lambda: dialogs.tell(self._window, "Unexpected error", text, details=details)
        )
