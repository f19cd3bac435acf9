import subprocess
import sys
from pathlib import Path


def test_a_kill_at_any_moment_loses_nothing_and_continue_finishes():
    script = Path(__file__).with_name("kills.py")

    ended = subprocess.run([sys.executable, script, "--kills", "8"], capture_output=True, text=True)

    assert ended.returncode == 0, ended.stderr
    for activity in ("executing", "saving", "exporting", "clearing"):
        assert f"2 {activity}" in ended.stdout
