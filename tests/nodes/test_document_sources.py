from datetime import date
from decimal import Decimal

import polars as pl
import pytest
import typst

from flowmill import Context
from flowmill_nodes.sources.pdf_source import PdfSource, PdfSourceSettings

PAGE = """<meta charset="iso-8859-1"><table><tr><td>Menu</td></tr></table>
<table id="sales"><thead>
<tr><th rowspan="2">Region</th><th colspan="2">Sales</th><th rowspan="2">Note</th></tr>
<tr><th>May</th><th>June</th></tr></thead>
<tr><td rowspan="2">Süd &amp; Ost<td><span style="display:none">9</span>1.10<td>2<td>a<br>b
<tr><td colspan="2">3</td><td>12<sup>1</sup><script>x</script></td></tr></table></body></html>
<table><caption>Staff</caption><tr><td>name<td>code<tr><td>Ann<td>007</table>"""


@pytest.fixture
def read_page(execute_node, tmp_path):
    def run(page, **settings):
        (tmp_path / "in.html").write_bytes(page.encode("latin-1"))
        return execute_node("html_source", {"path": "in.html", **settings})

    return run


def test_a_page_gives_its_first_real_table_as_a_browser_shows_it(read_page):
    outcome = read_page(PAGE)

    assert outcome["table"].to_dict(as_series=False) == {
        "Region": ["Süd & Ost", "Süd & Ost"],
        "Sales May": [Decimal("1.10"), Decimal("3.00")],
        "Sales June": [2, None],
        "Note": ["a b", "12¹"],
    }
    assert '"3: Staff: name, code"' in outcome.text


@pytest.mark.parametrize("table", [3, "staff"])
def test_a_table_is_chosen_by_its_number_or_caption(read_page, table):
    assert read_page(PAGE, table=table)["table"].rows() == [("Ann", "007")]


def test_a_title_and_a_section_heading_do_not_get_into_the_names(read_page):
    title, section = (f'<tr><th colspan="3">{text}</th></tr>' for text in ("Stock", "Fruit"))
    rows = "<tr><td>Fig<td>1<td>2<tr><td>Pear<td>3<td>4"

    table = read_page(f"<table>{title}<tr><th>item<th>a<th>b{section}{rows}</table>")["table"]

    assert table.columns == ["item", "a", "b"]
    assert table.rows()[-2:] == [("Fig", 1, 2), ("Pear", 3, 4)]


def test_stacked_tables_are_matched_by_name(read_page):
    page = "<table><tr><th>a<th>b<tr><td>1<td>2</table><table><tr><th>b<th>a<tr><td>4<td>3</table>"

    assert read_page(page, table="all")["table"].rows() == [(1, 2), (3, 4)]


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<p>Please log in</p>", "has no table"),
        ("<table><tr>" + '<td colspan="1000">x' * 30, "the limit is 20,000"),
    ],
    ids=["no table", "wide"],
)
def test_a_page_without_a_readable_table_is_refused(read_page, page, message):
    assert message in read_page(page).errors[0]


def test_decodehtml_decodes_entities_once_and_leaves_addresses_alone(run_node):
    table = pl.DataFrame({"t": ["&lt;b&gt; &#8364;&#x41; &amp;amp;", "?a=1&copy=2 &odd;", None]})

    result = run_node(
        "formula", {"formulas": [{"column": "t", "formula": "DECODEHTML([t])"}]}, table=table
    )

    assert result["t"].to_list() == ["<b> €A &amp;", "?a=1&copy=2 &odd;", None]


def write_pdf(path, source):
    path.write_bytes(typst.compile(source.encode(), ignore_system_fonts=True))


def statement(stroke):
    rows = "".join(f"[Shop no {n}], [2024-01-{n:02}], [{n}.50]," for n in range(1, 21))
    return f"""#set page(width: 12cm, height: 9cm, numbering: "1")
    = Statement
    These are the payments of January, with the day on which each one was made.
    #table(columns: 3, stroke: {stroke}, inset: (x: 9pt, y: 5pt), align: (left, left, right),
      table.header[Payee][Day][Amount], {rows})
    #pagebreak()
    #table(columns: 2, [Fee], [Cents], [Post], [85], [Card], [120])"""


@pytest.mark.parametrize("stroke", ["0.5pt", "none"])
def test_a_pdf_table_over_several_pages_is_one_table(execute_node, tmp_path, stroke):
    write_pdf(tmp_path / "in.pdf", statement(stroke))

    table = execute_node("pdf_source", {"path": "in.pdf"})["table"]

    assert table.columns == ["Payee", "Day", "Amount"]
    assert table.rows() == [
        (f"Shop no {n}", date(2024, 1, n), Decimal(f"{n}.50")) for n in range(1, 21)
    ]


def test_pages_and_tables_are_chosen_and_a_row_is_traced_to_its_page(execute_node, tmp_path):
    write_pdf(path := tmp_path / "in.pdf", statement("0.5pt"))

    for choice in ({"table": 2}, {"pages": "4-"}):
        outcome = execute_node("pdf_source", {"path": "in.pdf", **choice})
        assert outcome["table"].rows() == [("Post", 85), ("Card", 120)]
    assert PdfSource(Context()).locate(PdfSourceSettings(path=path), 19) == "page 3 of in.pdf"
    assert "only 4 pages" in execute_node("pdf_source", {"path": "in.pdf", "pages": 9}).errors[0]


def test_a_scan_is_refused_as_a_scan(execute_node, tmp_path):
    picture = 'image(bytes((0, 99, 200, 9)), format: (encoding: "luma8", width: 2, height: 2))'
    write_pdf(tmp_path / "in.pdf", f"#{picture}")

    assert "is a scan" in execute_node("pdf_source", {"path": "in.pdf"}).errors[0]


def test_a_wrapped_cell_between_two_rows_is_named_until_its_row_is_chosen(execute_node, tmp_path):
    lines = [
        "Number   Address        Fee",
        "101      Mill Lane      2.50",
        "         Old Station",
        "102      Road           3.00",
        "103      High Street    4.00",
        "104      Park Row       1.00",
    ]
    write_pdf(tmp_path / "fees.pdf", "```\n" + "\n".join(lines) + "\n```")

    unclear = execute_node("pdf_source", {"path": "fees.pdf"})
    chosen = execute_node("pdf_source", {"path": "fees.pdf", "wrapped": "row_below"})

    assert '"Old Station" on page 1 stand midway between two rows' in unclear.warnings[0]
    assert chosen["table"]["Address"][:2].to_list() == ["Mill Lane", "Old Station Road"]
    assert chosen.warnings == []


def test_a_raised_footnote_mark_does_not_end_a_tall_header(execute_node, tmp_path):
    source = """#table(columns: 3, stroke: none, inset: (x: 12pt, y: 4pt),
      [State], [Public], [Others#box(move(dy: -6pt, text(7pt)[(1)]))], [], [health], [],
      [Goa], [40], [12], [Assam], [148], [44], [Bihar], [210], [22])"""
    write_pdf(tmp_path / "a.pdf", source)

    table = execute_node("pdf_source", {"path": "a.pdf"})["table"]

    assert table.columns == ["State", "Public health", "Others⁽¹⁾"]
    assert table.rows() == [("Goa", 40, 12), ("Assam", 148, 44), ("Bihar", 210, 22)]
