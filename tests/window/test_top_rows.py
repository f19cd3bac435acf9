"""The top of a file in a source's form."""

from flowmill_app.window.forms.top_rows import TopRows


def test_the_form_marks_the_header_and_a_click_chooses_another(user, tmp_path):
    (path := tmp_path / "bank.csv").write_text(
        "Account,Giro\nBalance,310.20\n\nDate,Payee,Amount\n,,EUR\n"
        "2024-04-02,Bakery,-8.40\n2024-04-05,Salary,2150\n"
    )
    user.session.add("csv_source", {"path": str(path)}, id="bank")
    user.window.workspace.select(["bank"])
    user.wait_until(lambda: user.window.properties.findChild(TopRows))
    grid = user.window.properties.findChild(TopRows).grid

    def lines(is_marked):
        return [n + 1 for n in range(grid.rowCount()) if is_marked(grid.item(n, 0).font())]

    user.wait_until(grid.isVisible)
    assert grid.item(1, 1).text() == "310.20"
    assert lines(lambda font: font.bold()) == [4]
    assert lines(lambda font: font.strikeOut()) == [1, 2, 5]

    user.click_row(grid, grid.item(1, 0))

    user.wait_until(lambda: lines(lambda font: font.bold()) == [2])
    assert user.session.project.node("bank").settings["header_row"] == 2
    assert lines(lambda font: font.strikeOut()) == [1]
