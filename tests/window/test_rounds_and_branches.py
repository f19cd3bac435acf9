"""What the window shows in and after components that repeat, and beside branches not taken."""

import pytest

from flowmill_app.window.forms.field import FieldMessage
from support.canvas_user import CTRL, CanvasUser
from support.flowcharts import fold


class Analyst(CanvasUser):
    def select(self, node_id):
        self.look()
        self.click(self.at(node_id))
        self.qtbot.waitUntil(lambda: self.window.results.is_settled)

    def open(self, node_id):
        self.look()
        self.double_click(self.at(node_id), CTRL)

    def column(self, name):
        results = self.window.results
        self.qtbot.waitUntil(lambda: results.is_settled)
        assert results.content.table_ref, "no rows are on show"
        grid = results.viewer.grid
        return [grid.text_at(place, name) for place in range(grid.rows.count)]

    def variables(self):
        table = self.window.properties.variables.table
        items = map(table.topLevelItem, range(table.topLevelItemCount()))
        return {item.text(0): item.text(1) for item in items}

    def field_notes(self):
        notes = self.window.properties.findChildren(FieldMessage)
        return [note.words.text() for note in notes if note.isVisible()]


@pytest.fixture
def user(window, qtbot):
    return Analyst(window, qtbot)


def formula(column, text):
    return "formula", {"formulas": [{"column": column, "formula": text}]}


def by_region(user, text):
    user.chain(people="csv_source", number="row_number", tag=formula("tag", text), end="row_number")
    (user.session.folder / "people.csv").write_text("name,region\nAda,N\nBo,S\nCy,N\n")
    user.session.configure("end", {"name": "place"})
    fold(user.session, "number", "tag", repeat="per_group", group_by=["region"])


@pytest.mark.parametrize("executed", [False, True])
def test_inside_a_component_that_repeats_the_first_round_is_previewed(user, qtbot, executed):
    by_region(user, '$region & "!"')
    if executed:
        user.run()

    user.open("component")
    user.select("component/tag")

    assert (user.column("name"), user.column("tag")) == (["Ada", "Cy"], ["N!", "N!"])
    assert "first round" in user.window.results.content.banner.text.text()
    qtbot.waitUntil(lambda: user.variables() == {"region": "N"})
    assert user.field_notes() == []
    assert user.session.inspector.problems(user.session.view) == {}


def test_inside_a_loop_the_last_round_is_shown(user):
    user.chain(start="csv_source", step=formula("n", "MIN([n] + $round, 5)"))
    (user.session.folder / "people.csv").write_text("n\n0\n")
    user.session.configure("start", {"path": "people.csv"})
    user.session.link("step", user.session.add("row_number"))
    fold(user.session, "step", repeat="until")
    user.run()

    user.open("component")
    user.select("component/step")

    assert user.column("n") == ["5"]
    assert "last round" in user.window.results.content.banner.text.text()
    assert user.field_notes() == []


def test_a_name_that_no_round_sets_is_still_flagged(user, qtbot):
    by_region(user, "$regoin")
    qtbot.waitUntil(lambda: "no variable $regoin" in user.tip(user.at("component")))

    user.open("component")
    user.select("component/tag")

    qtbot.waitUntil(lambda: any("no variable $regoin" in note for note in user.field_notes()))


def test_without_rows_a_rounds_variable_is_no_error(user):
    by_region(user, "$region")
    (user.session.folder / "people.csv").write_text("name,region\n")

    assert user.session.inspector.problems(user.session.view) == {}


@pytest.mark.parametrize("name", ["*", "^a$"])
def test_a_round_is_previewed_whatever_its_column_is_named(user, name):
    by_region(user, f"${{{name}}}")
    (user.session.folder / "people.csv").write_text(f"name,{name}\nAda,N\nBo,S\nCy,N\n")
    user.session.configure("component", {"repeat": "per_group", "group_by": [name]})

    user.select("component")

    assert user.column("tag") == ["N", "N"]


def each_file(user):
    user.chain(people="csv_source", read="row_number", end="row_number")
    folder, session = user.session.folder, user.session
    (folder / "people.csv").write_text("file\na.csv\nb.csv\n")
    (folder / "a.csv").write_text("x\n1\n2\n")
    (folder / "b.csv").write_text("x\n3\n")
    fold(session, "read", repeat="per_row")
    session.remove("component/read")
    session.add("csv_source", {"path": {"variable": "file"}}, id="component/read")
    session.link(
        "component/read", f"component/@out.{next(iter(user.nodes()['component'].outputs))}"
    )


def test_the_columns_of_each_file_are_known_before_a_run_and_follow_the_list(user):
    each_file(user)

    user.select("end")
    assert user.column("x") == ["1", "2"]

    (user.session.folder / "people.csv").write_text("file\nb.csv\n")
    user.select("component")
    assert user.column("x") == ["3"]


def test_an_untrusted_list_cannot_make_a_preview_read_outside_its_folder(user, tmp_path_factory):
    each_file(user)
    outside = tmp_path_factory.mktemp("outside") / "private.csv"
    outside.write_text("x\n9\n")
    (user.session.folder / "people.csv").write_text(f"file\n{outside}\n")
    inspector, view = user.session.inspector, user.session.view
    assert inspector.preview(view, "component/read").outputs["table"].rows() == [(9,)]

    inspector.confined = True

    assert inspector.preview(view, "component/read").outputs["table"] is None


def branches(user):
    check = "if_branch", {"condition": "[age] > 50"}
    user.chain(people="csv_source", check=check, yes=formula("tag", '"yes"'), both="merge")
    user.session.add(*formula("tag", '"no"'), id="no", position=(480, 280))
    user.session.link("check.else", "no")
    user.session.link("no", "both")


def test_a_preview_leaves_out_the_branch_that_was_not_taken(user):
    branches(user)
    user.select("both")
    assert len(user.column("tag")) == 6
    assert "both of its branches" in user.window.results.content.banner.text.text()

    user.session.execute_to("check").wait()
    user.select("yes")
    user.select("both")

    assert user.column("tag") == ["yes"] * 3
    assert "both of its branches" not in user.window.results.content.banner.text.text()


def test_a_skipped_component_says_which_node_does_not_lead_to_it(user):
    branches(user)
    user.run()
    user.select("no")

    user.menu(user.at("no"), "Create Metanode")

    assert 'because "check" does not lead here' in user.tip(user.at("metanode"))


def test_a_new_columns_header_has_room_for_its_mark(user):
    user.chain(people="csv_source", tag=formula("t", "1"))
    user.run()
    user.select("people")

    user.select("tag")

    grid = user.window.results.viewer.grid
    assert grid.header.changes == {"t": "new"}
    assert grid.columnWidth(2) >= grid.header.width_for("t")


@pytest.mark.parametrize("folded", [["check"], ["yes", "no"]])
def test_an_output_of_a_metanode_that_was_not_taken_says_so(user, folded):
    branches(user)
    user.run()
    fold(user.session, *folded, kind="metanode")
    user.look()

    user.click(user.port("metanode", list(user.nodes()["metanode"].outputs)[1]))

    assert "not taken" in user.window.results.content.empty.heading.text()


def test_the_nodes_inside_a_skipped_component_that_repeats_are_skipped(user):
    branches(user)
    user.session.add("csv_source", {"path": "people.csv"}, id="list", position=(100, 400))
    user.session.add("row_number", id="inner", position=(300, 400))
    user.session.link("list", "inner")
    fold(user.session, "inner", repeat="per_row")
    user.session.link("no.order", "component.order")
    user.run()

    user.open("component")

    assert 'Skipped, because "no"' in user.tip(user.at("component/inner"))


def test_converting_a_metanode_keeps_the_results_after_it(user, qtbot):
    branches(user)
    user.run()
    fold(user.session, "yes", "no", kind="metanode")
    user.look()

    user.menu(user.at("metanode"), "Metanode", "Convert to Component")

    assert user.session.status("both").state == "done"
    qtbot.waitUntil(lambda: user.window.properties.title.text() == "Component")


def test_converting_is_refused_where_it_would_put_a_node_on_a_branch(user):
    branches(user)
    for id, y in (("waiting", 400), ("free", 520)):
        user.session.add("csv_source", {"path": "people.csv"}, id=id, position=(670, y))
    user.session.link("no.order", "waiting.order")
    fold(user.session, "waiting", "free", kind="metanode")
    user.look()

    user.menu(user.at("metanode"), "Metanode", "Convert to Component")

    assert user.nodes()["metanode"].type == "metanode"
    assert '"free" would depend on another branch' in user.notices[-1]


def test_a_refused_fold_names_the_node_that_lies_between(user):
    branches(user)
    user.select("people")
    user.click(user.at("yes"), CTRL)

    user.menu(user.at("yes"), "Create Metanode")

    assert user.notices[-1].startswith('"check" is not selected')


def test_a_component_tells_on_the_canvas_that_it_repeats(user):
    by_region(user, "1")
    user.look()

    assert "Per group" in user.tip(user.at("component"))


def test_a_components_error_names_the_node_inside(user, qtbot):
    each_file(user)
    (user.session.folder / "b.csv").unlink()
    user.run()

    user.select("component")

    qtbot.waitUntil(lambda: any('node "read"' in note for note in user.field_notes()))


def test_a_past_iteration_is_not_blamed_for_a_file_that_has_gone_since(user, qtbot):
    each_file(user)
    user.run()
    (user.session.folder / "a.csv").unlink()
    user.workspace.show_iteration(user.session.iterations.list()[0])

    user.open("component")
    user.select("component/read")

    qtbot.waitUntil(lambda: user.variables() == {"file": "a.csv"})
    assert user.field_notes() == []


def test_a_components_form_shows_what_would_fail_inside(user, qtbot):
    by_region(user, "[nothing]")

    user.select("component")

    qtbot.waitUntil(lambda: any('node "tag"' in note for note in user.field_notes()))
