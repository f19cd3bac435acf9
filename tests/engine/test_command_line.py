import json
import subprocess
import sys

import pytest

from support.flowcharts import until

FLOWMILL = [sys.executable, "-m", "flowmill_app.cli"]
SALES = """item,sold,price,at,lasted
"Tea, ""green\""",3,1.5,2024-01-31 10:30:00,true
Öl,,0.1,2024-02-01 00:00:00,false
"""


def flowmill(*arguments, status=0):
    done = subprocess.run(
        [*FLOWMILL, *map(str, arguments)], capture_output=True, encoding="utf-8", check=False
    )
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done


def as_json(*arguments, status=0):
    return json.loads(flowmill(*arguments, status=status).stdout)


def states(project):
    return {id: node["state"] for id, node in as_json("status", project, "--json")["nodes"].items()}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES, encoding="utf-8")
    document = {
        "format": 1,
        "variables": {
            "least": {"type": "number", "value": 0},
            "pause": {"type": "number", "value": 0},
        },
        "nodes": {
            "sales": {"type": "csv_source", "settings": {"path": "sales.csv"}},
            "dear": {"type": "filter_rows", "settings": {"condition": "[price] > $least"}},
            "pause": {"type": "wait", "settings": {"seconds": {"variable": "pause"}}},
            "out": {"type": "csv_export", "settings": {"path": "out.csv"}},
        },
        "links": [["sales", "dear"], ["dear", "pause"], ["pause", "out"]],
    }
    (path := tmp_path / "sales.flowmill").write_text(json.dumps(document))
    return path


def test_a_run_goes_on_when_nobody_reads_its_progress_any_more(project):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*FLOWMILL, "run", project], **pipes) as process:
        process.stdout.close()
        said = process.stderr.read().decode().strip()
    assert (said, process.returncode) == ('out: info: Wrote 2 rows to "out.csv".', 0)
    assert project.with_name("out.csv").exists()


def test_each_command_executes_what_the_contract_says(project):
    def executed(*options):
        return as_json("run", project, *options, "--json")["executed"]

    refused = flowmill("run", project, "--node", "dear", "--json", status=1)
    assert json.loads(refused.stdout)["ok"] is False and "has no result" in refused.stderr
    assert executed("--to", "dear") == ["sales", "dear"]
    assert executed("--continue") == ["pause", "out"]
    assert executed("--from", "pause") == ["pause", "out"]
    assert executed("--node", "dear") == ["dear"]
    assert states(project) == {"sales": "done", "dear": "done", "pause": "ready", "out": "ready"}
    assert executed("--continue", "--set", "least=1") == ["dear", "pause", "out"]
    assert "Öl" not in project.with_name("out.csv").read_text(encoding="utf-8")
    history = as_json("history", project, "--json")["iterations"]
    assert [(run["number"], run["variables"]["least"]) for run in history[-2:]] == [(4, 0), (5, 1)]


def test_show_prints_a_kept_result_without_its_source(project):
    assert "has no result" in flowmill("show", project, "dear", status=1).stderr
    assert "4 nodes executed" in flowmill("run", project).stdout
    project.with_name("sales.csv").unlink()

    table = as_json("show", project, "dear.kept", "--format", "json")

    types = [column["type"] for column in table["columns"]]
    assert types == ["text", "integer", "decimal", "datetime", "boolean"]
    assert table["rows"] == [
        ['Tea, "green"', 3, 1.5, "2024-01-31T10:30:00", True],
        ["Öl", None, 0.1, "2024-02-01T00:00:00", False],
    ]
    assert flowmill("show", project, "dear", "--format", "csv").stdout == SALES
    assert "Rows 2 to 2 of 2 rows" in flowmill("show", project, "dear", "--offset", 1).stdout
    assert as_json("status", project, "--json")["nodes"]["sales"]["source_changed"]


def test_a_streamed_run_exports_and_keeps_nothing(project):
    assert as_json("run", project, "--stream", "--json")["executed"][-1] == "out"
    assert "Öl" in project.with_name("out.csv").read_text(encoding="utf-8")
    assert not list(project.parent.glob("*-data/columns/*"))


def test_a_killed_run_leaves_finished_results_and_says_what_was_interrupted(project):
    document = json.loads(project.read_text())
    document["variables"]["pause"]["value"] = 600
    project.write_text(json.dumps(document))
    with subprocess.Popen([*FLOWMILL, "run", project], stdout=subprocess.DEVNULL) as running:
        try:
            until(lambda: states(project)["pause"] == "running", seconds=90)
            assert "Another Flowmill process" in flowmill("run", project, status=1).stderr
        finally:
            running.kill()

    assert states(project) == {
        "sales": "done",
        "dear": "done",
        "pause": "interrupted",
        "out": "ready",
    }
    finished = as_json("run", project, "--continue", "--set", "pause=0", "--json")
    assert finished["executed"] == ["pause", "out"]
    history = as_json("history", project, "--json")["iterations"]
    assert [run["state"] for run in history] == ["interrupted", "done"]


def test_a_missing_file_names_node_setting_and_remedy(project):
    project.with_name("sales.csv").unlink()

    said = flowmill("run", project, status=1).stderr

    assert all(part in said for part in ("sales.csv", '"File" in the node "sales" (CSV Source)'))


@pytest.mark.parametrize(
    "options", [["--to", "nothing"], ["--set", "nothing=1"], ["--set", "least=x"], ["--fast"]]
)
def test_a_wrong_call_exits_with_2(project, options):
    assert flowmill("run", project, *options, status=2).stderr


def imported_by(code):
    program = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_running_imports_no_qt_and_listing_nodes_nothing_heavy(project):
    call = "from flowmill_app.cli import call\nassert call({!r}) == 0"
    assert not imported_by(call.format(["run", str(project)])) & {"PySide6", "pandas"}
    heavy = {"polars", "numpy", "pyarrow", "pandas", "matplotlib", "sklearn", "PySide6"}
    assert not imported_by(call.format(["nodes", "--json"])) & heavy
    assert {"type", "title", "section", "settings"} <= as_json("nodes", "--json")[0].keys()


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_a_new_process_reads_a_long_file_to_its_last_row(project, options):
    rows = SALES + "Rice,2,0.5,2024-02-01 00:00:00,true\n" * 60_000
    sales = project.with_name("sales.csv")

    sales.write_text(rows + "Late,many,1.5,,\n", encoding="utf-8")
    flowmill("run", project, *options)
    written = project.with_name("out.csv").read_text(encoding="utf-8").splitlines()
    assert (len(written), written[-1]) == (60_004, "Late,many,1.5,,")

    sales.write_bytes(rows.encode() + b"Caf\xe9,1,1,,\n")
    assert "not UTF-8" in flowmill("run", project, *options, status=1).stderr
