import itertools
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from flowmill import FlowmillError
from flowmill.planning.commands import Command
from flowmill.planning.fold import convert_to_component
from flowmill.project import components, copy_paste, paths
from flowmill.project.file import project_from_json, project_to_json
from flowmill.project.links import LinkRefused
from flowmill.project.model import DeclaredVariable
from flowmill.session import Session
from support.flowcharts import (
    FAILING,
    RECEIVED,
    STREAMING,
    Gate,
    fold,
    formula,
    numbers,
    probes,
    said,
    sink,
    states,
    until,
)
from support.harness import add_given


@pytest.mark.parametrize("kind", ["component", "metanode"])
def test_folding_and_expanding_keep_links_and_results(session, kind):
    probes(session, "source>a", "a>b", "b>c", "a>c.second")
    session.execute_all().wait()
    links = set(session.project.links)

    folded = fold(session, "a", "b", kind=kind)

    assert set(states(session).values()) == {"done"}
    assert session.result(folded).rows == session.result(f"{folded}/a").rows == 6
    assert project_from_json(project_to_json(session.project)) == session.project
    project, moved = components.expand(session.project, folded)
    session.apply("Expand", project, keep_results=moved)
    assert set(session.project.links) == links
    assert set(states(session).values()) == {"done"}


def test_folding_around_an_unselected_node_is_refused(session):
    probes(session, "source>a", "a>b", "b>c")
    with pytest.raises(FlowmillError, match="lies between"):
        fold(session, "a", "c")


@pytest.mark.parametrize("values", [{}, STREAMING])
def test_a_component_runs_an_export_only_through_its_order_output(session, values):
    probes(session, "source>a", "a>b")
    id = fold(session, "a", **values)
    sink(session, f"{id}/a")

    run = session.execute_all().wait()

    assert not RECEIVED
    assert run.state == run.outcomes[id] == "warning"
    assert "order output" in run.messages[id][-1].text
    assert not session.status(f"{id}/out").needed
    assert session.status(id).state == "warning"
    assert "order output" in said(session, id)
    session.link(f"{id}/out.order", f"{id}/@out.order")
    session.execute_to("b").wait()
    assert RECEIVED["out"].height == 6
    assert session.status(id).state == "done"


def test_a_metanode_only_folds_nodes_away(session):
    probes(session, "source>a", "a>b")
    id = fold(session, "a", kind="metanode")
    sink(session, f"{id}/a")

    assert session.execute_to("b").wait().executed == ["source", f"{id}/a", "b"]
    assert session.continue_execution().wait().executed == [f"{id}/out"]


def test_a_metanode_that_becomes_a_component_still_runs_its_exports(session):
    probes(session, "source>a", "a>b")
    id = fold(session, "a", sink(session, "a"), kind="metanode")

    session.apply("Convert", convert_to_component(session.project, id))

    assert session.execute_all().wait().state == "done"
    assert RECEIVED["out"].height == 6


def test_parameters_are_variables_inside_and_reset_only_their_users(session):
    numbers(session)
    formula(session, "first", "source", "one", "1")
    formula(session, "scaled", "first", "s", "[n] * $factor")
    id = fold(session, "first", "scaled")
    factor = {"factor": DeclaredVariable(type="integer", value=2)}
    session.apply("Setup", session.project.with_changes(id, parameters=factor))
    session.execute_all().wait()

    session.configure(id, {"factor": 10})

    assert session.continue_execution().wait().executed == [f"{id}/scaled"]
    assert session.result(id).to_polars()["s"].to_list() == [0, 10, 20, 30, 40, 50]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"repeat": "per_group", "group_by": ["region"]}, ["n:4", "n:4", "s:2"]),
        ({"repeat": "per_row"}, ["n:1", "s:2", "n:3"]),
    ],
)
def test_a_component_repeats_and_stacks_its_outputs(session, values, expected):
    add_given(session, pl.DataFrame({"region": ["n", "s", "n"], "v": [1, 2, 3]}), id="source")
    formula(session, "label", "source", "label", '$region & ":" & GROUPSUM([v])')
    id = fold(session, "label", **values)

    assert session.execute_all().wait().ok, said(session, id)
    assert session.result(id).to_polars()["label"].to_list() == expected
    assert session.status(f"{id}/label").rows == {"table": 3}


@pytest.mark.parametrize(
    "values", [{"repeat": "per_row"}, {"repeat": "per_group", "group_by": ["n"]}]
)
def test_a_component_that_repeats_over_no_rows_still_gives_its_columns(session, values):
    formula(session, "double", numbers(session), "d", "[n] * 2")
    formula(session, "label", "double", "label", '"No. " & $n')
    sink(session, "label", "outside")
    id = fold(session, "double", "label", sink(session, "label", "inside"), **values)
    session.unlink("source", id)
    session.link("source", session.add("filter_rows", {"condition": "[n] < 0"}, id="none"))
    session.link("none", id)

    assert session.execute_all().wait().ok

    assert list(RECEIVED) == ["outside"]
    columns = {"n": pl.Int64, "d": pl.Int64, "label": pl.String}
    assert_frame_equal(RECEIVED["outside"], pl.DataFrame(schema=columns))


def test_a_component_reads_each_file_that_its_input_names(session, tmp_path):
    (tmp_path / "a.csv").write_text("v\n1\n2\n")
    (tmp_path / "b.csv").write_text("v\n2.5\n")
    add_given(session, pl.DataFrame({"file": ["a.csv", "b.csv"]}), id="files")
    session.add("csv_source", {"path": {"variable": "file"}}, id="read")
    id = fold(session, "read", repeat="per_row")
    session.apply("Setup", session.project.with_changes(id, inputs={"files": "table"}))
    session.link("files", id)

    assert session.execute_all().wait().ok, said(session, id)
    assert session.result(id).to_polars()["v"].to_list() == [1, 2, 2.5]
    (tmp_path / "b.csv").unlink()
    assert not session.execute_all().wait().ok
    assert "In row 2" in said(session, id)


def test_a_streamed_component_keeps_only_its_output_but_reports_each_node(session):
    numbers(session)
    session.link("source", session.add("filter_rows", {"condition": "[n] < 4"}, id="filter"))
    formula(session, "ratio", "filter", "r", "1 / [n]")
    formula(session, "more", "ratio", "m", "[r] + 1")
    id = fold(session, "source", "filter", "ratio", "more", **STREAMING)

    assert session.execute_all().wait().executed == [id]

    assert session.result(id).to_polars()["m"].to_list() == [None, 2, 1.5, 1 + 1 / 3]
    assert [session.status(f"{id}/{n}").rows for n in ("source", "filter", "ratio")] == [
        {"table": 6},
        {"kept": 4},
        {"table": 4},
    ]
    assert [session.status(n).state for n in (id, f"{id}/ratio", f"{id}/more")] == [
        "warning",
        "warning",
        "done",
    ]
    assert said(session, id).startswith("ratio: ")
    assert len(list(session.store.reader.folder.iterdir())) == 1
    session.configure(f"{id}/filter", {"condition": "[n] < 3"})
    assert session.status(id).state == "ready"


def test_a_streamed_failure_names_its_node_and_nothing_is_exported(session):
    numbers(session)
    rules = {"rules": [{"condition": "[n] < 5", "if_broken": "fail"}]}
    session.link("source", session.add("validate", rules, id="check"))
    formula(session, "after", "check", "d", "[n] * 2")
    sink(session, "after")

    run = session.submit(Command("all", stream=True)).wait()

    assert (run.outcomes["check"], run.outcomes["out"]) == ("failed", "blocked")
    assert not RECEIVED


def test_a_streamed_component_shows_progress_and_stops(session):
    session.add("data_generator", {"rows": 2_000_000_000}, id="rows")
    session.link(
        "rows", session.add("aggregate", {"aggregations": [{"function": "count"}]}, id="n")
    )
    id = fold(session, "rows", "n", **STREAMING)
    run = session.execute_all()
    until(lambda: id in session.tasks and session.tasks[id].progress)

    session.stop()

    assert run.wait(20).state == "stopped"
    assert session.status(id).state == "ready"


def test_an_order_link_delays_pulls_in_resets_and_counts_in_cycles(session):
    probes(session, "one>a", "two>b")
    session.link("a.order", "two.order")
    with pytest.raises(LinkRefused, match="cycle"):
        session.link("b.order", "one.order")
    gate = Gate("a")

    run = session.execute_to("b")

    assert gate.entered.wait(10)
    assert session.status("two").state == "queued"
    gate.open.set()
    assert run.wait().executed == ["one", "a", "two", "b"]
    session.configure("a", {"name": "a", "mark": 1})
    assert states(session) == {"one": "done", "a": "ready", "two": "ready", "b": "ready"}
    FAILING.add("a")
    session.continue_execution().wait()
    assert session.status("two").state == "blocked"


def test_a_path_runs_by_its_name(session):
    probes(session, "one>a", "two>b")
    session.apply("Name", paths.name_path(session.project, "b", "Nightly"))

    assert [path.name for path in paths.paths_of(session.project)] == ["one", "Nightly"]
    assert session.execute_all("Nightly").wait().executed == ["two", "b"]


def test_a_saved_component_works_in_another_project_but_not_inside_itself(session, tmp_path):
    numbers(session)
    id = fold(session, formula(session, "double", "source", "d", "[n] * 2"))
    file = tmp_path / f"double{components.SUFFIX}"
    session.apply("Save", components.save_component(session.project, id, file, session.folder))

    with Session() as other:
        project, [added] = copy_paste.paste(other.project, components.read_component(file))
        other.apply("Add", project)
        other.link(numbers(other, count=2), added)
        other.execute_all().wait()
        assert other.result(added).to_polars()["d"].to_list() == [0, 2]
    with pytest.raises(FlowmillError, match="contain itself"):
        copy_paste.paste(session.project, components.read_component(file), level=id)


STEPS = [
    ("filter_rows", {"condition": "[v] > 2"}),
    ("filter_rows", {"condition": '[t] <> "a"'}),
    ("formula", {"formulas": [{"column": "v", "formula": "[v] * 2 - [k]"}]}),
    ("sort", {"by": [{"column": "t", "descending": True}]}),
    ("distinct", {"columns": ["k"]}),
    ("merge", {}),
    ("join", {"how": "left", "on": [{"left": "k", "right": "k"}]}),
    ("join", {"how": "full", "on": [{"left": "v", "right": "k"}]}),
    (
        "aggregate",
        {
            "group_by": ["k", "t"],
            "aggregations": [{"function": "last", "column": "v", "name": "v"}],
        },
    ),
]
SMALL = st.none() | st.integers(0, 5)
ROWS = st.lists(st.tuples(SMALL, SMALL, st.sampled_from([None, "a", "B", ""])), max_size=10)
CHOICES = st.tuples(st.sampled_from(STEPS), st.integers(0, 9), st.booleans())


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(rows=ROWS, choices=st.lists(CHOICES, min_size=2, max_size=5), cut=st.integers(1, 5))
def test_a_flowchart_gives_the_same_rows_flat_nested_and_streamed(rows, choices, cut):
    table = pl.DataFrame(rows, {"k": pl.Int64, "v": pl.Int64, "t": pl.String}, orient="row")
    with Session() as session:
        ends, ids = [add_given(session, table, id="source")], []
        for (kind, values), other, second_port in choices:
            ids.append(id := session.add(kind, values))
            session.link(ends[-1], id)
            if kind in ("join", "merge"):
                session.link(ends[other % len(ends)], f"{id}.right" if kind == "join" else id)
            ends.append(f"{id}.rejected" if kind == "filter_rows" and second_port else id)
        session.link(ends[-1], session.add("sink", {"name": "out"}))

        def outcome(**how):
            RECEIVED.clear()
            run = session.submit(Command("all", **how)).wait()
            assert run.ok, run.messages
            return RECEIVED["out"]

        flat = outcome()
        assert_frame_equal(outcome(stream=True), flat)
        inner = fold(session, *ids[:cut])
        outer = fold(session, inner, *ids[cut:])
        assert_frame_equal(outcome(), flat)
        session.configure(f"{outer}/{inner}", STREAMING)
        assert_frame_equal(outcome(), flat)
        session.configure(outer, STREAMING)
        assert_frame_equal(outcome(), flat)


@pytest.mark.parametrize("file_per", [[], ["n"]])
def test_no_round_overwrites_the_file_of_another(session, tmp_path, file_per):
    session.add("csv_export", {"path": "out.csv", "file_per": file_per}, id="export")
    session.link(numbers(session, count=2), "export")
    id = fold(session, "export", repeat="per_row")

    assert [session.execute_all().wait().ok for _ in range(2)] == [bool(file_per)] * 2
    assert file_per or "an earlier round" in said(session, id)
    assert len(list(tmp_path.glob("out*.csv"))) == 1 + len(file_per)


def test_merge_keeps_its_table_numbers_beside_a_branch_not_taken(session):
    session.link(numbers(session), session.add("if_branch", {"condition": "1 = 0"}, id="if"))
    session.link("if.then", session.add("merge", {"source_column": "from"}, id="merge"))
    session.link("if.else", "merge")

    assert session.execute_all().wait().ok
    assert session.result("merge").to_polars()["from"].to_list() == [2] * 6


def test_rows_that_went_in_before_a_failure_are_not_appended_again_after_folding(session):
    probes(session, "source>check")
    session.link("source", session.add("database_export", {"path": "x.db", "table": "t"}, id="db"))
    inner = fold(session, "check", "db", **STREAMING)
    FAILING.add("check")
    session.execute_all().wait()
    FAILING.clear()

    fold(session, inner, kind="metanode")

    assert session.continue_execution().wait().ok
    session.add("database_source", {"path": "x.db", "table": "t"}, id="read")
    session.execute("read").wait()
    assert session.result("read").rows == 6


@pytest.mark.parametrize(
    "streamed", [(), ("files", "some"), ("files", "some", "export"), ("some", "export")]
)
def test_an_export_is_not_fed_its_own_file_through_a_folder(session, tmp_path, streamed):
    (tmp_path / "a.csv").write_text("n\n1\n")
    session.add("folder_source", {"path": ".", "pattern": "*.csv", "name_column": ""}, id="files")
    session.link("files", session.add("filter_rows", {"condition": "[n] > 0"}, id="some"))
    session.link("some", session.add("csv_export", {"path": "all.csv"}, id="export"))
    if streamed:
        fold(session, *streamed, **STREAMING)

    assert not session.execute_all().wait().ok
    assert [path.name for path in tmp_path.glob("*.csv")] == ["a.csv"]


def test_requests_that_repeat_over_no_rows_skip_nothing_after_them(session):
    session.link(numbers(session), session.add("filter_rows", {"condition": "[n] < 0"}, id="none"))
    session.link("none", session.add("rest_request", {"url": "http://127.0.0.1/"}, id="ask"))
    sink(session, "ask", "after")
    fold(session, "ask", repeat="per_row")

    assert session.execute_all().wait().ok
    assert RECEIVED["after"].is_empty()


@pytest.mark.parametrize("path", [7, "a\0b"])
def test_a_value_that_is_no_file_name_is_named(session, path):
    session.add("csv_source", {"path": path}, id="read")

    assert "is not the name of a file" in said(session, "read")


@pytest.fixture
def eager_threads():
    """Lets threads take turns far more often, so that a race shows at once."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_many_streamed_components_run_side_by_side(session, eager_threads):
    source, streamed = add_given(session, pl.DataFrame({"n": [1, 2]})), []
    for _ in range(12):
        chain = [session.add("filter_columns", {}) for _ in range(4)]
        for before, after in itertools.pairwise([source, *chain]):
            session.link(before, after)
        streamed.append(fold(session, *chain[:-1], **STREAMING))

    for _ in range(3):
        assert session.re_execute(source, *streamed).wait(60).ok

    assert [session.result(end).to_polars()["n"].to_list() for end in streamed] == [[1, 2]] * 12
