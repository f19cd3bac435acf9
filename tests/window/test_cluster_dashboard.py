from PySide6.QtGui import QDesktopServices


def test_the_task_list_links_to_the_dashboard_of_a_task_on_a_cluster(user, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toString()))
    user.session.add("wait", {"seconds": 600}, id="pause")
    user.press("F5")
    user.wait_until(lambda: user.window.task_count.text() == "1 task running")
    user.click("1 task running")
    assert not user.window.tasks.dashboard.isVisible()
    user.session.tasks["pause"].dashboard = "http://127.0.0.1:8787/status"
    user.wait_until(user.window.tasks.dashboard.isVisible)
    user.click("Dashboard")
    assert opened == ["http://127.0.0.1:8787/status"]
    user.click("Stop all")
