import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl

from flowmill.project.file import project_from_json
from flowmill.project.model import DeclaredVariable
from flowmill.session import Session

ROOT = Path(__file__).parents[1]


def code_in(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_python_example_runs_and_leaves_its_results(tmp_path):
    code = code_in("command-line.md", "python")
    subprocess.run([sys.executable, "-X", "utf8", "-c", code], cwd=tmp_path, check=True)

    with Session.open(tmp_path / "orders.flowmill") as session:
        assert session.result("large").to_polars().rows() == [("Tea", 12)]


def test_the_example_project_file_opens_ready_to_run():
    with Session(project_from_json(code_in("format.md", "json"))) as session:
        assert session.status("large").state == "ready"


def test_the_example_chart_is_a_valid_chart():
    *imports, chart = code_in("charts-and-reports.md", "python").split("\n\n")
    names = {}
    exec("\n".join(imports), names)

    assert json.loads(eval(chart, names).data)["title"] == "Orders"


def test_the_example_script_keeps_the_large_amounts(session):
    variables = {"minimum": DeclaredVariable(type="integer", value=10)}
    session.apply("Declare", session.project.changed(variables=variables))
    session.add("table_input", {"cells": "amount\n5\n20\n"}, id="amounts")
    session.add("python_script", {"script": code_in("connections.md", "python")}, id="script")
    session.link("amounts", "script")

    session.execute_all().wait()

    assert session.result("script").to_polars().rows() == [(20,)]


def test_the_example_template_lists_the_late_orders(run_node):
    template = code_in("connections.md", "jinja")
    table = pl.DataFrame({"Customer": ["Ana"], "Due date": ["2026-03-02"]})

    result = run_node("text_converter", {"template": template}, table=table)

    assert result.data.decode().splitlines() == ["1 orders are late:", "- Ana: 2026-03-02"]


def test_the_architecture_names_only_files_that_exist():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = [*ROOT.glob("*/flowmill*/**/*.py"), *ROOT.glob("tests/**/*.py")]
    files = [path.as_posix() for path in paths]
    named = re.findall(r"`([a-z_/]+\.py)`", text)
    assert named and [name for name in named if not any(f.endswith(name) for f in files)] == []
