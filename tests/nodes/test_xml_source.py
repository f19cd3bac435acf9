import gzip
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

ORDERS = """
<?xml version="1.0" encoding="ISO-8859-1"?>
<o:export xmlns:o="urn:o" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <o:sender>Depot</o:sender>
  <o:orders>
    <o:order id="007"><day>2024-01-31</day><to><city>Köln</city></to>
      <line sku="a"><price currency="EUR">1.10</price></line></o:order>
    <o:order id="012" rush="true"><day xsi:nil="true"/><to/>
      <line sku="b"><price>2.5</price></line><line sku="c"><price>3</price></line></o:order>
  </o:orders>
</o:export>""".encode("latin-1")


@pytest.fixture
def read(execute_node, tmp_path):
    def run(content, name="in.xml", **settings):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return execute_node("xml_source", {"path": name, **settings})

    return run


def test_records_are_found_and_a_repeated_element_expands_to_typed_rows(read):
    outcome = read(gzip.compress(ORDERS), "in.xml.gz", expand=["line"])

    assert list(outcome["table"].to_dict(as_series=False).items()) == [
        ("id", ["007", "012", "012"]),
        ("rush", [None, True, True]),
        ("day", [date(2024, 1, 31), None, None]),
        ("to.city", ["Köln", None, None]),
        ("line.sku", ["a", "b", "c"]),
        ("line.price", [Decimal("1.10"), Decimal("2.50"), Decimal("3.00")]),
        ("line.price.currency", ["EUR", None, None]),
    ]
    assert "/export/sender" in outcome.text


def test_fields_that_are_named_by_an_attribute_become_columns(read):
    records = """<data>
      <record><field name="Area" key="ABW">Aruba</field><field name="Value"/></record>
      <record><field name="Value">1.50</field><field name="Area" key="AFG">Afghanistan</field>
        <field>unnamed</field></record></data>"""

    assert read(records)["table"].to_dict(as_series=False) == {
        "Area": ["Aruba", "Afghanistan"],
        "Area.key": ["ABW", "AFG"],
        "Value": [None, Decimal("1.50")],
        "field": [None, "unnamed"],
    }


def test_elements_that_only_describe_columns_stay_a_list(read):
    table = '<table><column name="id" type="int"/><column name="city" type="text"/></table>'

    rows = read(f"<schema>{table * 2}</schema>", expand=["column"])["table"]

    assert rows["column.name"].to_list() == ["id", "city"] * 2


def test_chosen_records_come_from_every_parent(read):
    assert read(ORDERS, records="order/line")["table"]["sku"].to_list() == ["a", "b", "c"]


def test_a_longer_list_and_a_repeat_far_down_the_file_are_not_missed(read):
    shops = f"<shop><note>{'x' * 100_000}</note></shop>" * 4
    sales = "<sale><tag>a</tag></sale>" * 2500 + "<sale><tag>b</tag><tag>c</tag></sale>"

    outcome = read(f"<all>{shops}{sales}</all>")

    assert outcome["table"]["tag"].to_list() == ['["a"]'] * 2500 + ['["b","c"]']
    assert "/all/shop" in outcome.warnings[0]


def test_names_that_would_clash_keep_their_prefix_and_text_keeps_its_marked_words(read):
    item = '<item id="1"><a:link>x</a:link><link>y</link><id>2</id><p>A <b>big</b> one</p></item>'

    table = read(f'<feed xmlns:a="urn:a">{item}</feed>')["table"]

    assert table.to_dicts() == [
        {"@id": 1, "a:link": "x", "link": "y", "id": 2, "p": "A big one", "p.b": "big"}
    ]


def test_an_entity_never_reads_another_file(read, tmp_path):
    (tmp_path / "private.txt").write_text("swordfish")
    entity = f'<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">'

    outcome = read(f"<!DOCTYPE a [{entity}]><a><b><c>&e;</c></b></a>")

    assert "Entities from other files are never read" in outcome.errors[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<a>\n<b><c>1</c></b><b><c>2", "not valid XML in line 2"),
        ("<a>" * 80 + "</a>" * 80, "more than 64 levels"),
        (b"<a><b>K\xf6ln</b></a>", "is not UTF-8 text"),
    ],
    ids=["cut short", "deep", "encoding"],
)
def test_a_faulty_file_is_refused_with_the_cause(read, content, message):
    assert message in read(content).errors[0]


def test_parse_xml_keeps_the_other_columns_and_sets_faulty_texts_aside(execute_node):
    texts = ['<r><p n="1"/><p n="2"/></r>', "<r>", None, '<r><p n="3"/></r>']

    outcome = execute_node("parse_xml", {}, table=pl.DataFrame({"page": [*"abcd"], "body": texts}))

    assert outcome["records"].rows() == [("a", 1), ("a", 2), ("d", 3)]
    assert outcome["unparsed"]["page"].to_list() == ["b", "c"]


def test_parse_xml_leaves_no_value_out_unless_records_are_chosen(run_node):
    table = pl.DataFrame({"body": ['<order id="7"><p n="1"/><p n="2"/></order>']})

    assert run_node("parse_xml", {}, table=table).rows() == [(7, '[{"@n":"1"},{"@n":"2"}]')]


def test_an_external_dtd_is_never_read(read, execute_node, tmp_path):
    (tmp_path / "other.dtd").write_text('<!ENTITY e "swordfish">')
    text = f'<!DOCTYPE a SYSTEM "{(tmp_path / "other.dtd").as_uri()}"><a><b c="&e;"/></a>'

    assert "Entities from other files are never read" in read(text).errors[0]
    assert execute_node("parse_xml", {}, table=pl.DataFrame({"body": [text]}))["unparsed"].height


TWO = "<p><n>1</n></p><p><n>2</n></p>"
XS = 'xmlns:xs="http://www.w3.org/2001/XMLSchema"'
XSI = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance"'
LINKS = '<link href="a"/>' * 3


@pytest.mark.parametrize(
    "content",
    [
        f"<feed>{LINKS}{TWO.replace('p>', 'entry>')}</feed>",
        f"<set><xs:schema {XS}>{LINKS}</xs:schema>{TWO}</set>",
        f'<statement><balance of="1"/><balance of="2"/>{TWO}</statement>',
        f'<r {XSI}><p><n i:type="xsd:int">1</n></p><p><n>2</n></p></r>',
        '<!DOCTYPE r [<!ATTLIST p n CDATA "1">]><r><p/><p n="2"/></r>',
        f'<?xml version="1.0" encoding="utf-16"?><r>{TWO}</r>',
    ],
    ids=["feed", "schema", "balances", "marked types", "default", "false encoding"],
)
def test_what_describes_the_records_is_not_taken_for_them(read, content):
    assert read(content)["table"].to_dict(as_series=False) == {"n": [1, 2]}


def test_a_like_record_with_another_name_is_not_left_out_without_a_warning(read):
    assert "/r/q" in read(f"<r>{TWO}<q><n>3</n></q></r>").warnings[0]


def test_prose_is_whole_even_where_all_of_it_is_marked(read):
    table = read("<r><p><t><i>All</i></t></p><p><t>12<br/>34 <i>m</i></t></p></r>")["table"]

    assert table["t"].to_list() == ["All", "12 34 m"]


def statements(*entries):
    balances = "<Bal><Amt>100</Amt></Bal>" * 4
    parts = (
        f"<Stmt><Id>S{n}</Id>{balances}{'<Ntry><Amt>5</Amt></Ntry>' * count}<Inf>I{n}</Inf></Stmt>"
        for n, count in enumerate(entries)
    )
    return f'<Document xmlns="urn:c"><BkToCstmrStmt>{"".join(parts)}</BkToCstmrStmt></Document>'


@pytest.mark.parametrize("entries", [(1,), (2, 3), (20_000, 1, 9000)])
def test_a_bank_statement_gives_its_entries_with_the_fields_around_them(read, entries):
    outcome = read(statements(*entries))

    rows = [(5, f"S{n}", f"I{n}") for n, count in enumerate(entries) for _ in range(count)]
    assert outcome["table"].select("Amt", "Stmt.Id", "Stmt.Inf").rows() == rows
    assert not outcome.warnings


def test_the_balances_of_a_statement_without_entries_are_not_taken_for_entries(read):
    assert read(statements(0))["table"].columns == ["Stmt.Id", "Stmt.Bal", "Stmt.Inf"]
    assert read(statements(0, 1))["table"]["Amt", "Stmt.Id"].rows() == [(None, "S0"), (5, "S1")]


def test_chosen_records_of_a_standard_document_come_alone(read):
    assert read(statements(2), records="Ntry")["table"].columns == ["Amt"]


UBL = 'xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"'
SERIES = '<Series><SeriesKey><Value id="AREA" value="{}"/></SeriesKey><Obs v="{}"/></Series>'
STANDARDS = {
    "UBL": (
        f"<Invoice {UBL}><ID>A7</ID><InvoiceLine><ID>1</ID></InvoiceLine></Invoice>",
        {"ID": [1], "Invoice.ID": ["A7"]},
    ),
    "not UBL": (f"<Invoice>{TWO}</Invoice>", {"n": [1, 2]}),
    "SDMX": (
        f"<Data><DataSet>{SERIES.format('DE', 1)}{SERIES.format('FR', 2)}</DataSet></Data>",
        {"v": [1, 2], "Series.SeriesKey.AREA.value": ["DE", "FR"]},
    ),
    "GPX": (
        '<gpx><trk><trkseg><trkpt lat="1"/><trkpt lat="2"/></trkseg><trkseg/>'
        '<trkseg><trkpt lat="3"/></trkseg></trk></gpx>',
        {"lat": [1, 2, 3]},
    ),
    "Access": ("<r><p><No_x0020_1>7</No_x0020_1></p></r>", {"No 1": [7]}),
    "no root": ('<row n="1"/><row n="2"/>', {"n": [1, 2]}),
}


@pytest.mark.parametrize("name", STANDARDS)
def test_a_common_export_needs_no_settings(read, name):
    content, columns = STANDARDS[name]

    outcome = read(content)

    assert outcome["table"].to_dict(as_series=False) == columns
    assert not outcome.warnings


def test_values_outside_the_records_are_named_beside_other_lists(read):
    warning = read(f'<r day="1"><account>7</account>{LINKS}{TWO * 2}</r>').warnings[0]

    assert all(f'"{path}"' in warning for path in ("/r/link", "/r/account", "/r/@day"))
