from support.window_user import User


def test_an_analyst_builds_executes_stops_mends_saves_and_reopens(
    user, open_window, qtbot, tmp_path
):
    window = user.window
    (tmp_path / "orders.csv").write_text("item,quantity\nlamp,4\ndesk,12\npen,30\n")

    def fill_in(setting, text):
        user.wait_until(lambda: window.properties.form)
        user.type(window.properties.form.editor(setting).input, text)

    source = user.add_from_palette("csv source")
    fill_in("path", "orders.csv")
    large = user.add_from_palette("filter rows")
    fill_in("condition", "[quantity] > 10")
    wait = user.add_from_palette("delay")
    fill_in("seconds", "600")
    export = user.add_from_palette("csv export")
    fill_in("path", "large.csv")

    user.choose(user.node_menu(large), "Execute to here")
    user.wait_for_run()
    assert user.states() == {source: "done", large: "done", wait: "ready", export: "ready"}
    assert user.notices == ["Execution finished"]

    user.choose(user.node_menu(wait), "Execute")
    user.wait_until(lambda: window.task_count.text() == "1 task running")
    assert user.notices == ["Execution started"]
    user.click("Stop", window.toolbar)
    user.wait_for_run()
    assert user.states() == {source: "done", large: "done", wait: "ready", export: "ready"}
    assert not (tmp_path / "large.csv").exists()

    user.click_node(wait)
    fill_in("seconds", "0")
    user.click_node(large)
    fill_in("condition", "[amount] > 10")
    user.click("Run", window.toolbar)
    user.wait_for_run()
    assert user.states() == {source: "done", large: "failed", wait: "blocked", export: "blocked"}
    user.choose(user.node_menu(large), "Display error description")
    assert "amount" in user.dialog.text()
    user.click("OK")

    fill_in("condition", "[quantity] > 11")
    user.choose(user.node_menu(large), "Execute")
    user.wait_for_run()
    assert set(user.states().values()) == {"done"}
    written = (tmp_path / "large.csv").read_text("utf-8-sig")
    assert written.splitlines() == ["item,quantity", "desk,12", "pen,30"]

    user.press("Ctrl+S")
    user.give_file_name(tmp_path / "orders")
    assert window.close()

    again = User(open_window(), qtbot)
    again.press("Ctrl+O")
    again.give_file_name(tmp_path / "orders.flowmill")
    assert again.states() == {source: "done", large: "done", wait: "done", export: "done"}
    again.choose(again.node_menu(large), "View results")
    grid = again.window.results.viewer.grid
    again.wait_until(lambda: again.window.results.is_settled and grid.rows.count == 2)
    assert [grid.text_at(row, "item") for row in (0, 1)] == ["desk", "pen"]
    assert len(again.session.iterations.list()) == 4
