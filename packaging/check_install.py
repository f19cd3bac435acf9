"""Installs Flowmill as a user would, then runs an example outside the checkout. Needs uv and git.

python packaging/check_install.py PYTHON...       the wheel and a git URL, on each Python
python packaging/check_install.py --program FILE  a self-contained application
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
EVERY_NODE = CHECKOUT / "tests" / "faults" / "every_node.zip"
PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"


def run(*command, **options):
    ended = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    if ended.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def check_program(program, folder):
    """Runs an example, then nearly every node type, then opens the example in the window."""
    folder.mkdir()
    environment = {
        **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        "XDG_CONFIG_HOME": str(folder / "config"),
        "XDG_DATA_HOME": str(folder / "data"),
    }
    environment.setdefault("QT_QPA_PLATFORM", "offscreen")
    there = {"cwd": folder, "env": environment}
    example = run(program, "examples", "examples", **there).splitlines()[0]
    run(program, "run", example, **there)
    ran = json.loads(run(program, "run", _every_node(folder / "all"), "--json", **there))

    with subprocess.Popen([program, example], stderr=subprocess.PIPE, **there) as window:
        # The window notes a project as recent once it has opened it.
        end = time.monotonic() + 60
        while window.poll() is None and not _mentions(folder / "config", Path(example).name):
            if time.monotonic() > end:
                window.kill()
            time.sleep(0.2)
        time.sleep(4)
        alive = window.poll() is None
        window.kill()
        said = window.stderr.read().decode(errors="replace")
    if not alive or "Traceback" in said:
        sys.exit(f"The window failed:\n{said}")
    return f"ran an example and {len(ran['executed'])} nodes, and opened the window"


def _every_node(folder):
    shutil.unpack_archive(EVERY_NODE, folder)
    [file] = folder.glob("*.flowmill")
    project = json.loads(file.read_bytes())
    for needs_a_server in ("rest_request", "send_email"):
        project["nodes"][needs_a_server]["disabled"] = True
    file.write_text(json.dumps(project))
    return file


def _mentions(folder, text):
    return any(text in file.read_text("utf-8") for file in folder.rglob("*.json"))


def check_installs(pythons, scratch):
    run("uv", "build", "--wheel", "--out-dir", scratch, CHECKOUT)
    [wheel] = scratch.glob("*.whl")
    for number, python in enumerate(pythons):
        for name, source in {"wheel": wheel, "git URL": f"git+{CHECKOUT.as_uri()}"}.items():
            place = scratch / f"{name} {number}"
            run("uv", "venv", "--python", python, place, cwd=scratch)
            run("uv", "pip", "install", "--python", place, source, cwd=scratch)
            version = run(place / PROGRAMS / "python", "--version").strip()
            outcome = check_program(place / PROGRAMS / "flowmill", place / "work")
            print(f"{version}, {name}: {outcome}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable])
    parser.add_argument("--program", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.program:
            print(check_program(options.program.resolve(), Path(scratch, "work")))
        else:
            check_installs(options.pythons, Path(scratch))
