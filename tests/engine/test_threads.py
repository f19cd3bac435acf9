"""What one thread does at an unlucky moment of another's work does no harm.

Each test holds a thread at that moment. Where a lock keeps the other thread out, the hold ends
after `MOMENT` seconds, so a busy machine cannot fail a test.
"""

import subprocess
import sys
import threading

from flowmill.store import store as store_module
from flowmill.store.database import Database
from support.flowcharts import Gate, formula, numbers, order, probes, sink, states, until

MOMENT = 0.3


def once_after(monkeypatch, owner, name, action):
    """Call `action` when this thread next returns from a function."""
    original, waiting = getattr(owner, name), [threading.current_thread()]

    def hooked(*arguments, **options):
        value = original(*arguments, **options)
        if threading.current_thread() in waiting:
            waiting.clear()
            action()
        return value

    monkeypatch.setattr(owner, name, hooked)


def held_run(session):
    """Start a run, and return it with a function that lets it finish."""
    probes(session, "source>a")
    gate, run = Gate("a"), session.execute_all()
    assert gate.entered.wait(20)

    def finish(seconds):
        gate.open.set()
        run.finished.wait(seconds)

    return run, finish


def test_a_node_that_ends_while_its_state_is_read_shows_as_done(session, monkeypatch):
    run, finish = held_run(session)
    key = session.view.states["a"].key
    session.store.look_again()
    once_after(monkeypatch, Database, "read", lambda: finish(MOMENT))
    session.store.latest(key)
    run.wait()
    assert states(session) == {"source": "done", "a": "done"}


def test_a_run_that_ends_while_the_history_is_read_is_not_interrupted(session, monkeypatch):
    _, finish = held_run(session)
    once_after(monkeypatch, Database, "read", lambda: finish(20))
    assert [iteration.state for iteration in session.iterations.list()] == ["done"]


def test_saving_as_a_run_begins_does_not_take_the_run_for_a_crashed_one(session, monkeypatch):
    probes(session, "source>a")
    sink(session, "a")
    session.execute_all().wait()
    # Saving writes down that this edit has reset the export.
    session.update("a", mark=1)
    gate, runs = Gate("a"), []

    def begin():
        runs.append(session.execute_all())
        assert gate.entered.wait(20)

    once_after(monkeypatch, store_module, "adjust_reserve", begin)
    session.save()
    assert session.iterations.list()[0].state == "running"
    assert session.view_of(session.project).states["a"].state == "running"
    gate.open.set()
    assert runs[0].wait().ok


def test_a_run_that_begins_here_is_not_taken_for_another_process(session, monkeypatch):
    probes(session, "source>a")
    session.execute_all().wait()
    gate = Gate("a")

    def begin():
        session.re_execute("a")
        assert gate.entered.wait(20)

    once_after(monkeypatch, Database, "check_for_links", begin)
    assert not session.store.is_written_by_another()


def test_undo_as_a_run_ends_finds_its_results_whatever_the_budget(session, monkeypatch):
    settings = session.project.settings.model_copy(update={"history_budget_mb": 0})
    session.apply("Budget", session.project.model_copy(update={"settings": settings}))
    formula(session, "twice", numbers(session), "m", "[n] * 2")
    probes(session, "other>a")
    session.execute_all().wait()
    session.update("twice", formulas=[{"column": "m", "formula": "[n] * 3"}])
    # Else the saved project would keep the results.
    session.save()
    gate, run = Gate("a"), session.re_execute("a")
    assert gate.entered.wait(20)

    def finish():
        gate.open.set()
        run.finished.wait(MOMENT)

    once_after(monkeypatch, session._occasions, "follow_nodes", finish)
    session.undo()
    run.wait()
    assert session.result("twice").page(0, 3)["m"].to_list() == [0, 2, 4]


def test_an_edit_as_the_workflow_stops_itself_leaves_no_trigger_watching(session, monkeypatch):
    session.add("scheduler", id="clock")
    probes(session, "source>a")
    order(session, "clock>source")
    session.triggers.arm()
    stopping = threading.Thread(target=session.triggers.disarm)

    def stop():
        stopping.start()
        stopping.join(MOMENT)

    once_after(monkeypatch, session.triggers, "nodes", stop)
    session.update("a", mark=1)
    stopping.join()
    until(lambda: all(thread.name != "trigger" for thread in threading.enumerate()))


def test_waiting_for_runs_as_a_trigger_submits_one_raises_nothing(session, monkeypatch):
    probes(session, "source>a")
    start = threading.Thread.start

    def wait_first(thread):
        if thread.name == "runs":
            session._executor.wait()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", wait_first)
    assert session.execute_all().wait(20).ok


def test_a_listener_that_raises_neither_fails_nor_hangs_a_run(session, caplog):
    probes(session, "source>a")
    session.listen(lambda event: event.kind != "states" and 1 / 0)
    assert session.execute_all().wait(20).ok
    assert "ZeroDivisionError" in caplog.text


CHARTS_AT_ONCE = f"""
import sys, threading
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module
from flowmill.charting.style import LIGHT, drawing_in

pool, others = ThreadPoolExecutor(), []

def halfway(event, arguments):
    is_first = threading.current_thread() is threading.main_thread() and not others
    if event == "import" and arguments[0] == "matplotlib.rcsetup" and is_first:
        others.extend(pool.submit(import_module, f"flowmill.charting.{{name}}") for name in NAMES)
        others.append(pool.submit(drawing_in(LIGHT)(lambda: None)))
        wait(others, {MOMENT})

NAMES = "drawing", "raster", "pdf"
sys.addaudithook(halfway)
import matplotlib
assert len([other.result() for other in others]) == 4
"""


def test_the_first_charts_may_be_drawn_by_several_threads_at_once():
    ended = subprocess.run([sys.executable, "-c", CHARTS_AT_ONCE], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


ENDS_DURING_A_RUN = f"""
import threading, time
from flowmill import Node, NodeSettings, TablePort
from flowmill.sdk import registry
from flowmill.session import Session

begun = threading.Event()

@registry.register
class Slow(Node[NodeSettings]):
    type, title, section, outputs = "slow", "Slow", "Flow", (TablePort("table"),)

    def run(self, settings):
        begun.set()
        self.context.stop.wait()
        time.sleep({MOMENT})
        print("noticed")

with Session() as session:
    session.execute(session.add("slow"))
    assert begun.wait(60)
"""


def test_python_ends_only_once_a_stopped_node_has_noticed():
    ended = subprocess.run(
        [sys.executable, "-c", ENDS_DURING_A_RUN], capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "noticed\n", "")
