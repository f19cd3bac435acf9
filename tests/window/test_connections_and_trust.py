import json
import shutil
import sqlite3
from contextlib import closing

import keyring
import pytest
from keyring.backend import KeyringBackend
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from flowmill._util.preferences import user_config_folder, user_data_folder
from flowmill.connections import Connections, log_in
from flowmill.planning.fold import fold
from flowmill.project import components
from flowmill_resources import copy_examples, examples
from support import servers


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, name):
        return self.secrets.get(name)

    def set_password(self, service, name, secret):
        self.secrets[name] = secret

    def delete_password(self, service, name):
        del self.secrets[name]


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := MemoryKeyring())
    return ring.secrets


def project_file(folder, script="open('ran', 'w')"):
    folder.mkdir(exist_ok=True)
    (folder.parent / "private.csv").write_text("salary\n1\n")
    nodes = {
        "outside": {"type": "csv_source", "settings": {"path": "../private.csv"}},
        "save": {"type": "csv_export", "settings": {"path": "copy.csv"}},
        "script": {"type": "python_script", "settings": {"script": script}},
        "timer": {"type": "scheduler", "settings": {}},
    }
    path = folder / "theirs.flowmill"
    path.write_text(json.dumps({"format": 1, "nodes": nodes, "links": [["outside", "save"]]}))
    return path


def is_trusted_on_opening(user, path):
    user.window.documents.open(path)
    return not user.window.banners.untrusted.isVisible()


def test_a_project_from_elsewhere_does_nothing_until_it_is_trusted(user, tmp_path):
    assert not is_trusted_on_opening(user, path := project_file(tmp_path / "download"))
    assert user.session.inspector.columns(user.session.view, "save").inputs == {"table": None}
    user.press("F5")
    capabilities = user.dialog.capabilities
    listed = [capabilities.topLevelItem(n).text(2) for n in range(capabilities.topLevelItemCount())]
    assert listed == ["open('ran', 'w')", "copy.csv", "../private.csv"]
    QTest.keyClick(user.dialog, Qt.Key.Key_Return)
    assert (user.dialog, user.session.is_running) == (None, False)
    user.choose("Workflow", "Start Workflow")
    user.click("Cancel")
    assert [file.name for file in path.parent.iterdir()] == [path.name]

    user.press("F5")
    user.click("Trust and execute")
    user.wait_for_run()
    assert (path.parent / "ran").exists()
    assert not user.window.banners.untrusted.isVisible()


def test_trust_lasts_through_own_edits_but_not_for_a_copy_or_another_content(user, tmp_path):
    user.window.documents.open(path := project_file(tmp_path / "download"))
    user.click("Review…")
    user.click("Trust")
    user.session.configure("script", {"script": "print('mine')"})
    user.press("Ctrl+S")
    assert is_trusted_on_opening(user, path)
    assert not is_trusted_on_opening(user, shutil.copytree(path.parent, tmp_path / "b") / path.name)
    assert not is_trusted_on_opening(user, project_file(path.parent, "print('theirs')"))
    user.press("Ctrl+S")
    assert not is_trusted_on_opening(user, path)


@pytest.mark.parametrize(("is_trusted", "is_gone"), [(True, False), (False, False), (False, True)])
def test_recovered_work_is_as_trusted_as_it_was(user, tmp_path, is_trusted, is_gone):
    user.window.documents.open(path := project_file(tmp_path / "download"))
    if is_trusted:
        user.click("Review…")
        user.click("Trust")
    user.session.add("wait", id="unsaved")
    copies = user_data_folder() / "recovery"
    user.wait_until(lambda: list(copies.glob("[!.]*.json")))
    # What a crash leaves is a copy that nobody holds.
    shutil.copy(next(copies.glob("[!.]*.json")), copies / "lost.json")
    user.session.undo()
    user.window.documents.new()
    if is_gone:
        path.unlink()

    user.window.documents.offer_recovery()
    user.click("Recover")
    assert user.session.project.has_node("unsaved")
    user.wait_until(lambda: user.window.banners.untrusted.isVisible() != is_trusted)
    assert user.window.trust.is_trusted == is_trusted


def test_an_example_needs_no_trust_wherever_it_is_copied_until_it_differs(user, tmp_path):
    [path] = [p for p in copy_examples(tmp_path / "a") if p.stem == "Sales by region"]
    assert is_trusted_on_opening(user, path)

    [changed] = [p for p in copy_examples(tmp_path / "b") if p.name == path.name]
    changed.write_text(changed.read_text("utf-8").replace("totals.csv", "other.csv"), "utf-8")
    assert not is_trusted_on_opening(user, changed)

    [linked] = [p for p in copy_examples(tmp_path / "c") if p.name == path.name]
    (linked.parent / "totals.csv").symlink_to(tmp_path / "outside.csv")
    assert not is_trusted_on_opening(user, linked)


def test_own_projects_and_unchanged_examples_need_no_trust(user, tmp_path):
    user.session.add("python_script")
    user.session.save(tmp_path / "mine.flowmill")
    assert is_trusted_on_opening(user, tmp_path / "mine.flowmill")
    user.window.documents.open_example(
        next(e for e in examples() if e.title == "Two serial writes")
    )
    assert user.window.trust.is_trusted


def paste(user):
    user.window.canvas.viewport.setFocus()
    user.choose("Edit", "Paste")


def test_pasted_nodes_from_elsewhere_enter_only_once_trusted(user, tmp_path):
    QGuiApplication.clipboard().setText(project_file(tmp_path / "mail").read_text())
    paste(user)
    assert user.dialog.capabilities.topLevelItem(0).text(2) == "open('ran', 'w')"
    user.click("Cancel")
    assert not user.session.project.nodes
    paste(user)
    user.click("Trust and add")
    assert user.session.project.has_node("script")


@pytest.mark.parametrize("is_trusted", [True, False])
def test_copied_nodes_are_as_trusted_as_their_project(user, tmp_path, is_trusted):
    user.window.documents.open(project_file(tmp_path / "download"))
    if is_trusted:
        user.click("Review…")
        user.click("Trust")
    user.click_node("script")
    user.choose("Edit", "Copy")
    user.window.documents.new()
    paste(user)
    assert user.session.project.has_node("script") == is_trusted == (user.dialog is None)


def test_a_component_file_asks_unless_the_user_saved_it_as_it_is(user):
    script = user.session.add("python_script", {"script": "print('mine')"})
    project, component, _ = fold(user.session.project, [script], "component", "Tidy")
    user.session.apply("Fold", project)
    user.click_node(component)
    user.window.workspace.actions.update()
    user.window.workspace.actions["component.save"].trigger()
    user.dialog.accept()
    user.add_from_palette("tidy")
    assert (user.dialog, len(user.session.project.nodes)) == (None, 2)

    [file] = components.library_folder().iterdir()
    file.write_text(file.read_text().replace("mine", "theirs"))
    user.add_from_palette("tidy")
    assert user.dialog.capabilities.topLevelItem(0).text(2) == "print('theirs')"
    assert len(user.session.project.nodes) == 2
    user.click("Trust and add")
    assert len(user.session.project.nodes) == 3


def test_repeating_a_write_asks_despite_the_preference_and_after_an_edit(user, tmp_path):
    def count():
        with closing(sqlite3.connect(tmp_path / "log.sqlite")) as log:
            return log.execute("SELECT count(*) FROM log").fetchone()[0]

    rows = user.session.add("table_input", {"cells": "n\n1\n"})
    user.session.link(
        rows, user.session.add("database_export", {"path": "log.sqlite", "table": "log"})
    )
    user.run()
    user.press("F5")
    assert "Append log in log.sqlite" in user.dialog.text()
    user.click("Cancel")
    user.session.configure(rows, {"cells": "n\n2\n"})
    user.press("F5")
    assert count() == 1
    user.click("Send again")
    user.wait_for_run()
    assert count() == 2


def test_a_connection_is_added_from_a_node_tested_renamed_and_removed(user, secrets, monkeypatch):
    def enter(setting, text):
        user.type(user.dialog.form.editor(setting).input, text)

    def verdict():
        user.click("Test")
        user.wait_until(lambda: user.dialog.verdict.text() != "Connecting…")
        return user.dialog.verdict.text()

    def guarded(seen):
        return "" if seen.headers["authorization"] == "Bearer made-up-token" else (401, "", {})

    monkeypatch.setenv("NO_PROXY", servers.HOST)
    user.window.workspace.select([user.session.add("rest_request", id="request")])
    user.wait_until(lambda: user.window.properties.form)
    user.window.properties.form.editor("connection").manage.trigger()
    enter("name", "api")
    assert "Give a URL" in verdict()
    with servers.WebServer(guarded) as server:
        enter("url", server.url)
        assert "refusing the password or token" in verdict()
        user.type(user.dialog.secret, "made-up-token")
        assert verdict().startswith("Connected")
    user.click("Save")
    user.window.workspace.commit_requested.emit()
    assert user.session.project.node("request").settings == {"connection": "api"}
    assert log_in("api", ()).secret == "made-up-token"
    assert "made-up-token" not in (user_config_folder() / "connections.json").read_text()

    user.choose("Workflow", "Connections…")
    enter("name", "orders")
    user.click("Save")
    assert secrets == {"orders": "made-up-token"}
    user.choose("Workflow", "Connections…")
    user.click("Remove")
    user.click("Remove")
    user.click("Cancel")
    assert (Connections.load().names(), secrets) == ([], {})


def test_a_mail_connection_with_oauth_is_set_up_and_tested(user, secrets, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", servers.HOST)
    with (
        servers.mail_server(tmp_path) as (mail, _),
        servers.WebServer(lambda _: {"access_token": servers.TOKEN}) as tokens,
    ):
        oauth = {"sign_in": "oauth", "client_id": "old", "token_url": tokens.url}
        servers.add_connection("office", "mail", **mail, **oauth, secret_from="keyring")
        user.choose("Workflow", "Connections…")
        user.type(user.dialog.form.editor("client_id").input, "reports")
        assert user.dialog.secret.accessibleName() == "Client secret"
        user.type(user.dialog.secret, "made-up-secret")
        user.click("Test")
        user.wait_until(lambda: user.dialog.verdict.text() != "Connecting…")
        assert user.dialog.verdict.text() == "Connected. No mail was sent."
    user.click("Save")
    assert b"client_id=reports&client_secret=made-up-secret" in tokens.seen[0].body
    assert secrets == {"office": "made-up-secret"}
    assert "made-up-secret" not in (user_config_folder() / "connections.json").read_text()


def test_notify_shows_in_the_window(user, monkeypatch):
    monkeypatch.setenv("PATH", "")
    user.session.add("notify", {"message": "All done"})
    user.run()
    assert "Flowmill: All done" in user.notices
