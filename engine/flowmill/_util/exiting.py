"""Keeps Python from ending while stopped work is still in a library's compiled code."""

import threading

# Work that never notices Stop must not keep the process alive for ever.
_MOST_SECONDS = 60


def await_at_exit(thread: threading.Thread) -> None:
    """Make Python wait, before it ends, for a daemon thread that has been told to stop.

    A thread that calls back from Polars or pyarrow after Python has ended aborts the process.
    """
    threading.Thread(target=thread.join, args=(_MOST_SECONDS,), name="exit", daemon=False).start()
