"""Runs slow work off the interface thread and hands the outcome back on it."""

import functools
import threading
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from flowmill import FlowmillError, Stopped
from flowmill._util.exiting import await_at_exit

T = TypeVar("T")


class _Courier(QObject):
    """Carries calls to the interface thread.

    It is never deleted, because emitting from an object while it is being deleted crashes Qt.
    """

    sent = Signal(functools.partial)

    def __init__(self) -> None:
        super().__init__()
        self.sent.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def _call(self, function: Callable[[], object]) -> None:
        function()


_courier = functools.cache(_Courier)


class Background(QObject):
    """A worker thread that runs one job at a time. A newer job replaces an unfinished one."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lock = threading.Lock()
        self._next: Callable[[], None] | None = None
        self._working = False
        self._stop = threading.Event()
        self.is_busy = False
        self._courier = _courier()

    def start(
        self,
        work: Callable[[threading.Event], T],
        done: Callable[[T], object],
        failed: Callable[[FlowmillError], object] = lambda _: None,
    ) -> None:
        """Run `work` on the thread, then call `done` or `failed` on the interface thread.

        `work` must touch no Qt object. Its argument is set when it is cancelled.
        """
        self.cancel()
        stop = self._stop = threading.Event()
        self.is_busy = True

        def job() -> None:
            try:
                then = functools.partial(done, work(stop))
            except Stopped:
                return
            except FlowmillError as error:
                then = functools.partial(failed, error)
            except Exception as error:
                then = functools.partial(_raise, error)
            try:
                self._courier.sent.emit(functools.partial(self._deliver, stop, then))
            except RuntimeError:
                return  # The application has ended meanwhile.

        with self._lock:
            self._next = job
            if not self._working:
                self._working = True
                _Worker(self).start()

    def cancel(self) -> None:
        self._stop.set()
        self.is_busy = False

    def _work(self) -> None:
        while True:
            with self._lock:
                job, self._next = self._next, None
                self._working = job is not None
            if job is None:
                return
            job()

    def _deliver(self, stop: threading.Event, then: Callable[[], object]) -> None:
        if isValid(self) and not stop.is_set():
            self.is_busy = False
            then()


class _Worker(threading.Thread):
    def __init__(self, owner: Background) -> None:
        super().__init__(target=owner._work, name="background", daemon=True)
        self.cancel = owner.cancel


def cancel_all() -> None:
    """Cancel all background work as the application ends. Python waits until it has noticed."""
    for thread in threading.enumerate():
        if isinstance(thread, _Worker) and thread.is_alive():
            thread.cancel()
            await_at_exit(thread)


def _raise(error: Exception) -> object:
    raise error
