import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "plugins.md"


def python(folder, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_documented_plugin_installs_and_runs(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    source, installed = tmp_path / "source", tmp_path / "installed"
    source.mkdir()
    (source / "pyproject.toml").write_text(blocks["toml"])
    (source / "cap_values.py").write_text(blocks["python"])
    (tmp_path / "scores.flowmill").write_text(blocks["json"])
    (tmp_path / "scores.csv").write_text("name,score\na,40\nb,140\n")

    python(source, "-c", "from setuptools import build_meta; build_meta.build_wheel('dist')")
    # A pure Python wheel is installed by unpacking it, which needs no installer or network.
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(installed)

    def flowmill(*arguments):
        program = "from flowmill_app.cli import main; raise SystemExit(main())"
        return python(tmp_path, "-c", program, *arguments, PYTHONPATH=str(installed))

    flowmill("run", "scores.flowmill")
    shown = json.loads(flowmill("show", "scores.flowmill", "capped", "--format", "json"))

    assert shown["rows"] == [["a", 40], ["b", 100]]
    assert [message["text"] for message in shown["messages"]] == ["Capped 1 value."]
