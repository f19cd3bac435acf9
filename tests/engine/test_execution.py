import polars as pl
import pytest

from flowmill.planning.commands import CommandRefused
from flowmill.planning.view import NoResult
from flowmill.project import edits
from flowmill.session import Session
from flowmill.store.store import ProjectBusy
from support.flowcharts import (
    FAILING,
    RECEIVED,
    Gate,
    formula,
    numbers,
    probes,
    said,
    states,
    until,
)
from support.harness import add_given


def set_execution(session, **settings):
    project = session.project
    session.apply("Settings", project.changed(settings=project.settings.changed(**settings)))


def test_a_failure_blocks_its_dependants_by_name_and_spares_the_others(session):
    probes(session, "source>bad", "bad>after", "after>last", "source>good")
    FAILING.add("bad")

    run = session.execute_all().wait()

    assert not run.ok
    assert states(session) == {
        "source": "done",
        "bad": "failed",
        "after": "blocked",
        "last": "blocked",
        "good": "done",
    }
    assert '"bad" failed' in said(session, "last")
    with pytest.raises(NoResult, match="told to fail"):
        session.result("bad")
    FAILING.clear()
    assert session.continue_execution().wait().executed == ["bad", "after", "last"]


def test_execute_from_here_is_refused_without_inputs_and_blocks_a_node_that_lacks_one(session):
    probes(session, "source>a", "a>both", "other>both.second")
    with pytest.raises(CommandRefused, match='"source" has no result'):
        session.execute_from("a")
    session.execute_to("source").wait()

    run = session.execute_from("a").wait()

    assert (run.executed, run.ok) == (["a"], False)
    assert session.status("both").state == "blocked"
    assert '"other" has no result' in said(session, "both")
    session.execute_to("other").wait()
    assert session.status("both").state == "ready"


def test_independent_nodes_run_at_the_same_time(session):
    probes(session, "source>a", "source>b")
    a, b = Gate("a"), Gate("b")

    run = session.execute_all()

    assert a.entered.wait(10) and b.entered.wait(10)
    assert set(session.tasks) == {"a", "b"}
    a.open.set(), b.open.set()
    assert run.wait().ok


def test_one_node_at_a_time_queues_the_others(session):
    probes(session, "source>a", "source>b")
    set_execution(session, one_node_at_a_time=True)
    a = Gate("a")

    run = session.execute_all()

    assert a.entered.wait(10)
    assert states(session) == {"source": "done", "a": "running", "b": "queued"}
    a.open.set()
    assert run.wait().executed == ["source", "a", "b"]


def test_abort_on_first_error_stops_independent_nodes(session):
    probes(session, "source>slow", "source>bad", "bad>after")
    set_execution(session, abort_on_first_error=True)
    Gate("slow")
    FAILING.add("bad")

    run = session.execute_all().wait(20)

    assert run.state == "failed"
    assert states(session) == {
        "source": "done",
        "slow": "ready",
        "bad": "failed",
        "after": "blocked",
    }


def test_stopping_one_task_drops_what_waits_for_it_and_lets_the_rest_finish(session):
    probes(session, "source>a", "a>after", "source>b")
    a, b = Gate("a"), Gate("b")
    run = session.execute_all()
    assert a.entered.wait(10)

    session.stop("a")
    b.open.set()

    assert run.wait(20).state == "stopped"
    assert states(session) == {"source": "done", "a": "ready", "after": "ready", "b": "done"}


def test_stopping_a_second_execution_keeps_the_first_result(session):
    probes(session, "source>a", "a>after")
    session.execute_all().wait()
    gate = Gate("a")
    run = session.execute("a")
    assert gate.entered.wait(10)

    session.stop()

    assert run.wait(20).executed == []
    assert set(states(session).values()) == {"done"}


def test_stop_ends_an_exploding_join_and_leaves_no_files(session):
    same = pl.DataFrame({"k": [1] * 20_000})
    session.add("join", {"on": [{"left": "k", "right": "k"}]}, id="join")
    session.link(add_given(session, same, id="left"), "join.left")
    session.link(add_given(session, same, id="right"), "join.right")
    session.execute_to("left", "right").wait()
    columns = session.store.reader.folder
    before = set(columns.iterdir())
    run = session.continue_execution()
    until(lambda: set(columns.iterdir()) != before)

    session.stop()

    assert run.wait(20).state == "stopped"
    assert session.status("join").state == "ready"
    until(lambda: set(columns.iterdir()) == before)


def test_editing_during_a_run_stops_only_the_nodes_that_it_resets(session):
    probes(session, "source>edited", "edited>after", "source>other")
    edited, other = Gate("edited"), Gate("other")
    run = session.execute_all()
    assert edited.entered.wait(10) and other.entered.wait(10)

    session.apply("Move", session.project.with_changes("other", position=(500.0, 500.0)))
    session.configure("edited", {"name": "edited", "mark": 1})
    edited.open.set(), other.open.set()
    run.wait(20)

    assert states(session) == {
        "source": "done",
        "edited": "ready",
        "after": "ready",
        "other": "done",
    }


def test_an_edit_that_changes_no_meaning_does_not_stop_a_running_node(session):
    probes(session, "source>edited", "edited>after")
    gate = Gate("edited")
    run = session.execute_all()
    assert gate.entered.wait(10)

    session.configure("edited", {"name": "edited", "mark": 0})
    gate.open.set()
    run.wait(20)

    assert states(session) == {"source": "done", "edited": "done", "after": "done"}


def test_commands_given_during_a_run_queue(session):
    probes(session, "source>a", "a>b")
    gate = Gate("a")
    first = session.execute_to("a")
    second = session.re_execute("b")
    assert gate.entered.wait(10)
    assert session.status("b").state == "queued"

    gate.open.set()

    assert (first.wait().executed, second.wait().executed) == (["source", "a"], ["b"])


def test_undo_and_changing_a_setting_back_bring_results_back_but_never_an_export(session):
    numbers(session)
    formula(session, "double", "source", "d", "[n] * 2")
    session.link("double", session.add("sink", {"name": "out"}, id="out"))
    session.execute_all().wait()
    original = session.project.node("double").settings
    tripled = {"formulas": [{"column": "d", "formula": "[n] * 3"}]}

    session.configure("double", tripled)
    assert states(session) == {"source": "done", "double": "ready", "out": "ready"}
    session.undo()
    assert states(session) == {"source": "done", "double": "done", "out": "ready"}
    session.redo()
    session.continue_execution().wait()
    session.configure("double", original)

    assert states(session) == {"source": "done", "double": "done", "out": "ready"}
    assert session.result("double").to_polars()["d"].to_list() == [0, 2, 4, 6, 8, 10]


def test_an_export_is_not_done_again_when_the_file_is_edited_back(session):
    numbers(session)
    session.link("source", session.add("sink", {"name": "out"}, id="out"))
    session.execute_all().wait()
    first = session.project
    with Session(edits.configure(first, "out", {"name": "out", "mark": 1}), session.path) as other:
        other.continue_execution().wait()

    with Session(first, session.path) as reverted:
        assert states(reverted) == {"source": "done", "out": "ready"}


def test_disabling_all_outputs_writes_nothing(session):
    numbers(session)
    session.link("source", session.add("sink", {"name": "out"}, id="out"))
    set_execution(session, disable_outputs=True)

    assert session.execute_all().wait().ok
    assert states(session) == {"source": "done", "out": "disabled"}
    assert not RECEIVED


def test_a_disabled_node_hands_its_input_on(session):
    numbers(session)
    session.link("source", session.add("filter_rows", {"condition": "[n] > 3"}, id="filter"))
    formula(session, "after", "filter", "d", "[n] * 2")
    session.apply("Disable", session.project.with_changes("filter", disabled=True))

    assert session.execute_all().wait().executed == ["source", "after"]
    assert session.status("filter").state == "disabled"
    assert session.result("after").rows == 6


def test_a_second_writer_is_refused_while_readers_follow_the_run(session):
    probes(session, "source>a")
    session.save()
    gate = Gate("a")
    run = session.execute_all()
    assert gate.entered.wait(10)

    with Session.open(session.path) as other:
        assert states(other) == {"source": "done", "a": "running"}
        assert other.result("source").rows == 6
        with pytest.raises(ProjectBusy, match="Another Flowmill process"):
            other.execute_all().wait()
        gate.open.set()
        run.wait()
        assert other.refresh() is False
        assert other.status("a").state == "done"


def test_columns_flow_downstream_and_mistakes_show_before_anything_runs(session):
    numbers(session)
    formula(session, "half", "source", "half", "[n] / 2")
    session.link("half", session.add("sort", {"by": [{"column": "hlaf"}]}, id="top"))

    found = session.inspector.columns(session.view, "top")

    assert found.inputs == {"table": {"n": pl.Int64, "half": pl.Float64}}
    [error] = found.messages
    assert error.setting == ("by", 0, "column")
    assert all(part in error.text for part in ('"hlaf"', '"top" (Sort)', '"Sort by"', '"half"'))
    assert set(states(session).values()) == {"ready"}
    assert not session.store.folder.exists()


def test_a_preview_shows_a_draft_and_never_runs_an_output(session):
    numbers(session)
    session.link("source", session.add("filter_rows", {"condition": "[n] > 0"}, id="filter"))
    session.link("filter", session.add("sink", {"name": "out"}, id="out"))

    draft = session.view_with("filter", {"condition": "[n] > 3"})

    assert session.inspector.preview(draft, "filter").outputs["kept"]["n"].to_list() == [4, 5]
    session.inspector.preview(draft, "out")
    assert not RECEIVED


def test_columns_that_cannot_be_known_yet_do_not_block_a_run(session):
    # The column x comes only after more rows than a preview takes.
    early = pl.DataFrame({"k": ["b"] * 60_000, "c": "y", "v": 2})
    late = pl.DataFrame({"k": ["a"], "c": "x", "v": 1})
    add_given(session, pl.concat([early, late]), id="source")
    pivot = {
        "group_by": ["k"],
        "columns": ["c"],
        "aggregations": [{"function": "sum", "column": "v"}],
    }
    session.link("source", session.add("pivot", pivot, id="pivot"))
    formula(session, "after", "pivot", "twice", "[x] * 2")
    assert session.inspector.columns(session.view, "after").inputs == {"table": None}
    assert [m.level for m in session.inspector.problems(session.view)["after"]] == ["warning"]

    assert session.execute_all().wait().ok
    assert session.result("after").to_polars()["twice"].to_list() == [None, 2]


def test_a_long_chain_runs_and_gives_its_columns(session):
    last = numbers(session)
    project = session.project
    for _ in range(1100):
        project, id = edits.add_node(project, "probe", position=(0, 0))
        link = edits.link_between(f"{last}.table", f"{id}.first")[1]
        project, last = project.changed(links=(*project.links, link)), id
    session.apply("Build", project)

    assert session.inspector.columns(session.view, last).outputs["table"].columns == ["n"]
    assert len(session.execute_all().wait().executed) == 1101
