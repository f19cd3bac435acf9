"""The command line of a script that writes a page of the manual."""

from __future__ import annotations

import argparse
from pathlib import Path


def write_or_check(name: str, text: str, description: str | None) -> None:
    page = Path(__file__).parents[1] / "docs" / name
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--check", action="store_true", help="change nothing")
    if not parser.parse_args().check:
        page.write_text(text, encoding="utf-8", newline="\n")
    elif not page.exists() or page.read_text(encoding="utf-8") != text:
        raise SystemExit(f"docs/{name} is out of date. Run packaging/{parser.prog}.")
