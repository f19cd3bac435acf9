import json
import math
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def write_arrow(table, path, begin=pa.ipc.new_file):
    with begin(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)


FORMATS = {
    "parquet": ("parquet_source", lambda table, path: pq.write_table(table, path, 2)),
    "arrow": ("arrow_source", write_arrow),
    "arrows": ("arrow_source", lambda table, path: write_arrow(table, path, pa.ipc.new_stream)),
}
ORDERS = [
    {"id": 1, "to": {"city": "Oslo"}, "lines": [{"sku": "a", "n": 2}, {"sku": "b", "n": None}]},
    {"id": 2, "to": None, "lines": []},
    {"id": 3, "to": {"city": "Bern"}, "lines": None},
]


@pytest.fixture(params=FORMATS)
def read(request, execute_node, tmp_path):
    kind, write = FORMATS[request.param]

    def run(table, damage=lambda data: data, **settings):
        path = tmp_path / f"s[1].{request.param}"
        write(table, path)
        write(pa.table({"decoy": [1]}), tmp_path / f"s1.{request.param}")
        path.write_bytes(damage(path.read_bytes()))
        return execute_node(kind, {"path": path.name, **settings})

    return run


def test_records_become_columns_and_lists_become_json(read):
    outcome = read(pa.Table.from_pylist(ORDERS))

    assert outcome["table"].to_dict(as_series=False) == {
        "id": [1, 2, 3],
        "to.city": ["Oslo", None, "Bern"],
        "lines": ['[{"sku":"a","n":2},{"sku":"b","n":null}]', "[]", None],
    }
    assert "JSON text in: lines" in outcome.text


def test_an_expanded_list_gives_a_row_for_each_item_and_loses_no_record(read):
    table = read(pa.Table.from_pylist(ORDERS), expand=["lines"])["table"]

    assert table.columns == ["id", "to.city", "lines.sku", "lines.n"]
    assert table.rows() == [
        (1, "Oslo", "a", 2),
        (1, "Oslo", "b", None),
        (2, None, None, None),
        (3, "Bern", None, None),
    ]


def test_unusual_types_lose_no_value(read):
    key, moment = uuid.UUID(int=5), datetime(2024, 1, 1, 12, tzinfo=UTC)
    stored = {
        "*": pa.array([2**64 - 1], pa.uint64()),
        "single": pa.array([0.1], pa.float32()),
        "infinite": pa.array([-math.inf]),
        "bytes": pa.array([b"\x00\xff"]),
        "key": pa.array([key.bytes], pa.uuid()),
        "huge": pa.array([Decimal("1" * 50)], pa.decimal256(50, 0)),
        "offset": pa.array([moment], pa.timestamp("ms", "+05:30")),
        "map": pa.array([[('"k"', b"\x01")]], pa.map_(pa.string(), pa.binary())),
        "odd": pa.array([[math.nan, math.inf]], pa.list_(pa.float64(), 2)),
        "coded": pa.array(["x"]).dictionary_encode(),
        "nothing": pa.nulls(1),
    }

    row = read(pa.table(stored))["table"].row(0, named=True)

    assert json.loads(row.pop("map")) == [{"key": '"k"', "value": "01"}]
    assert row == {
        "*": 2**64 - 1,
        "single": 0.1,
        "infinite": -math.inf,
        "bytes": "00ff",
        "key": str(key),
        "huge": "1" * 50,
        "offset": moment,
        "odd": "[NaN,Infinity]",
        "coded": "x",
        "nothing": None,
    }


def test_columns_whose_names_clash_are_all_kept(read):
    stored = pa.table([[{"b": 1}], [2], [3], [4]], names=["a", "a.b", "c", "c"])

    assert read(stored)["table"].row(0, named=True) == {"a.b_2": 1, "a.b": 2, "c": 3, "c (2)": 4}


def test_a_file_that_was_cut_short_is_refused(read):
    outcome = read(pa.table({"n": range(100)}), damage=lambda data: data[: len(data) // 2 + 3])

    assert "is damaged" in outcome.errors[0]


def test_spark_dates_far_in_the_future_do_not_wrap_around(run_node, tmp_path):
    forever = datetime(9999, 12, 31)
    table = pa.table({"until": [forever]})
    pq.write_table(table, tmp_path / "s.parquet", use_deprecated_int96_timestamps=True)

    assert run_node("parquet_source", {"path": "s.parquet"}).item() == forever


def test_a_type_that_differs_from_the_last_run_is_a_warning_once(read):
    assert not read(pa.table({"id": [1], "n": [1], "note": [1]})).warnings
    changed = pa.table({"id": ["a"], "n": pa.array([1], pa.int8()), "note": [None]})

    (warning,) = read(changed).warnings

    assert warning.startswith('Types differ from the last run: "id" was integer and is now text. ')
    assert not read(changed).warnings
