import csv
import errno
import gzip
import json
import os
import stat
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from flowmill import Context, NodeError, Stopped, Table
from flowmill.sdk import registry

ORDERS = pl.DataFrame({"region": ["North", "South", "North"], "amount": [1.5, None, -3.0]})
EXPORTS = {
    "csv_export": "out.csv",
    "json_export": "out.jsonl",
    "parquet_export": "out.parquet",
    "excel_export": "out.xlsx",
}
every_export = pytest.mark.parametrize("kind", EXPORTS)


def linked(kind, table):
    return {"tables": [table]} if kind == "excel_export" else {"table": table}


def csv_rows(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def export_from_source(context, kind, read, **settings):
    """Run an export on rows that arrive batch by batch, as in a streamed component."""
    node_type = registry.find(kind)
    checked = node_type.settings_model.model_validate(settings, context={"folder": context.folder})
    table = Table.from_batches(context, ORDERS.schema, lambda _: read())
    node_type(context).run(checked, **linked(kind, table))


@every_export
def test_an_export_replaces_its_own_file_and_names_it_on_its_output(execute_node, tmp_path, kind):
    target = tmp_path / "new folder" / EXPORTS[kind]
    settings = {"path": f"new folder/{target.name}"}
    execute_node(kind, settings, **linked(kind, ORDERS))
    first = target.read_bytes()

    outcome = execute_node(kind, settings, **linked(kind, ORDERS.head(1)))

    assert outcome.state == "done"
    assert target.read_bytes() != first
    assert outcome["file"].info["paths"] == [str(target)]
    assert list(target.parent.iterdir()) == [target]


@every_export
def test_someone_elses_file_is_replaced_only_when_asked(execute_node, tmp_path, kind):
    target = tmp_path / EXPORTS[kind]
    target.write_text("precious")

    refused = execute_node(kind, {"path": target.name}, **linked(kind, ORDERS))

    assert refused.state == "failed"
    assert "if_exists" in refused.text
    assert target.read_text() == "precious"
    fix = next(message.fix for message in refused.messages if message.fix)
    agreed = execute_node(kind, {"path": target.name, **fix.settings}, **linked(kind, ORDERS))
    assert agreed.state == "done"
    assert target.read_bytes() != b"precious"


def test_its_own_file_is_kept_once_someone_has_edited_it(execute_node, tmp_path):
    target = tmp_path / "out.csv"
    execute_node("csv_export", {"path": "out.csv"}, table=ORDERS)
    before = target.stat()
    target.write_text(target.read_text().replace("1.5", "2.5"))
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))

    outcome = execute_node("csv_export", {"path": "out.csv"}, table=ORDERS)

    assert "has been changed" in outcome.errors[0]
    assert "2.5" in target.read_text()


@every_export
@pytest.mark.parametrize("ending", [NodeError, Stopped])
def test_a_failure_or_stop_midway_leaves_the_old_file_whole(tmp_path, kind, ending):
    target = tmp_path / EXPORTS[kind]
    target.write_text("old")
    context = Context(folder=tmp_path)

    def read():
        yield ORDERS
        if ending is NodeError:
            raise NodeError("A later row is bad.")
        context.stop.set()
        yield ORDERS

    with pytest.raises(ending), context.cleanup:
        export_from_source(context, kind, read, path=target.name, if_exists="replace")

    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_file_that_appears_while_rows_are_written_is_not_replaced(tmp_path):
    context = Context(folder=tmp_path)
    export_from_source(context, "csv_export", lambda: [ORDERS], path="out.csv")
    (tmp_path / "out.csv").write_text("a colleague's")

    with pytest.raises(NodeError, match="already exists"), context.cleanup:
        context.finish()

    assert (tmp_path / "out.csv").read_text() == "a colleague's"


def test_drafts_left_by_a_killed_process_are_cleared(tmp_path):
    killed, later = Context(folder=tmp_path), Context(folder=tmp_path)
    export_from_source(killed, "csv_export", lambda: [ORDERS], path="out.csv")
    assert len(list(tmp_path.iterdir())) == 1

    with later.cleanup:
        export_from_source(later, "csv_export", lambda: [ORDERS], path="out.csv")
        later.finish()

    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (errno.ENOSPC, "the disk is full"),
        (errno.EROFS, "is read-only"),
        (errno.EACCES, "open in another program"),
    ],
)
def test_a_refusal_by_the_system_is_put_in_plain_words(tmp_path, monkeypatch, code, cause):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    context = Context(folder=tmp_path)
    export_from_source(context, "csv_export", lambda: [ORDERS], path="out.csv")
    monkeypatch.setattr(Path, "replace", refuse)

    with pytest.raises(NodeError, match=cause), context.cleanup:
        context.finish()

    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="Needs links and permission bits.")
def test_a_replaced_file_keeps_its_permissions_and_the_links_to_it(execute_node, tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)

    execute_node("csv_export", {"path": "link.csv", "if_exists": "replace"}, table=ORDERS)

    assert link.is_symlink()
    assert len(csv_rows(real)) == 4
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@every_export
def test_groups_get_files_of_their_own_inside_the_folder(execute_node, tmp_path, kind):
    groups = ["../../up", "a/b", "a:b", "North", "NORTH", None, "con", "..", "é" * 300, "North"]
    table = pl.DataFrame({"group": groups})
    name = EXPORTS[kind].replace("out", "{group}")

    outcome = execute_node(
        kind, {"path": f"out/{name}", "file_per": ["group"]}, **linked(kind, table)
    )

    paths = [Path(path) for path in outcome["file"].info["paths"]]
    assert len({path.name.casefold() for path in paths}) == 9
    assert sorted(paths) == sorted((tmp_path / "out").iterdir())


def test_a_files_name_can_hold_its_group_and_the_date(execute_node, tmp_path):
    settings = {"path": "out/sales.csv", "file_per": ["region"], "date_in_name": "date"}

    execute_node("csv_export", settings, table=ORDERS)

    (north,) = (tmp_path / "out").glob("*North*")
    assert date.today() - date.fromisoformat(north.name[6:16]) <= timedelta(days=1)
    assert csv_rows(north) == [["region", "amount"], ["North", "1.5"], ["North", "-3.0"]]


@every_export
def test_a_folders_name_can_hold_the_group_and_the_date(execute_node, tmp_path, kind):
    settings = {"path": f"out/{{date}}/{{group}}/{EXPORTS[kind]}", "file_per": ["region"]}
    table = pl.DataFrame({"region": ["North", "..", "a/b"]})

    execute_node(kind, settings, **linked(kind, table))

    (day,) = (tmp_path / "out").iterdir()
    assert date.today() - date.fromisoformat(day.name) <= timedelta(days=1)
    written = {path.relative_to(day).parts for path in day.glob("*/*")}
    assert written == {(group, EXPORTS[kind]) for group in ("North", "_", "a_b")}
    assert f"/_/{EXPORTS[kind]}" in execute_node(kind, settings, **linked(kind, table[::2])).text


def test_folder_source_reads_the_file_of_every_group(run_node):
    table = pl.DataFrame({"group": ["~$draft", ".hidden", "plain"]})

    run_node("csv_export", {"path": "out/{group}.csv", "file_per": ["group"]}, table=table)

    assert sorted(run_node("folder_source", {"path": "out"})["group"]) == sorted(table["group"])


def test_files_of_groups_that_are_gone_are_pointed_out(execute_node):
    settings = {"path": "sales.csv", "file_per": ["region"]}
    execute_node("csv_export", settings, table=ORDERS)

    outcome = execute_node("csv_export", settings, table=ORDERS.head(1))

    assert "sales_South.csv" in outcome.text


def test_csv_keeps_formulas_from_running_but_not_numbers_or_phones(execute_node, tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "\t=A1", "-A1"]
    harmless = ["-5", "-1,234.50", "-1e-5", "+44 (0)20 7946-0000", "-", "a=b", "-12%"]
    table = pl.DataFrame({"=name": formulas + harmless})

    outcome = execute_node("csv_export", {"path": "out.csv"}, table=table)

    guarded = [f"'{text}" for text in ("=name", *formulas)]
    assert [row[0] for row in csv_rows(tmp_path / "out.csv")] == guarded + harmless
    assert "7 texts" in outcome.warnings[0] and '"Exact text"' in outcome.warnings[0]
    execute_node("csv_export", {"path": "out.csv", "exact_text": True}, table=table)
    assert [row[0] for row in csv_rows(tmp_path / "out.csv")] == ["=name", *formulas, *harmless]


def test_csv_has_no_blank_line_for_a_lone_missing_value(execute_node, tmp_path):
    table = pl.DataFrame({"took": [timedelta(hours=30), None, timedelta(seconds=-1.5)]})

    execute_node("csv_export", {"path": "out.csv"}, table=table)

    assert (tmp_path / "out.csv").read_text() == 'took\n30:00:00\n""\n-00:00:01.5\n'


def test_an_empty_table_still_has_its_header(execute_node, tmp_path):
    execute_node("csv_export", {"path": "out.tsv"}, table=ORDERS.clear())
    execute_node("parquet_export", {"path": "out.parquet"}, table=ORDERS.clear())
    execute_node("json_export", {"path": "out.json"}, table=ORDERS.clear())

    assert (tmp_path / "out.tsv").read_text() == "region\tamount\n"
    assert pl.read_parquet(tmp_path / "out.parquet").schema == ORDERS.schema
    assert json.loads((tmp_path / "out.json").read_text()) == []


def test_csv_can_be_written_for_a_european_spreadsheet(execute_node, tmp_path):
    table = pl.DataFrame({"café": [1.5], "price": [Decimal("2.50")]})
    settings = {"decimal_mark": "comma", "encoding": "utf-8-bom", "line_ending": "crlf"}

    execute_node("csv_export", {"path": "out.csv.gz", **settings}, table=table)

    text = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
    assert text == "\ufeffcafé;price\r\n1,5;2,50\r\n"


def test_a_character_that_the_encoding_lacks_is_refused(execute_node, tmp_path):
    settings = {"path": "out.csv", "encoding": "windows-1252"}

    outcome = execute_node("csv_export", settings, table=pl.DataFrame({"city": ["Łódź"]}))

    assert '"Ł"' in outcome.errors[0]
    assert not (tmp_path / "out.csv").exists()


def test_json_keeps_every_digit_and_tells_of_infinity(execute_node, tmp_path):
    table = pl.DataFrame(
        {
            "exact": [Decimal("12345678901234567890.10"), None],
            "ratio": [float("inf"), 0.1],
            "at": [datetime(2024, 1, 2, 3, 4, 5), None],
        }
    )

    outcome = execute_node("json_export", {"path": "out.json"}, table=table)

    assert json.loads((tmp_path / "out.json").read_text(), parse_float=Decimal) == [
        {"exact": table["exact"][0], "ratio": "Infinity", "at": "2024-01-02T03:04:05"},
        {"exact": None, "ratio": Decimal("0.1"), "at": None},
    ]
    assert '1 value of "ratio"' in outcome.warnings[0]


@pytest.mark.parametrize("name", ["out.json.gz", "out.jsonl.gz"])
def test_json_under_a_packed_name_is_packed(run_node, tmp_path, name):
    run_node("json_export", {"path": name}, table=ORDERS)

    assert gzip.decompress((tmp_path / name).read_bytes())[:1] == (b"{" if "l" in name else b"[")
    assert run_node("json_source", {"path": name}).equals(ORDERS)
