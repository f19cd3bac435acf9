"""The interface's longest stall, and the time to the answer, for gestures in the result grid.

Without a display it uses Qt's offscreen platform.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

STALL_LIMIT_MS = 100
WIDE_COLUMNS = 2000
# A column, and the way through its menu.
MENU_STEPS = (
    ("code", "Split", "At hyphens"),
    ("price", "Add column", "Running total", "Within each shop"),
    ("price", "Add column", "Rank, largest first", "Over all rows"),
    ("price", "Add column", "Share of total", "Within each shop"),
    ("price", "Add column", "Difference from the previous row", "Within each shop"),
    ("price", "Clean values", "Round to 1 place"),
    ("shop", "Sort, keep or add rows", "Keep the highest or latest", "day"),
    ("copies", "Sort, keep or add rows", "Repeat each row by this count"),
    ("day", "Sort, keep or add rows", "A row for each month", "As many as copies"),
    ("shop", "Group by", "Mean of", "price"),
    ("shop", "Group by", "True count of paid"),
)


def write_orders(path: Path, rows: int) -> None:
    n = pl.int_range(rows)
    pl.select(
        code=pl.format("A-{}", n),
        shop=pl.format("Shop {}", n * n % 97),
        price=(n * 7919 % 100_000).cast(pl.Decimal(38, 2)) / 100,
        paid=n % 3 == 0,
        copies=n % 2 + 1,
        day=pl.date(2024, 1, 1) + pl.duration(days=n % 700),
    ).write_parquet(path)


def measure(path: Path) -> None:
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication, QMenu

    from flowmill.session import Session
    from flowmill_app.window.main_window import MainWindow
    from flowmill_app.window.process import keep_responsive
    from flowmill_app.window.results.dialogs import ValuesDialog
    from flowmill_app.window.results.name_editor import NameEditor

    application = QApplication([])
    session = Session()
    source = session.add("parquet_source", {"path": str(path)})
    session.execute_all().wait()
    window = MainWindow(session)
    window.resize(1366, 768)
    keep_responsive(window)
    window.show()
    # The first painting and the preloading belong to starting, not to a gesture.
    QTest.qWait(2000)
    viewer = window.results.viewer
    grid = viewer.grid

    def timed(name: str, gesture: Callable[[], object], is_done: Callable[[], object]) -> None:
        """Print the stall by the clock, and in the interface thread's own processor time."""
        started, step, stall, work = time.perf_counter(), gesture, 0.0, 0.0
        while step is gesture or not (is_done() and window.results.is_settled):
            clock, processor = time.perf_counter(), time.thread_time()
            step()
            stall = max(stall, time.perf_counter() - clock)
            work = max(work, time.thread_time() - processor)
            step = application.processEvents
            time.sleep(0.002)
        verdict = "" if stall * 1000 <= STALL_LIMIT_MS else "  over the limit"
        figures = f"stall {stall * 1000:4.0f} ms ({work * 1000:3.0f} ms of work)"
        print(f"{name:36}{figures}, answer {time.perf_counter() - started:5.2f} s{verdict}")

    def values():
        return window.findChildren(ValuesDialog)[-1].values

    def choose(column: str, *titles: str) -> None:
        grid.header.menu_requested.emit(grid.rows.columns.index(column), window.pos())
        menu = popup = application.activePopupWidget()
        for title in titles:
            [entry] = [action for action in menu.actions() if action.text() == title]
            menu = next((m for m in menu.findChildren(QMenu) if m.menuAction() is entry), None)
        popup.close()
        entry.trigger()

    def rename(column: str) -> None:
        grid.header.double_clicked.emit(grid.rows.columns.index(column))
        field = grid.findChildren(NameEditor)[-1]
        field.setText("new name")
        QTest.keyClick(field, Qt.Key.Key_Return)

    def delete() -> None:
        grid.select_column(0)
        viewer.commands["remove_columns"].trigger()

    def show_source() -> None:
        while len(session.project.nodes) > 1:
            session.undo()
        window.workspace.select([source])
        while not (grid.rows and window.results.is_settled):
            application.processEvents()

    def step(name: str, add: Callable[[], object]) -> None:
        before = grid.rows.table

        def is_shown() -> bool:
            is_final = not (session.is_running or window.results.content.is_preview)
            return bool(grid.rows and grid.rows.table is not before and is_final)

        timed(name, add, is_shown)

    timed("show the table", lambda: window.workspace.select([source]), lambda: grid.rows)
    timed("open a column's menu", viewer.commands["column_menu"].trigger, lambda: True)
    application.activePopupWidget().close()
    timed("add up all cells", grid.selectAll, lambda: True)
    for column in ("shop", "code"):
        show = lambda column=column: viewer.ask_values(column, print)  # noqa: E731
        timed(f"list the values of {column}", show, lambda: values().is_settled)
        timed("search them", lambda: values().search.setText("12"), lambda: values().is_settled)
        values().window().close()
    profiles = viewer.commands["profiles"].trigger
    timed("profile every column", profiles, lambda: len(grid.header.profiles) == 6)
    profiles()
    step("move a column", lambda: grid.header.column_moved.emit(2, 0))
    step("move another (merges)", lambda: grid.header.column_moved.emit(3, 0))
    step("delete a column (merges)", delete)
    for column, *titles in MENU_STEPS:
        show_source()
        step(titles[1], partial(choose, column, *titles))
    step("rename its result (merges)", lambda: rename(grid.rows.columns[-1]))
    show_source()
    target = path.with_name("orders.csv")
    timed("ask where to export", viewer.commands["export"].trigger, lambda: True)
    dialog = application.activeModalWidget()
    dialog.selectFile(str(target))
    timed("export", dialog.accept, lambda: target.exists() and not session.is_running)

    wide = session.add("parquet_source", {"path": str(path.with_name("wide.parquet"))})
    session.link(wide, chooser := session.add("select_columns"))
    window.workspace.select([chooser])
    listed = window.properties.form.editor("columns").model
    timed("list 2,000 columns", lambda: None, lambda: listed.rowCount() == WIDE_COLUMNS)

    def is_removed(row: int) -> bool:
        entries = session.project.node(chooser).settings.get("columns")
        return bool(entries) and not entries[row].get("keep", True)

    for row in range(3):
        untick = partial(listed.edited.emit, row, "keep", False)
        timed("untick one of them", untick, partial(is_removed, row))
    window.shut_down()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as folder:
        write_orders(Path(folder, "orders.parquet"), parser.parse_args().rows)
        wide = pl.DataFrame({f"column {n}": range(100) for n in range(WIDE_COLUMNS)})
        wide.write_parquet(Path(folder, "wide.parquet"))
        measure(Path(folder, "orders.parquet"))


if __name__ == "__main__":
    main()
