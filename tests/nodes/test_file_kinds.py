import json
import zipfile
from datetime import timedelta

import duckdb
import pandas
import pytest

from flowmill_app.cli import call

HTML = "<table><tr><th>code<th>n<tr><td>007<td>2</table>"
XML_2003 = """<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
 xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet ss:Name="A"><Table>
<Row ss:Index="2"><Cell ss:Index="3"><Data ss:Type="String">code</Data></Cell>
<Cell><Data ss:Type="String">n</Data></Cell></Row>
<Row><Cell ss:MergeAcross="1"/><Cell><Data ss:Type="String">007</Data></Cell>
<Cell><Data ss:Type="Number">2</Data></Cell></Row></Table></Worksheet></Workbook>"""


@pytest.fixture
def read(tmp_path, capsys):
    def run(name, content=None):
        if content is not None:
            (tmp_path / name).write_bytes(content if type(content) is bytes else content.encode())
        status = call(["read", str(tmp_path / name), "--format", "csv"])
        printed = capsys.readouterr()
        return printed.err if status else printed.out.splitlines()

    return run


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("page.xls", HTML),
        ("page.csv", HTML),
        ("titled.xls", f"Members<br>{HTML}"),
        ("styled.xls", f"<style>{' ' * 5000}</style>{HTML}"),
        ("text.xls", "code\tn\n007\t2\n".encode("utf-16")),
        ("sheet.xml", XML_2003),
        ("records.txt", "<all><row><code>007</code><n>2</n></row></all>"),
        ("columns.json", '{"code": {"0": "007"}, "n": {"0": 2}}'),
        ("lists.json", '{"fields": [{"name": "code"}, {"name": "n"}], "rows": [["007", 2]]}'),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_the_content_decides_how_a_file_is_read(read, name, content):
    assert read(name, content) == ["code,n", "007,2"]


def test_a_page_in_a_mail_archive_is_unpacked_and_decoded(read):
    archive = (
        'Message-ID: <1>\nMime-Version: 1.0\nContent-Type: multipart/related; boundary="B"\n\n'
        "--B\nContent-Type: text/html; charset=windows-1252\n"
        "Content-Transfer-Encoding: quoted-printable\n\n"
        "<table><tr><th>town<th>n<tr><td>K=F6ln<td>2</table>\n--B--\n"
    )

    assert read("export.xls", archive) == ["town,n", "Köln,2"]


def test_an_xml_spreadsheet_whose_cells_overlap_is_refused(read):
    overlapping = XML_2003.replace("<Cell><Data", '<Cell ss:Index="3"><Data')

    assert "out of place" in read("in.xls", overlapping)


def test_a_table_with_angle_brackets_is_still_a_table(read):
    assert read("prices.txt", "<ticker>,<close>\nA,2\n") == ["<ticker>,<close>", "A,2"]


def test_keys_that_do_more_than_count_rows_are_kept(read):
    assert read("in.json", json.dumps({"n": {"2023": 1, "2024": 2}})) == [
        "index,n",
        "2023,1",
        "2024,2",
    ]


def test_other_kinds_are_refused_by_name_whatever_their_ending(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "letter.xlsx", "w") as archive:
        archive.writestr("word/document.xml", "<document/>")

    assert "is a Word document" in read("letter.xlsx")
    assert "is an image" in read("table.csv", b"\x89PNG\r\n\x1a\n")
    assert "In Access, export" in read("data", b"\0\1\0\0Standard ACE DB\0")
    assert "is a dBase table" in read("old.dbf", b"\3")


def test_a_folder_stacks_documents_that_have_its_columns_and_skips_others(execute_node, tmp_path):
    files = {"a.csv": "code,n\n001,1\n", "b.html": HTML, "c.xls": HTML, "readme.html": "<p>Hi</p>"}
    files |= {"d.xml": "<settings><colour>red</colour></settings>", "c.xls.bak": HTML}
    (tmp_path / "in").mkdir()
    for name, content in files.items():
        (tmp_path / "in" / name).write_text(content)

    outcome = execute_node("folder_source", {"path": "in"})

    assert outcome["table"].rows() == [
        ("a.csv", "001", 1),
        ("c.xls", "007", 2),
        ("b.html", "007", 2),
    ]
    assert '"d.xml", "readme.html"' in outcome.text


def test_periods_read_as_pandas_prints_them(run_node, tmp_path):
    periods = {f: pandas.PeriodIndex(["2023-11-05", None], freq=f) for f in ("M", "Q", "W")}
    pandas.DataFrame(periods).to_parquet(tmp_path / "in.parquet")

    assert run_node("parquet_source", {"path": "in.parquet"}).rows() == [
        ("2023-11", "2023Q4", "2023-10-30/2023-11-05"),
        (None, None, None),
    ]


def test_intervals_are_durations_unless_they_count_months(run_node, tmp_path, capfd):
    rows = "(INTERVAL '1 day 90 seconds', INTERVAL '14 months'), (NULL, INTERVAL '2 days')"
    duckdb.sql(f"FROM (VALUES {rows})").write_parquet(str(tmp_path / "in.parquet"))

    assert run_node("parquet_source", {"path": "in.parquet"}).rows() == [
        (timedelta(days=1, seconds=90), "P14M0DT0S"),
        (None, "P0M2DT0S"),
    ]
    assert not capfd.readouterr().err


def test_intervals_of_many_hours_and_those_in_records_and_lists_are_durations(run_node, tmp_path):
    columns = "{'n': 1, 'took': INTERVAL 1000 HOURS} AS step, [INTERVAL 2 HOURS, NULL] AS waits"
    duckdb.sql(f"SELECT {columns}").write_parquet(str(tmp_path / "in.parquet"))

    assert run_node("parquet_source", {"path": "in.parquet", "expand": ["waits"]}).rows() == [
        (1, timedelta(hours=1000), timedelta(hours=2)),
        (1, timedelta(hours=1000), None),
    ]


def test_a_column_with_an_infinite_date_is_text(run_node, tmp_path):
    rows = "('infinity'::DATE, '-infinity'::TIMESTAMP), ('2024-01-31', '2024-01-31 10:00')"
    duckdb.sql(f"FROM (VALUES {rows}, (NULL, NULL))").write_parquet(str(tmp_path / "in.parquet"))

    assert run_node("parquet_source", {"path": "in.parquet"}).rows() == [
        ("infinity", "-infinity"),
        ("2024-01-31", "2024-01-31 10:00:00"),
        (None, None),
    ]


def test_a_named_index_that_pandas_only_describes_is_a_column(run_node, tmp_path):
    years = pandas.RangeIndex(2020, 2030, 5, name="year")
    pandas.DataFrame({"n": [1, 2]}, years).to_parquet(tmp_path / "in.parquet")

    assert run_node("parquet_source", {"path": "in.parquet"}).rows() == [(1, 2020), (2, 2025)]
