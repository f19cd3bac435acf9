import subprocess
import sys

CLOSES_DURING_WORK = """
import time
from PySide6.QtCore import QTimer
from flowmill_app.window import application, process
from flowmill_app.window.background import Background

def work(stop):
    stop.wait()
    time.sleep(0.3)
    print("noticed")

def open_window(*arguments, original=process.open_window):
    window = original(*arguments)
    Background(window).start(work, print)
    QTimer.singleShot(0, window.close)
    return window

process.open_window = open_window
raise SystemExit(application.start(None))
"""


def test_the_application_ends_only_once_its_background_work_has_stopped():
    ended = subprocess.run(
        [sys.executable, "-c", CLOSES_DURING_WORK], capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout) == (0, "noticed\n"), ended.stderr
