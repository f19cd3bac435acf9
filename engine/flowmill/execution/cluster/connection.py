"""Reaches a Dask scheduler, or starts one on this machine, and waits for work on it."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from propcache import cached_property

from flowmill._util import memory_budget
from flowmill._util.messages import NodeError
from flowmill.sdk.context import Context

_CONNECT_SECONDS = 5
_SECONDS_WITHOUT_WORKERS = 60
_POLL_SECONDS = 0.05
_LOOPBACK = "127.0.0.1"
_THREADS_PER_WORKER = 4


class ClusterError(NodeError):
    """A fault of the cluster, not of the node that it was running."""


class Cluster:
    """A connection to Dask, made on first use. `context.cleanup` ends all that it starts."""

    def __init__(self, address: str, context: Context, on_dashboard: Callable[[str], None]) -> None:
        self._address, self._context, self._on_dashboard = address, context, on_dashboard

    @cached_property
    def _client(self) -> Any:
        try:
            distributed = import_module("distributed")
        except ImportError:
            raise ClusterError(
                "Dask is not installed.",
                'Install it with: pip install "flowmill[cluster]"',
                setting="job_manager",
            ) from None
        # What matters reaches the user as the component's message.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        target = self._address or _start_local(self._context.cleanup)
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClusterError(
                f'No Dask scheduler answers at "{self._address}" ({str(error).rstrip(".")}).',
                "Check the address and that the scheduler is running, or leave the address empty "
                "to use this machine.",
                setting="scheduler_address",
            ) from error
        self._context.cleanup.callback(client.close)
        if client.dashboard_link.startswith(("http://", "https://")):
            self._on_dashboard(client.dashboard_link)
        return client

    def threads(self) -> int:
        """Count the tasks that its workers can run at once."""
        return sum(self._client.nthreads().values())

    def compute(self, stages: Sequence[Any], on_progress: Callable[[float], None]) -> list[Any]:
        """Compute Dask bags, each made from the one before, and return the items of the last."""
        client, distributed = self._client, import_module("distributed")
        persisted = [distributed.futures_of(bag) for bag in client.persist(list(stages))]
        last, waiting = persisted[-1], [future for stage in persisted for future in stage]
        # Dask frees a finished stage's rows only once nobody holds its futures.
        del persisted
        total, deadline = len(waiting), time.monotonic() + _SECONDS_WITHOUT_WORKERS
        try:
            while waiting := [future for future in waiting if not _has_succeeded(future)]:
                on_progress(1 - len(waiting) / total)
                self._context.stop.wait(_POLL_SECONDS)
                self._context.check_stop()
                if client.status != "running":
                    raise CancelledError
                if client.scheduler_info()["workers"]:
                    deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
                elif time.monotonic() > deadline:
                    raise ClusterError("The cluster has no workers.", "Start some, and try again.")
            return [item for partition in client.gather(last) for item in partition]
        except CancelledError as error:
            raise ClusterError(
                "The scheduler was lost, or the work was cancelled there.",
                "Check that it is running, with the same Flowmill installed as here.",
            ) from error
        except distributed.KilledWorker as error:
            raise ClusterError(
                "Several workers died on the same part of the rows.",
                "Give them more memory, or look for one key that a great many rows share.",
            ) from error


def _has_succeeded(future: Any) -> bool:
    if future.status in ("error", "cancelled"):
        future.result()
    return bool(future.status == "finished")


def _start_local(cleanup: ExitStack) -> Any:
    distributed = import_module("distributed")
    # Without certificates, any user of this machine could have the workers run code.
    security = distributed.Security.temporary()
    scratch = tempfile.TemporaryDirectory(
        dir=memory_budget.spill_folder(), ignore_cleanup_errors=True
    )
    folder = Path(cleanup.enter_context(scratch))
    (certificate := folder / "certificate.pem").write_text(security.tls_ca_file)
    (key := folder / "key.pem").write_text(security.tls_worker_key)
    cluster = distributed.LocalCluster(
        n_workers=0,
        host=_LOOPBACK,
        protocol="tls",
        security=security,
        scheduler_port=0,
        dashboard_address=f"{_LOOPBACK}:0",
        silence_logs=logging.CRITICAL,
    )
    cleanup.callback(cluster.close)
    count = max(2, (os.cpu_count() or 1) // _THREADS_PER_WORKER)
    options = {
        "host": _LOOPBACK,
        "dashboard-address": f"{_LOOPBACK}:0",
        "nthreads": 1,
        "memory-limit": memory_budget.budget_bytes() // count,
        "local-directory": folder,
        "death-timeout": _SECONDS_WITHOUT_WORKERS,
        "tls-ca-file": certificate,
        "tls-cert": certificate,
        "tls-key": key,
    }
    # Dask's own way of starting workers would run the user's script again in each of them.
    command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--no-nanny", "--no-dashboard", *(f"--{n}={v}" for n, v in options.items())]
    threads = max(1, (os.cpu_count() or 1) // count)
    environment = {
        **os.environ,
        "POLARS_MAX_THREADS": str(threads),
        # A worker that pauses at its limit would wait for ever, with no other to take over.
        "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",
    }
    for _ in range(count):
        worker = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
        cleanup.callback(worker.wait)
        cleanup.callback(worker.kill)
    return cluster
