import json
import shutil
from pathlib import Path

import pytest

from flowmill.node import Artifact
from flowmill.session import Session
from kept_tables import tables_of

SAVED = sorted(Path(__file__).parent.glob("every_node*.zip"))


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.name)
def test_a_project_saved_earlier_opens_with_its_results_and_history(saved, tmp_path):
    shutil.unpack_archive(saved, tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())

    with Session.open(tmp_path / "Every node.flowmill") as session:
        assert [id for id, found in session.view.states.items() if not found.is_usable] == []
        assert tables_of(session.view) == expected
        for end in ("bar_chart", "report", "train_model"):
            assert isinstance(artifact := session.view.result(end), Artifact) and artifact.data
        second, first = map(session.iterations.view, session.iterations.list())
        assert first.result("sort").to_polars()["amount"].is_sorted()
        assert second.result("sort").to_polars()["amount"].is_sorted(descending=True)
