"""Tells which steps may reuse a result, and hashes all that shapes one besides rows and files."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from flowmill._util.file_state import Watched
from flowmill.planning.keys import definition_inside, secrets_used
from flowmill.planning.node_state import StepState
from flowmill.sdk.node import Effect, Trigger
from flowmill.sdk.registry import NodeType, is_built_in
from flowmill.store.provenance import digest_of
from flowmill.values.date_parsing import local_date_order

_hashing = threading.Lock()


def recipe_of(node: StepState, folder: Path) -> str:
    """Hash a step's settings, variables, code and machine. Give "" if it must always execute."""
    steps = list(steps_within(node))
    for state in steps:
        # A hash of a secret would let it be guessed.
        has_secret = secrets_used(state) or any(v.secrecy for v in state.configured.used.values())
        if has_secret or state.configured.doubts or state.configured.effect is not Effect.NONE:
            return ""
    kinds = [state.step.node_type for state in steps if not state.step.inner]
    if not all(map(is_reusable, kinds)):
        return ""
    # Nobody can tell which variables a plug-in reads.
    variables = {} if all(map(is_built_in, kinds)) else node.configured.known_variables
    if any(variable.secrecy for variable in variables.values()):
        return ""
    return digest_of(
        node.configured.signature,
        definition_inside(node),
        [state.step.title for state in steps[1:]],
        node.step.input_titles,
        [len(refs) for refs in node.step.inputs.values()],
        {name: variable.value for name, variable in variables.items()},
        list(map(code_of, kinds)),
        [str(folder), local_date_order(), time.tzname, time.timezone],
        # Sources warn of dates that lie years ahead.
        time.localtime().tm_year,
    )


def steps_within(node: StepState) -> Iterator[StepState]:
    """Give a step and, if it is a component, all steps that run inside it."""
    yield node
    for inner in node.inner.values():
        if inner.step.needed and not inner.step.disabled:
            yield from steps_within(inner)


def is_reusable(kind: NodeType) -> bool:
    if not is_built_in(kind):
        # What a base class promises says nothing of a plug-in's own code.
        return kind.declares_reuse and bool(code_of(kind))
    if kind.hints.reusable is None:
        return not (hasattr(kind, "run") or issubclass(kind, Trigger))
    return kind.hints.reusable


def code_of(kind: NodeType) -> str:
    """Hash the code that a node runs. Give "" if it cannot be found."""
    # Steps that start together would each look at every file.
    with _hashing:
        own = _package_digest(kind.__module__.partition(".")[0])
        shared = _package_digest("flowmill"), _installation()
    return digest_of(kind.__qualname__, own, *shared) if own or is_built_in(kind) else ""


@functools.cache
def _package_digest(name: str) -> str:
    """Hash the sizes and times of a package's files, since not every edit changes its version.

    Python goes by the same two when it decides whether to compile a module again.
    """
    module = sys.modules.get(name)
    stamps = sorted(stamp for top in getattr(module, "__path__", ()) for stamp in _stamps_in(top))
    if not stamps and (file := getattr(module, "__file__", None)):
        return digest_of(file, Watched.now(Path(file)).stamp)
    return digest_of(stamps) if stamps else ""


def _stamps_in(folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                status = entry.stat() if entry.is_file() else entry.stat(follow_symlinks=False)
                yield f"{entry.path}:{status.st_size}:{status.st_mtime_ns}"
            elif entry.name != "__pycache__":
                yield from _stamps_in(entry.path)


@functools.cache
def _installation() -> str:
    """Hash the versions of Python and of all installed libraries, as their folders spell them."""
    versions = set()
    # The window loads setuptools, which adds its own copies of libraries to the path.
    for folder in (path for path in sys.path if path and not path.endswith("_vendor")):
        with contextlib.suppress(OSError):
            versions |= {name for name in os.listdir(folder) if name.endswith(".dist-info")}
    # A packaged application has all of its code in its program file.
    return digest_of(sys.version, Watched.now(Path(sys.executable)).stamp, sorted(versions))
