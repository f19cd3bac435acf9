import csv
import gzip
import io
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowmill import Context, NodeError, StartOver
from flowmill_nodes._io.delimited import batches, regularity
from flowmill_nodes.sources.csv_source import CsvSource, CsvSourceSettings


@pytest.fixture
def read(execute_node, tmp_path):
    def read(content, name="data.csv", **settings):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return execute_node("csv_source", {"path": name, **settings})

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(batches, "HEAD_BYTES", 200)
    monkeypatch.setattr(batches, "CHUNK_BYTES", 250)
    monkeypatch.setattr(regularity, "_STRETCH", 70)
    monkeypatch.setattr("flowmill_nodes._io.reading.columns._MANY_ROWS", 5)


def read_directly(path, columns=None):
    """The table and the messages, as a fused plan that needs only some columns gets them."""
    memo = {}
    for _ in range(2):
        context = Context(memo=memo)
        table, _ = CsvSource(context).build(CsvSourceSettings(path=path))
        try:
            frame = table.select(columns or table.columns).collect()
        except StartOver:
            continue
        context.finish()
        return frame, " ".join(message.text for message in context.messages)
    raise AssertionError("The file was read more than twice.")


CLEAN = [("Ada", 1200.5, date(2024, 1, 31)), ("Bo", -3.0, date(2024, 2, 1))]


@pytest.mark.parametrize(
    "content",
    [
        "name,paid,day\nAda,1200.5,2024-01-31\nBo,-3,2024-02-01",
        "name;paid;day\r\nAda;1.200,5;31.01.2024\r\nBo;-3;01.02.2024\r\n",
        'name,paid,day\rAda,"1,200.50",1/31/24\rBo,-3,2/1/24\r',
        "sep=|\nname|paid|day\nAda|1200.5|31 JAN 2024\nBo|-3|Feb 1, 2024\n",
        'Payments, "2024\n\nname,paid,day,\nAda,1200.5,2024-01-31,\n,,,\nBo,-3,2024-02-01,\n\n',
        "Payments,,\nMade by:,Ada,\n,,\nname,paid,day\nAda,1200.5,2024-01-31\nBo,-3,2024-02-01\n",
        'name, paid, day\n"Ada", 1200.5, "2024-01-31"\nBo , -3, 2024-02-01\n',
        "name\tpaid\tday\nAda\t1200.5\t2024-01-31\nBo\t-3\t2024-02-01\n".encode("utf-16"),
    ],
)
def test_every_usual_way_to_save_a_table_gives_the_same_table(read, content):
    outcome = read(content)
    assert outcome["table"].columns == ["name", "paid", "day"]
    assert outcome["table"].rows() == CLEAN
    assert not outcome.warnings


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", "NA", "1,200"], [1, None, 1200]),
        (["NA", "None", "x"], None),
        (["007", "8"], None),
        (["+4930123456", "+4930123457"], None),
        (["1234567890123456", "1"], None),
        (["12E3", "7E10"], None),
        (["1.5", "inf"], None),
        (["1.2.10", "1.3.11"], None),
        (["192.168.100.200", "10.100.100.100"], None),
        (["$5", "€6"], None),
        (["2024-02-30", "2024-01-01"], None),
        (["1e-05", "2"], [0.00001, 2.0]),
        (["TRUE", "false"], [True, False]),
        (["9:30", "1:05 PM"], [time(9, 30), time(13, 5)]),
        (["2024-01-05", "2024-01-05 10:00"], [datetime(2024, 1, 5), datetime(2024, 1, 5, 10)]),
        (["2024-01-05T10:00:00+02:00"], [datetime(2024, 1, 5, 8, tzinfo=UTC)]),
    ],
)
def test_a_column_gets_a_type_only_if_nothing_is_lost(read, texts, values):
    content = "id,value\n" + "".join(f'a,"{text}"\n' for text in texts)
    assert read(content)["table"]["value"].to_list() == (values or texts)


@pytest.mark.parametrize("first", ["7", "7.5", "2024-01-31"])
@pytest.mark.parametrize(
    "late", ["007", "-01", "+1", " 01", '"01"', "1234567890123456", "inf", "x", "05-01-24x"]
)
def test_a_late_code_turns_the_whole_column_into_text(tmp_path, small_chunks, first, late):
    path = tmp_path / "late.csv"
    path.write_text("id,value\n" + f"a,{first}\n" * 100 + f"a,{late}\n" + f"a,{first}\n" * 40)
    frame, _ = read_directly(path)
    assert frame["value"].to_list() == [first] * 100 + [late.strip('"')] + [first] * 40


@pytest.mark.parametrize("usual", ["7.5", "0.23837975086644292"])
@pytest.mark.parametrize("rows", [1, 300])
def test_digits_that_a_number_would_round_away_are_kept(read, small_chunks, usual, rows):
    outcome = read("k,amount\n" + f"a,{usual}\n" * rows + "b,123456789012345.678\n")
    amounts = [Decimal(usual)] * rows + [Decimal("123456789012345.678")]
    assert outcome["table"]["amount"].to_list() == amounts


@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize("columns", [None, ["b"]])
@pytest.mark.parametrize(
    ("late", "first_and_late"),
    [
        ("79.5", ["1.10", "79.50"]),
        ("-0.00", ["1.10", "0.00"]),
        ("1.255", ["1.100", "1.255"]),
        ('"1.500"', ["1.100", "1.500"]),
        (".255", ["1.100", "0.255"]),
        ("-1234567.891", ["1.100", "-1234567.891"]),
        ("-12345678.912", ["1.100", "-12345678.912"]),
        ("1e-2", [1.1, 0.01]),
        ('"(1,200.125)"', ["1.100", "-1200.125"]),
        ("9007199254740.993", ["1.100", "9007199254740.993"]),
        ("12345678901234567890.12", ["1.10", "12345678901234567890.12"]),
        ("0.000000000003", ["1.100000000000", "0.000000000003"]),
        ("1.1000000000000000001", ["1.1000000000000000000", "1.1000000000000000001"]),
        ("0.12345678901234567", ["1.10000000000000000", "0.12345678901234567"]),
        ("0.30000000000000004", [1.1, 0.30000000000000004]),
        ("0.10000000000000001", [1.1, 0.1]),
        ("0.333333333333333", [1.1, 0.333333333333333]),
        ("1e3", [1.1, 1000.0]),
        ("1.5E-40", [1.1, 1.5e-40]),
        (f"0.{'0' * 39}15", [1.1, 1.5e-40]),
    ],
)
def test_fixed_point_is_a_decimal_with_the_places_of_its_longest_value(
    tmp_path, small_chunks, rows, columns, late, first_and_late
):
    usual = "v1.2345e,0.125,1.10\n"
    path = tmp_path / "late.csv"
    path.write_text("note,a,b\n" + usual * rows + f"x,0.5,{late}\n" + usual * 20)

    frame, _ = read_directly(path, columns)

    values = frame["b"].gather([0, rows])
    assert values.dtype != pl.String
    assert (values.cast(str) if values.dtype.is_decimal() else values).to_list() == first_and_late
    assert columns or frame["a"].dtype == pl.Decimal(38, 3)


def test_places_that_grow_all_through_a_file_cost_one_more_reading(tmp_path, small_chunks):
    texts = [f"1.{'5' * places}" if places else "1" for places in range(8) for _ in range(40)]
    (tmp_path / "growing.csv").write_text("id,a\n" + "".join(f"x,{text}\n" for text in texts))

    frame, _ = read_directly(tmp_path / "growing.csv")

    assert frame["a"].to_list() == list(map(Decimal, texts))


def test_digits_that_neither_type_holds_stay_text(read):
    outcome = read("id,a\nx,9007199254740.993\ny,1.5e-40\n")
    assert outcome["table"]["a"].to_list() == ["9007199254740.993", "1.5e-40"]
    assert "very many digits" in outcome.text


def test_a_locked_decimal_keeps_the_places_of_a_later_file(read, tmp_path):
    read("id,price\na,1.10\n")
    CsvSource(context := Context()).build(CsvSourceSettings(path=tmp_path / "data.csv"))

    outcome = read("id,price\na,1.255\nb,$2\nc,12.55%\n", **context.form.offers[0].settings)

    assert outcome["table"]["price"].cast(str).to_list() == ["1.2550", "2.0000", "0.1255"]
    assert not outcome.warnings


def test_late_values_decide_fractions_and_the_order_of_dates(read, small_chunks):
    outcome = read("n,day,late\n" + "1,01/02/2024,\n" * 100 + "1.5,01/13/2024,4\n")
    assert outcome["table"].row(0) == (1.0, date(2024, 1, 2), None)
    assert outcome["table"].row(-1) == (1.5, date(2024, 1, 13), 4)
    assert not outcome.warnings


@pytest.mark.parametrize(
    ("usual", "late", "value"),
    [
        (
            "2024-01-31T10:00:00.5Z",
            "2024-01-02T03:04:05+01:00",
            datetime(2024, 1, 2, 2, 4, 5, tzinfo=UTC),
        ),
        ("2024-01-31 10:00:00.25", "2024-01-02 03:04:05", datetime(2024, 1, 2, 3, 4, 5)),
        ("01/31/2024 10:00", "01/02/2024 03:04", datetime(2024, 1, 2, 3, 4)),
        ("31.01.2024", "02.01.2024", date(2024, 1, 2)),
        ("31.01.2024", "01.31.2024", "01.31.2024"),
        ("2024-01-31T10:00:00Z", "2024-01-31T10:00:00", "2024-01-31T10:00:00"),
        ("true", "FALSE", False),
        ("true", "", None),
        ("1.5", "NaN", None),
    ],
)
def test_late_rows_are_read_by_the_same_rules(read, small_chunks, usual, late, value):
    table = read("id,v\n" + f"a,{usual}\n" * 30 + f"b,{late}\n" * 20)["table"]
    assert table["v"][-1] == value


def test_the_locale_orders_ambiguous_dates_and_a_warning_says_so(read, monkeypatch):
    monkeypatch.setenv("LC_ALL", "en_US.UTF-8")
    outcome = read("id,day\na,01/02/2024\n")
    assert outcome["table"]["day"][0] == date(2024, 1, 2)
    assert "month first" in outcome.warnings[0]
    outcome = read("id,day\na,01/02/2024\n", date_order="day_first")
    assert outcome["table"]["day"][0] == date(2024, 2, 1)
    assert not outcome.warnings


def test_an_ambiguous_decimal_mark_brings_a_warning(read):
    assert "Decimal mark" in read("id;n\na;1.234\n").warnings[0]
    assert read("id;n\na;1.234\n", decimal_mark="comma")["table"]["n"][0] == 1234


def test_misfits_and_ragged_rows_are_listed_with_their_lines(read):
    outcome = read(
        'note,n\n"two\nlines",$1\nb,many\n\nc\nd,4,extra\n"open,5\n',
        types=[{"column": "n", "type": "integer"}],
    )
    assert outcome["table"]["n"].to_list() == [1, None, None, 4, 5]
    assert outcome["problems"].drop("problem").rows() == [
        (4, "n", "many"),
        (6, None, "c"),
        (7, None, "d,4,extra"),
        (8, None, '"open,5'),
    ]
    assert "4 problems" in outcome.warnings[0]


def test_ragged_rows_are_found_when_only_one_column_is_read(tmp_path, small_chunks):
    path = tmp_path / "ragged.csv"
    path.write_text("a,b,c\n" + "1,2,\n" * 100 + "1,2\n1,2,3,4\n" + "1,2,\n" * 40 + ",2,\n")
    frame, said = read_directly(path, ["a"])
    assert frame.height == 143
    assert "2 problems, the first on line 102" in said


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.lists(st.text('ab,"\n\r é', max_size=8), min_size=2, max_size=2), max_size=60),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_text_survives_wherever_the_chunks_are_cut(tmp_path_factory, rows, ending):
    rows = [["x^", *row] for row in rows]
    lines = []
    for row in [["k", "a", "b"], *rows]:
        csv.writer(line := io.StringIO()).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + ending)
    path = tmp_path_factory.mktemp("cut") / "any.csv"
    path.write_bytes("".join(lines).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "HEAD_BYTES", 60)
        patch.setattr(batches, "CHUNK_BYTES", 90)
        patch.setattr(regularity, "_STRETCH", 25)
        frame, said = read_directly(path)
    assert [list(row) for row in frame.fill_null("").rows()] == rows
    assert not said


CELLS = st.sampled_from(["1", "0", "0.5", "-3", "-0.25", "", '"7"', '""']) | st.sampled_from(
    ["007", "-01", "+4", " 5", " \t06", '"08"', ".5", "#1", 'a"b', '"a,b;c"', '"a\nb"', '"a"b']
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.lists(CELLS, min_size=2, max_size=4), min_size=1, max_size=3),
    st.sampled_from(",;"),
    st.sampled_from([["a"], ["b"], ["a", "c"], None]),
)
def test_the_quick_way_agrees_with_the_exact_way(tmp_path_factory, odd_rows, separator, columns):
    plain = [["10", "2.5", "0"]] * 12
    rows = [["a", "b", "c"], *plain, *odd_rows, *plain]
    path = tmp_path_factory.mktemp("ways") / "odd.csv"
    path.write_text("".join(separator.join(row) + "\n" for row in rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "HEAD_BYTES", 60)
        quick, quick_said = read_directly(path, columns)
        patch.setattr(batches, "survey", lambda *_: None)
        exact, exact_said = read_directly(path, columns)
    assert (quick.schema, quick.rows()) == (exact.schema, exact.rows())
    assert sorted(quick_said.split()) == sorted(exact_said.split())


def test_a_wrong_encoding_shows_even_in_a_column_that_is_not_read(tmp_path, small_chunks):
    (path := tmp_path / "late.csv").write_bytes(b"a,b\n" + b"1,tea\n" * 200 + b"2,caf\xe9\n")
    with pytest.raises(NodeError, match="not UTF-8"):
        read_directly(path, ["a"])


def test_blank_and_repeated_names_get_stable_names(read):
    assert read("a,,a,a (2)\n1,2,3,4\n")["table"].columns == ["a", "Column 2", "a (3)", "a (2)"]


def test_a_first_row_of_values_is_not_lost_as_a_header(read):
    outcome = read("Ada,12,3.5\nBo,14,4.5\n")
    assert outcome["table"].rows() == [("Ada", 12, 3.5), ("Bo", 14, 4.5)]
    assert outcome.warnings
    assert read("land,2023,2024\nPeru,1,2\n")["table"].columns == ["land", "2023", "2024"]


def test_keep_every_row_keeps_titles_and_blank_rows(read):
    table = read("Title\n\na,b\n1,2\n", keep_every_row=True)["table"]
    assert table.rows() == [("Title", None), (None, None), ("a", "b"), ("1", "2")]


def test_a_changed_type_is_reported_and_types_can_be_locked(read, tmp_path):
    read("id,n\na,1\n")
    node = CsvSource(context := Context())
    node.build(CsvSourceSettings(path=tmp_path / "data.csv"))
    assert '"n" was integer and is now text' in read("id,n\na,x\n").warnings[0]
    assert read("id,n\na,x\n", **context.form.offers[0].settings)["table"]["n"].dtype == pl.Int64


def test_another_encoding_is_refused_with_a_fix_however_late_it_shows(read, small_chunks):
    content = ("id,name\n" + "1,a\n" * 200 + "2,café\n").encode("cp1252")
    outcome = read(content)
    assert "encoding" in outcome.errors[0]
    assert read(content, **outcome.messages[0].fix.settings)["table"]["name"][-1] == "café"


def test_packed_files_are_read_and_damaged_ones_refused(read):
    packed = gzip.compress(b"a,b\n1,2\n")
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("inner/data.csv", "a,b\n1,2\n")
    assert read(packed, "a.csv.gz")["table"].rows() == [(1, 2)]
    assert read(archive.getvalue(), "a.zip")["table"].rows() == [(1, 2)]
    assert "damaged" in read(packed[:-9], "a.csv.gz").errors[0]
    assert "damaged" in read(b"nonsense", "a.zip").errors[0]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_a_packed_file_that_unpacks_to_too_much_is_refused(read, monkeypatch, name):
    content = b"a,b\n" + b"1,2\n" * 250_000
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("data.csv", content)
    packed = archive.getvalue() if name == "a.zip" else gzip.compress(content)
    assert read(packed, name)["table"].height == 250_000

    monkeypatch.setattr("flowmill_nodes._io.reading.limits.FREE_UNPACKED_BYTES", 1000)

    assert "unpacks to over 200 times its size" in read(packed, f"new-{name}").errors[0]
    assert read(content)["table"].height == 250_000


def test_empty_absent_and_oversized_files_are_refused(read, execute_node):
    assert "empty" in read("\n").errors[0]
    assert "no file" in execute_node("csv_source", {"path": "absent.csv"}).errors[0]
    assert "limit" in read("a," * 20_001 + "\n").errors[0]
    assert "limit" in read("a\n" + "x" * 2**25 + "xx" * 2**20).errors[0]


def test_a_row_can_be_traced_to_its_line(tmp_path):
    (path := tmp_path / "a.csv").write_text('Title\n\na,b\n1,"x\ny"\n2,z\n')
    assert CsvSource(Context()).locate(CsvSourceSettings(path=path), 1) == "line 6 of a.csv"


def test_a_message_names_the_value_that_keeps_figures_as_text(read, small_chunks):
    assert '"about 5"' in read("id,n\na,1\nb,2\nc,3\nd,about 5\n").text
    assert '"007"' in read("id,m\n" + "a,1\n" * 100 + "b,007\n").text


def test_a_total_that_is_not_the_sum_is_kept_with_a_warning(read):
    outcome = read("name,paid\nAda,(1.50)\nBo,2\nTotal,0.75\n")
    assert outcome["table"]["paid"].to_list() == [-1.5, 2, 0.75]
    assert "Total" in outcome.warnings[0]


@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz"])
@pytest.mark.parametrize("rows", [2, 100])
def test_a_row_that_sums_up_the_others_is_set_aside(read, tmp_path, small_chunks, name, rows):
    text = "day;paid\n" + "31.01.2024;1,50\n" * rows + f"Summe;{rows * 3 // 2},00\n\nProvisional\n"

    outcome = read(gzip.compress(text.encode()) if name.endswith("gz") else text, name)

    assert outcome["table"].rows() == [(date(2024, 1, 31), Decimal("1.50"))] * rows
    assert outcome["problems"]["line"].to_list() == [rows + 2, rows + 4]
    assert "is the total of the rows above" in outcome.warnings[0]
    assert read_directly(tmp_path / name, ["paid"])[0].height == rows


def test_a_subtotal_with_rows_below_it_is_data(read):
    assert read("name,paid\nAda,1\nBo,2\nTotal,3\nCy,4\n")["table"].height == 4


def test_points_group_thousands_where_smaller_values_have_no_fraction(read):
    outcome = read("town;people\nAu;1.234\nBerg;12.500\nDorf;870\n")
    assert outcome["table"]["people"].to_list() == [1234, 12500, 870]
    assert not outcome.warnings


@pytest.mark.parametrize("rows_before", [0, 500])
@pytest.mark.parametrize("long", ["9007199254740993", "0.1234567890123456789"])
def test_a_value_that_its_fixed_type_rounds_is_a_problem(read, small_chunks, rows_before, long):
    content = "a,b\n" + "1.5,x\n" * rows_before + f"{long},x\n0.10000000000000001,x\n"

    outcome = read(content, types=[{"column": "a", "type": "number"}])

    assert outcome["table"]["a"][-2] == float(long)
    assert outcome["problems"].select("line", "text").rows() == [(rows_before + 2, long)]
    assert "was rounded" in outcome.warnings[0]


def test_sixteen_whole_digits_are_a_code_unless_a_fraction_follows(read):
    content = "a,b,c\n0.5,0.5,0.5\n1000000000000000.0,9007199254740993.0,1000000000000000\n"

    assert read(content)["table"].row(1) == (10**15, 9007199254740993, "1000000000000000")
