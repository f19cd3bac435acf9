"""Writes docs/formulas.md from the table of functions. With --check, fails if it is stale."""

from __future__ import annotations

import argparse
from pathlib import Path

from flowmill.formula import FUNCTIONS, Function
from flowmill.formula.catalog import EXAMPLE_TABLE
from flowmill.formula.syntax import MAX_LENGTH, MAX_NESTING
from flowmill.formula.work import LONGEST_MADE_TEXT
from flowmill.values.arithmetic import MAX_DECIMAL_PLACES

REFERENCE = Path(__file__).parents[1] / "docs" / "formulas.md"
RULES = Path(__file__).with_name("formula_rules.md")


def rules() -> str:
    columns = (f"`[{name}]` ({', '.join(map(str, rows))})" for name, rows in EXAMPLE_TABLE.items())
    return RULES.read_text(encoding="utf-8").format(
        places=MAX_DECIMAL_PLACES,
        length=MAX_LENGTH,
        nesting=MAX_NESTING,
        longest_text=LONGEST_MADE_TEXT,
        example_columns=" and ".join(columns),
    )


def row(function: Function) -> str:
    others = [name for name, f in FUNCTIONS.items() if f.same_as == function.name]
    also = f" Also named {' and '.join(f'`{name}`' for name in others)}." if others else ""
    meaning = function.help.replace("*", r"\*").replace("$", r"\$") + also
    cells = (f"`{function.signature}`", meaning, f"`{function.example}`", f"`{function.result}`")
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def reference() -> str:
    lines = [rules()]
    functions = [FUNCTIONS[name] for name in sorted(FUNCTIONS) if not FUNCTIONS[name].same_as]
    for category in sorted({function.category for function in functions}):
        lines += [f"### {category}", "", "| Function | Gives | Example | Result |"]
        lines += ["| --- | --- | --- | --- |"]
        lines += [row(function) for function in functions if function.category == category]
        lines += [""]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    if not parser.parse_args().check:
        REFERENCE.write_text(reference(), encoding="utf-8", newline="\n")
    elif not REFERENCE.exists() or REFERENCE.read_text(encoding="utf-8") != reference():
        raise SystemExit("docs/formulas.md is stale. Run packaging/write_formula_reference.py.")


if __name__ == "__main__":
    main()
