import pytest


def banner_of(user, node_id):
    user.click_node(node_id)
    content = user.window.results.content
    user.wait_until(lambda: content.is_preview and content.is_settled)
    return content.banner.heading.text(), content.banner.toolTip()


@pytest.mark.parametrize("is_read", [False, True])
@pytest.mark.parametrize("rows", [50_000, 50_001])
def test_a_preview_warns_of_lacking_rows_only_if_some_were_not_read(user, tmp_path, rows, is_read):
    (tmp_path / "n.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(rows)))
    user.session.add("csv_source", {"path": "n.csv"}, id="source")
    user.session.add("filter_rows", {"condition": "[n] < 5"}, id="few")
    user.session.add("sort", {"by": [{"column": "n"}]}, id="sorted")
    user.session.link("source", "few")
    user.session.link("few", "sorted")
    if is_read:
        user.session.execute_to("source").wait()
    heading, text = banner_of(user, "sorted")
    assert heading == ("Preview: 5 rows" if rows == 50_000 else "Preview of a sample")
    assert ("may be lacking" in text) == (rows > 50_000)


def test_an_output_that_a_node_did_not_give_says_why(user):
    user.session.add("table_input", {"cells": "x\ty\n" + "1\ta\n2\ta\n8\tb\n9\tb\n" * 5}, id="rows")
    user.session.add("train_model", {"target": "y", "method": "decision_tree"}, id="train")
    user.session.add("evaluate", id="evaluate")
    for link in (("rows", "train"), ("train", "evaluate.model"), ("rows", "evaluate.table")):
        user.session.link(*link)
    assert user.session.execute_all().wait().ok
    user.window.workspace.results_requested.emit("evaluate", "residuals")
    heading = user.window.results.content.empty.heading
    user.wait_until(lambda: heading.text() == "Only a model of numbers has residuals")


def test_compare_iterations_opens_on_the_last_two_runs_that_finished(user):
    user.session.add("table_input", id="table")
    user.session.add("sort", {"by": [{"column": "n"}]}, id="sorted")
    user.session.link("table", "sorted")
    for cells in ("n\n1", "other\n1", "n\n1\n2", "other\n2"):
        user.session.configure("table", {"cells": cells})
        user.run()
    user.wait_until(lambda: len(user.window.history.model.iterations) == 4)
    user.session.add("distinct", id="never_run")
    user.click_node("never_run")
    user.choose("Workflow", user.window.workspace.actions["history.compare"].text())
    dialog = user.dialog
    assert (dialog.after.currentIndex(), dialog.before.currentIndex()) == (1, 3)
    user.wait_until(lambda: dialog.tabs.tabText(0) == "Added (1)")
    user.click("Close")


def test_a_small_table_after_an_undecided_branch_is_not_called_a_sample(user):
    user.session.add("table_input", {"cells": "n\n1\n2"}, id="table")
    user.session.add("if_branch", {"condition": "[n] > 5"}, id="if")
    user.session.add("distinct", id="later")
    user.session.link("table", "if")
    user.session.link("if", "later")
    heading, text = banner_of(user, "later")
    assert heading == "Preview"
    assert "both of its branches" in text
    assert "lacking" not in text


@pytest.mark.parametrize("file_changes", [False, True])
def test_undo_after_a_run_shows_the_kept_result_if_its_input_is_the_same(
    user, tmp_path, file_changes
):
    (tmp_path / "n.csv").write_text("n\n1\n2\n3\n")
    session = user.session
    session.add("csv_source", {"path": "n.csv"}, id="source")
    session.add("filter_rows", {"condition": "[n] > 1"}, id="few")
    session.add("distinct", id="later")
    session.add("csv_export", {"path": "out.csv"}, id="export")
    for link in (("source", "few"), ("few", "later"), ("later", "export")):
        session.link(*link)
    user.run()
    session.configure("few", {"condition": "[n] > 2"})
    if file_changes:
        (tmp_path / "n.csv").write_text("n\n7\n8\n9\n")
    user.run()
    user.click_node("few")

    user.choose("Edit", "Undo Change settings")

    state, content = "ready" if file_changes else "done", user.window.results.content
    assert user.states() == {"source": "done", "few": state, "later": state, "export": "ready"}
    user.wait_until(lambda: content.is_settled)
    rows = content.viewer.grid.rows.count
    assert (content.is_preview, rows) == ((True, 3) if file_changes else (False, 2))
    user.choose("Edit", "Redo Change settings")
    assert user.states()["later"] == "done"


def test_an_input_does_not_mark_the_columns_that_the_node_before_made(user):
    user.session.add("table_input", {"cells": "n\n1"}, id="table")
    user.session.add("formula", {"formulas": [{"column": "m", "formula": "2"}]}, id="formula")
    user.session.link("table", "formula")
    banner_of(user, "formula")
    viewer = user.window.results.viewer
    user.wait_until(lambda: viewer.to_change.text() == "1 new")

    user.add_from_palette("join")

    user.wait_until(lambda: not viewer.to_change.isVisible())
    assert viewer.grid.rows.columns == ["n", "m"]
