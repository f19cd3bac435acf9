import gzip
import json
import math
from datetime import date

import pytest

from flowmill import Context
from flowmill_nodes.sources.json_source import JsonSource, JsonSourceSettings

ORDERS = [
    {"id": 1, "to": {"city": "Oslo"}, "lines": [{"sku": "a", "tags": ["x", "y"]}, {"sku": "b"}]},
    {"id": 2, "to": None, "lines": []},
]


@pytest.fixture
def read(execute_node, tmp_path):
    def run(content, name="in.json", **settings):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return execute_node("json_source", {"path": name, **settings})

    return run


def columns(outcome):
    return outcome["table"].to_dict(as_series=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.json", json.dumps(ORDERS, indent=2)),
        ("in.json", json.dumps(ORDERS).encode("utf-16")),
        ("in.json", json.dumps({"page": 1, "data": {"orders": ORDERS}})),
        ("in.json", "\n".join(map(json.dumps, ORDERS))),
        ("in.jsonl", "\r\n\r\n".join(map(json.dumps, ORDERS)) + "\r\n"),
        ("in.jsonl.gz", gzip.compress("\n".join(map(json.dumps, ORDERS)).encode(), mtime=0)),
    ],
    ids=range(6),
)
def test_records_are_found_in_any_layout_and_flattened(read, name, content):
    assert columns(read(content, name)) == {
        "id": [1, 2],
        "to.city": ["Oslo", None],
        "lines": ['[{"sku":"a","tags":["x","y"]},{"sku":"b"}]', "[]"],
    }


def test_lists_within_lists_can_be_expanded_and_rows_located(read, tmp_path):
    expand = ["lines", "lines.tags"]

    outcome = read("\n".join(map(json.dumps, ORDERS)), "in.jsonl", expand=expand)

    assert columns(outcome) == {
        "id": [1, 1, 1, 2],
        "to.city": ["Oslo", "Oslo", "Oslo", None],
        "lines.sku": ["a", "a", "b", None],
        "lines.tags": ["x", "y", None, None],
    }
    settings = JsonSourceSettings(path=tmp_path / "in.jsonl", expand=expand)
    assert JsonSource(Context()).locate(settings, 3) == "line 2 of in.jsonl"


def test_no_value_is_changed_to_agree_with_its_column(read):
    outcome = read(
        '[{"mixed": true, "long": 123456789012345678901, "fine": 0.12345678901234567890,'
        '  "near": 9007199254740993, "odd": NaN, "code": "12", "day": "2024-02-29", "to": "n/a"},'
        ' {"mixed": 1, "long": 1, "fine": 0.5, "near": 0.5, "odd": -Infinity, "to": {"a": 1}}]'
    )

    table = columns(outcome)
    assert math.isnan(table["odd"][0])
    assert table.pop("odd")[1] == -math.inf
    assert table == {
        "mixed": ["true", "1"],
        "long": ["123456789012345678901", "1"],
        "fine": ["0.12345678901234567890", "0.5"],
        "near": ["9007199254740993", "0.5"],
        "code": ["12", None],
        "day": [date(2024, 2, 29), None],
        "to": ["n/a", None],
        "to.a": [None, 1],
    }


def test_a_field_that_first_appears_late_is_kept(read):
    table = read([*({"n": n} for n in range(30_000)), {"n": 0.5, "late": "x"}])["table"]

    assert table.tail(2).rows() == [(29_999, None), (0.5, "x")]


def test_repeated_and_clashing_keys_all_get_columns(read):
    outcome = read('[{"a": 1, "a": 2, "b": {"c": 3}, "b.c": 4}]')

    assert outcome["table"].row(0, named=True) == {"a": 1, "a (2)": 2, "b.c": 3, "b.c (2)": 4}
    assert '"a"' in outcome.warnings[0]


def test_a_choice_between_lists_of_records_is_told_and_can_be_made(read):
    document = {"users": [{"u": 1}], "orders": [{"o": 1}, {"o": 2}], "by_id": {"k": {"n": 5}}}

    assert "users" in read(document).warnings[0]
    assert columns(read(document, records="users")) == {"u": [1]}
    assert columns(read(document, records="by_id.*")) == {"key": ["k"], "value.n": [5]}
    assert '"users"' in read(document, records="user").errors[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1}\n{"a": 2,}\n', "line 2"),
        ('[{"a": 1}, {"a"', "where the file ends"),
        ('[{"a": 1} {"a": 2}]', "comma"),
        ("", "empty"),
        ('[{"a": "\\ud83d"}]', "half"),
        ("[" * 100_000, "64 levels"),
        ('{"a":' * 70 + "1" + "}" * 70, "64 levels"),
        (b'[{"a": "caf\xe9"}]', "encoding"),
    ],
    ids=range(8),
)
def test_bad_json_is_refused_with_its_cause(read, content, cause):
    assert cause in read(content).errors[0]
