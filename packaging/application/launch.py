"""The first script of the self-contained application."""

import runpy
import sys

# Scripts and models start `sys.executable` as an interpreter, and here that is this program.
match sys.argv[1:]:
    case ["-u", "-P", script, *arguments]:
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
        sys.argv = [script, *arguments]
        runpy.run_path(script, run_name="__main__")
    case ["-P", "-m", module, *arguments]:
        sys.argv = [module, *arguments]
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    case _:
        from flowmill_app.cli import main

        main()
