def test_a_bundle_is_exported_and_opened_from_the_file_menu(user, tmp_path):
    (tmp_path / "in.csv").write_text("n\n1\n2\n")
    user.session.add("csv_source", {"path": "in.csv"}, id="source")
    user.run()
    user.session.save(tmp_path / "mine.flowmill")

    user.choose("File", "Export Bundle…")
    user.wait_until(lambda: user.dialog)
    user.click("Include 1 input file")
    user.click("Include every node's current result, the sources' rows too")
    user.click("Export…")
    user.give_file_name(tmp_path / "sent")
    user.wait_until(lambda: 'Exported "sent.flowmill-bundle".' in user.notices)
    user.choose("File", "Open Bundle…")
    user.give_file_name(tmp_path / "sent.flowmill-bundle")
    user.wait_until(lambda: user.session.folder == tmp_path / "sent")

    assert user.states() == {"source": "done"}
    assert (tmp_path / "sent" / "in.csv").read_text() == "n\n1\n2\n"
