import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from support.harness import add_given

LEFT = Qt.MouseButton.LeftButton
# Qt warns when an editor is committed after it has closed.
pytestmark = [pytest.mark.qt_log_level_fail("WARNING"), pytest.mark.qt_log_ignore("This plugin")]
PEOPLE = pl.DataFrame(
    {"id": [1, 2, 3, 4], "name": ["Ada Lovelace", "Ludwig van Beethoven", "Vincent van Gogh", None]}
)


@pytest.fixture
def dialog(analyst, qtbot):
    analyst.then(add_given(analyst.session, PEOPLE, "people"), "distinct", {}, "unique")
    analyst.look_at("people")
    analyst.choose(analyst.menu("name"), "Add column", "Column from examples…")
    dialog = analyst.dialog()
    dialog.activateWindow()
    qtbot.waitUntil(lambda: dialog.is_settled and dialog.isActiveWindow())
    return dialog


def click(qtbot, dialog, place):
    cell = dialog.table.visualRect(dialog.table.model().index(place, 0))
    qtbot.mouseClick(dialog.table.viewport(), LEFT, pos=cell.center())


def type_text(qtbot, dialog, text):
    for key in text:
        qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return if key == "\n" else key)
        QApplication.processEvents()
    qtbot.waitUntil(lambda: dialog.is_settled)


def test_examples_become_a_formula_step_in_one_undo_step(analyst, qtbot, dialog):
    before = analyst.session.project
    type_text(qtbot, dialog, "Lovelace\n")
    assert dialog.table.cells.suggested == ["Lovelace", "Beethoven", "Gogh", None]
    assert "empty in 1 of these 4 rows, first in row 4" in dialog.status.text()

    type_text(qtbot, dialog, "van Beethoven")
    assert dialog.formula.toPlainText() == 'TEXTAFTER([name], " ")'
    qtbot.mouseClick(dialog.add_button, LEFT)
    analyst.settle()

    assert analyst.column("New column") == ["Lovelace", "van Beethoven", "van Gogh", None]
    assert analyst.window.focusWidget() is analyst.grid
    links = {(link.source, link.target) for link in analyst.session.project.links}
    assert links == {("people", "formula"), ("formula", "unique")}
    analyst.session.undo()
    assert analyst.session.project == before


def test_the_dialog_says_when_no_formula_fits_and_never_overwrites_a_column(qtbot, dialog):
    type_text(qtbot, dialog, "Ada\n")
    click(qtbot, dialog, 2)
    type_text(qtbot, dialog, "painter\n")
    assert dialog.status.text().startswith("No formula fits these examples.")
    assert not dialog.add_button.isEnabled() and not dialog.table.cells.suggested

    click(qtbot, dialog, 2)
    qtbot.keyClick(dialog.table, Qt.Key.Key_Delete)
    qtbot.waitUntil(dialog.add_button.isEnabled)
    assert dialog.table.cells.suggested == ["Ada", "Ludwig", "Vincent", None]

    dialog.name.selectAll()
    qtbot.keyClicks(dialog.name, "name")
    qtbot.mouseClick(dialog.add_button, LEFT)
    assert 'There is a column "name" already' in dialog.problem.text()
    dialog.reject()
