import faulthandler
import functools
import os

import pytest

from flowmill.session import Session
from support import flowcharts
from support.harness import execute_node_in

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
STDERR = pytest.StashKey[int]()


def pytest_configure(config):
    config.stash[STDERR] = os.dup(2)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """Ends a teardown that hangs, and shows every thread. pytest-timeout stops at a failure."""
    seconds = float(item.config.getini("timeout"))
    faulthandler.dump_traceback_later(seconds, exit=True, file=item.config.stash[STDERR])
    try:
        return (yield)
    finally:
        faulthandler.cancel_dump_traceback_later()


@pytest.fixture(autouse=True)
def own_user_folders(tmp_path_factory, monkeypatch):
    """Keeps tests away from the user's preferences, recent files and connections."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setattr("appdirs.user_config_dir", lambda *_, **__: str(home / "config/flowmill"))
    monkeypatch.setattr("appdirs.user_data_dir", lambda *_, **__: str(home / "data/flowmill"))
    cache = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setattr("appdirs.user_cache_dir", lambda *_, **__: str(cache / "flowmill"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))


@pytest.fixture
def execute_node(tmp_path):
    return functools.partial(execute_node_in, tmp_path)


@pytest.fixture
def run_node(execute_node):
    def run(node_type, settings, /, **inputs):
        outcome = execute_node(node_type, settings, **inputs)
        assert outcome.state in ("done", "warning"), outcome.text
        return next(iter(outcome.outputs.values()), None)

    return run


@pytest.fixture
def session(tmp_path):
    with Session(path=tmp_path / "project.flowmill") as opened:
        yield opened
    flowcharts.forget()
