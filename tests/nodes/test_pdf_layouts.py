"""PDF tables as banks, shops and offices print them, each made here with known contents."""

import zlib

import pytest
import typst

from flowmill import Context
from flowmill_nodes.sources.folder_source import FolderSource, FolderSourceSettings

NAMES = ["Date", "Details", "Paid out", "Paid in", "Balance"]
LONG = "Standing order to Northern Property Management Reference FLAT 12B Mill Lane"
PAGE = """#set page(width: 19cm, height: 9cm, margin: 1.4cm,
  header: [Town Bank #h(1fr) Account 123],
  footer: context [Printed 14/02/2024 #h(1fr) Page #counter(page).display()])
#set text(9pt)
#set table.cell(breakable: false)
"""
STYLES = {
    "grid": "stroke: 0.5pt",
    "gaps": "stroke: none",
    "lines across": "stroke: (y: 0.5pt)",
    "lines down": "stroke: (x: 0.5pt)",
    "zebra": "stroke: none, fill: (x, y) => if calc.odd(y) { luma(230) }",
}


def cells(rows):
    return "".join(f'[#"{cell}"],' for row in rows for cell in row)


def table(rows, options="stroke: none", columns=None):
    return f"#table(columns: {columns or len(rows[0])}, {options}, {cells(rows)})\n"


def statement(rows, options="stroke: none", place="top", names=NAMES, repeat="false"):
    sides = ", ".join(f"{side} + {place}" for side in ["left"] * 2 + ["right"] * 3)
    header = f"table.header(repeat: {repeat}, {cells([names])})," if names else ""
    return f"""#table(columns: (2.4cm, 5cm, 2.5cm, 2.5cm, 2.5cm), inset: (x: 5pt, y: 3pt),
      align: ({sides}), {options}, {header} {cells(rows)})\n"""


def payments(count, long=()):
    """Only one row, near the end, has money paid in."""
    return [
        [
            f"{13 + n % 15}/01/2024",
            LONG if n in long else f"Shop {n}",
            *(["", "1,200.00"] if n == count - 2 else [f"{n + 1}.50", ""]),
            f"{9000 - n:,}.00",
        ]
        for n in range(count)
    ]


def placed(rows, font=lambda x, y: "F"):
    """Give the PDF commands that print rows in columns."""
    return " ".join(
        f"/{font(x, y)} 10 Tf 1 0 0 1 {20 + 100 * x} {280 - 14 * y} Tm ({cell}) Tj"
        for y, row in enumerate(rows)
        for x, cell in enumerate(row)
    )


def write_page(path, content, annotations="", packing=""):
    """Write a one-page PDF. Its font Deep declares its letters to reach far below the line."""
    plain = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    deep = (
        f"<</Type/Font/Subtype/Type1/BaseFont/Deep/FirstChar 32/Widths[{'500 ' * 96}]"
        "/FontDescriptor<</FontName/Deep/Descent -2460/FontBBox[0 -2460 1000 3000]>>>>"
    )
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/MediaBox[0 0 300 300]/Contents 4 0 R"
        f"/Resources<</Font<</F {plain}/Deep {deep}>>>>/Annots[{annotations}]>>",
        f"<</Length {len(content)}{packing}>>stream\n{content.decode('latin-1')}\nendstream",
    ]
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    path.write_bytes(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode("latin-1"))


@pytest.fixture
def read(execute_node, tmp_path):
    def run(source, **settings):
        (tmp_path / "in.pdf").write_bytes(typst.compile(source.encode(), ignore_system_fonts=True))
        return execute_node("pdf_source", {"path": "in.pdf", **settings})

    return run


@pytest.fixture
def texts(read):
    """Read every column as text, and give the names and rows. There must be no warning."""

    def run(source, names=NAMES, **settings):
        outcome = read(source, types=[{"column": name} for name in names], **settings)
        assert outcome.errors == outcome.warnings == []
        return [outcome["table"].columns, *map(list, outcome["table"].fill_null("").rows())]

    return run


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("place", ["top", "horizon", "bottom"])
def test_wrapped_details_and_sparse_amounts_keep_their_rows_and_columns(texts, style, place):
    rows = payments(30, long=(0, 4, 5, 19))

    assert texts(PAGE + statement(rows, STYLES[style], place)) == [NAMES, *rows]


@pytest.mark.parametrize("style", ["grid", "gaps"])
@pytest.mark.parametrize("names", [NAMES, None], ids=["header", "no header"])
def test_a_last_page_with_one_row_is_read(texts, style, names):
    *rows, last = payments(8)
    pages = statement(rows, STYLES[style]), statement([last], STYLES[style], names=names)

    assert texts(PAGE + "#pagebreak()".join(pages)) == [NAMES, *rows, last]


def test_footers_and_carried_balances_between_pages_are_listed_as_problems(read):
    rows = payments(8)
    first = statement([*rows[:4], ["", "Balance carried forward", "", "", "8,997.00"]])
    second = statement([["", "Balance brought forward", "", "", "8,997.00"], *rows[4:]])

    outcome = read(PAGE + first + "#pagebreak()" + second)

    assert outcome["table"]["Details"].to_list() == [f"Shop {n}" for n in range(8)]
    assert outcome["problems"].select("page", "text").rows() == [
        ("1", "Balance carried forward 8,997.00"),
        ("1", "Printed 14/02/2024 Page 1"),
        ("2", "Town Bank Account 123"),
        ("2", "Date Details Paid out Paid in Balance"),
        ("2", "Balance brought forward 8,997.00"),
    ]


def test_a_payment_may_have_its_date_on_the_first_line_and_its_amount_on_the_last(texts):
    lines = [
        ["13 Jan 24", "Card 4411", "", "", ""],
        ["", "Tesco", "12.00", "", ""],
        ["", "Direct debit", "", "", ""],
        ["", "Water", "30.00", "", "958.00"],
        ["14 Jan 24", "Credit", "", "", ""],
        ["", "Salary", "", "900.00", "1,858.00"],
        ["15 Jan 24", "Cash", "50.00", "", "1,808.00"],
    ]

    assert texts(PAGE + statement(lines))[1:] == [
        ["13 Jan 24", "Card 4411 Tesco", "12.00", "", ""],
        ["", "Direct debit Water", "30.00", "", "958.00"],
        ["14 Jan 24", "Credit Salary", "", "900.00", "1,858.00"],
        lines[-1],
    ]


def test_names_at_the_left_belong_to_the_figures_at_the_right_of_their_columns(texts):
    rows = [[*row[:2], "", "5.00", row[4]] for row in payments(5)]
    options = "stroke: none, align: (x, y) => if x > 1 and y > 0 { right } else { left }"

    assert texts(PAGE + table([NAMES, *rows], options, "(3cm,) * 5")) == [NAMES, *rows]


@pytest.mark.parametrize("font", ["Libertinus Serif", "DejaVu Sans Mono"])
def test_spaces_brackets_and_signs_stay_with_their_numbers(texts, font):
    rows = [
        ["Region", "Sales", "Change", "Balance"],
        ["North", "1 234 567,50", "(1,200.00)", "12.50-"],
        ["South", "980,00", "35.10", "1,400.00 CR"],
        ["East", "12 000,25", "(7.00)", "3.00-"],
    ]
    source = f'#set text(font: "{font}")\n' + table(rows, "stroke: none, align: right")

    assert texts(source, rows[0]) == rows


def test_an_invoice_gives_its_items_and_not_its_address(texts):
    rows = [
        ["Pos", "Item", "Qty", "Amount"],
        ["1", "Bolts", "20", "8.00"],
        ["2", "Nuts", "5", "1.50"],
    ]
    address = "Ann Lee #h(1fr) Invoice: 17 \\ 12 Mill Lane #h(1fr) Date: 14/02/2024 \\ Leeds\n\n"

    assert texts(address + table(rows, "stroke: none", "(1cm, 1fr, 2cm, 2cm)"), rows[0]) == rows


@pytest.mark.parametrize("style", ["grid", "gaps", "lines across"])
def test_tables_side_by_side_are_two_tables(texts, style):
    left = [["Fruit", "Kilos"], *([f"Kind {n}", f"{n}0"] for n in range(1, 7))]
    right = [["Staff", "Hours"], ["Ann", "38"], ["Bob", "20"], ["Cy", "12"]]
    tables = (table(rows, STYLES[style]) for rows in (left, right))
    source = "#grid(columns: 2, gutter: 2cm, [{}], [{}])".format(*tables)

    assert texts(source, left[0]) == left
    assert texts(source, right[0], table=2) == right


def test_running_text_beside_a_table_stays_out_of_it(texts):
    rows = [["Period", "Amount"], *([f"Week {n}", f"{n}1.15"] for n in range(1, 9))]
    source = f"#grid(columns: (1fr, 1fr), gutter: 1cm, lorem(190), [#lorem(30) {table(rows)}])"

    assert texts(source, rows[0]) == rows


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_table_is_read_upright(texts, angle):
    rows = payments(5)

    assert texts(f"#rotate({angle}deg, reflow: true)[{statement(rows)}]") == [NAMES, *rows]


@pytest.mark.parametrize("style", ["grid", "gaps"])
def test_a_watermark_does_not_get_into_the_cells(texts, style):
    rows, mark = payments(9), "#set page(background: rotate(-30deg, text(60pt, silver)[COPY 2]))\n"

    assert texts(PAGE + mark + statement(rows, STYLES[style])) == [NAMES, *rows]


@pytest.mark.parametrize("style", ["grid", "gaps"])
def test_text_that_runs_on_under_the_next_cell_does_not_mix_with_it(texts, style):
    rows = [
        ["Payee", "Code"],
        ["Ann", "A-17"],
        ["Ackermann Holdings GmbH", "B-2044"],
        ["Cy", "C-3"],
    ]
    boxes = "".join(f'box(width: 9cm, "{payee}"), [{code}],' for payee, code in rows)

    assert texts(f"#table(columns: (3cm, 3cm), {STYLES[style]}, {boxes})", rows[0]) == rows


def test_the_name_of_a_group_goes_to_each_of_its_columns(read):
    groups = "[], table.cell(colspan: 2)[Men], table.cell(colspan: 2)[Women],"
    rows = [
        ["Town", "Count", "Rate", "Count", "Rate"],
        *[["Leeds", "120", "3.5", "140", "4.5"]] * 3,
    ]

    outcome = read(table(rows, f"stroke: none, align: center, {groups[:-1]}"))

    assert outcome["table"].columns == [
        "Town",
        "Men Count",
        "Men Rate",
        "Women Count",
        "Women Rate",
    ]


def test_a_new_caption_starts_a_new_table_and_chooses_it(texts):
    rows = payments(8)
    source = (
        f"Table 1: May\n{statement(rows[:4])}#pagebreak()\nTable 2: June\n{statement(rows[4:])}"
    )

    assert texts(source) == [NAMES, *rows[:4]]
    assert texts(source, table="June") == [NAMES, *rows[4:]]


def test_rows_that_stand_apart_below_a_table_are_named(read):
    rows = payments(8)

    outcome = read(statement(rows[:4]) + "#v(4cm)" + statement(rows[4:], names=None))

    assert '"17/01/2024 Shop 4 5.50 8,996.00" on page 1 stand apart' in outcome.warnings[0]


def test_two_amounts_in_one_cell_are_named(read):
    source = "#table(columns: 2, [Item], [Price], [A], [1.50], [B], [2.00 \\ 3.50], [C], [4.00])"

    assert 'one cell holds several figures, "2.00 3.50"' in read(source).warnings[0]


def test_a_scanned_page_within_a_table_is_named(read):
    picture = 'image(bytes((0, 99, 200, 9)), format: (encoding: "luma8", width: 2, height: 2))'
    rows = payments(8)

    outcome = read(f"{statement(rows[:4])}#pagebreak()#{picture}#pagebreak(){statement(rows[4:])}")

    assert outcome["table"].height == 8
    assert outcome.warnings == ["Page 2 is a scan, so any rows on it are left out."]


def test_hebrew_is_read_from_the_right(texts):
    rows = [["Name", "Count"], ["שלום עולם", "12"], ["Ann", "3"]]
    source = '#set text(font: "New Computer Modern")\n' + table(rows, "stroke: 0.5pt")

    assert texts(source, rows[0]) == rows


def test_a_page_of_small_print_does_not_end_a_statement(texts):
    rows = payments(8)
    pages = statement(rows[:4]), "#lorem(60)", statement(rows[4:])

    assert texts(PAGE + "#pagebreak()".join(pages)) == [NAMES, *rows]


def test_bold_type_that_is_printed_twice_is_read_once(texts):
    rows = [["Item", "Price"], ["Apple", "11.90"], ["Fill", "100.00"], ["Roll", "2.55"]]
    twice = "#show table.cell: it => { place(dx: 0.3pt, it); it }\n"

    assert texts(twice + table(rows), rows[0]) == rows


def test_a_row_from_a_folder_of_statements_is_traced_to_its_file_and_page(tmp_path):
    (tmp_path / "2024").mkdir()
    (tmp_path / "a.csv").write_text("Date,Details\n13/01/2024,Cash\n")
    for name in ("b.pdf", "2024/c.pdf"):
        source = PAGE + "#pagebreak()".join([statement(payments(4))] * 2)
        (tmp_path / name).write_bytes(typst.compile(source.encode(), ignore_system_fonts=True))
    settings = FolderSourceSettings(path=tmp_path, subfolders=True)

    places = [FolderSource(Context()).locate(settings, row) for row in (0, 1, 5, 12, 17)]

    assert places == [
        "line 2 of a.csv",
        "page 1 of 2024/c.pdf",
        "page 2 of 2024/c.pdf",
        "page 1 of b.pdf",
        "",
    ]


def test_rows_with_words_for_figures_are_rows(texts):
    rows = [
        ["Name", "Score", "Rank"],
        ["Ann", "absent", "excused"],
        ["Bob", "12.5", "1"],
        ["Cy", "pending", "unknown"],
        ["Di", "9.5", "2"],
        ["Ed", "7.0", "3"],
        ["Fay", "absent", "withdrawn"],
    ]

    assert texts(table(rows, "stroke: none, align: right"), rows[0]) == rows


def test_the_dashes_of_a_printout_part_columns_that_are_one_space_apart(read):
    lines = [
        "ITEM NO DESCRIPTION      QTY",
        "------- -------------- -----",
        "0000123 HEX BOLT M8      120",
        "0000124 WASHER 8 STEEL 12000",
        "0000125 NUT M8             5",
    ]

    assert read("```\n" + "\n".join(lines) + "\n```")["table"].rows() == [
        ("0000123", "HEX BOLT M8", 120),
        ("0000124", "WASHER 8 STEEL", 12000),
        ("0000125", "NUT M8", 5),
    ]


def test_recognised_text_and_filled_fields_bring_warnings(execute_node, tmp_path):
    rows = [("Item", "Price"), ("Tea", "1.50"), ("Rice", "2.25"), *[("Rapeseed oil", "4.00")] * 9]
    picture = "q 300 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x\nEI Q"
    content = f"{picture} BT /F 10 Tf 3 Tr {placed(rows)} ET"
    field = "<</Subtype/Widget/FT/Tx/V(9.99)/Rect[120 100 160 112]>>"
    write_page(tmp_path / "in.pdf", content.encode(), annotations=field)

    outcome = execute_node("pdf_source", {"path": "in.pdf"})

    assert outcome["table"]["Item"][:2].to_list() == ["Tea", "Rice"]
    assert "typed into fields or notes on page 1 is not read" in outcome.warnings[0]
    assert "Page 1 is a scan whose text a program has recognised" in outcome.warnings[1]


def test_slanted_figures_stay_whole(texts):
    rows = [["Item", "Week", "Change"], ["Fires", "297", "-7.74"], ["Floods", "1,270", "-10.79"]]
    slanted = "".join(f'skew(ax: -18deg)[#"{cell}"],' for row in rows for cell in row)

    assert texts(f"#table(columns: 3, stroke: none, align: right, {slanted})", rows[0]) == rows


PRICES = [("Item", "Price"), ("Tea", "1.50"), ("Rice", "2.25"), ("Oil", "4.00"), ("Salt", "0.75")]


def test_figures_in_a_font_with_odd_measures_stay_in_their_rows(execute_node, tmp_path):
    text = placed(PRICES, font=lambda x, y: "Deep" if x and y else "F")
    write_page(tmp_path / "in.pdf", f"BT {text} ET".encode())

    result = execute_node("pdf_source", {"path": "in.pdf"})["table"]

    assert [(item, f"{price:.2f}") for item, price in result.rows()] == PRICES[1:]


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_damaged_page_is_named(execute_node, tmp_path, is_readable):
    packed = zlib.compress(f"BT {placed(PRICES)} ET".encode(), 0)
    packed = packed.replace(b"2.25", b"2.75") if is_readable else bytes(len(packed))
    write_page(tmp_path / "in.pdf", packed, packing="/Filter/FlateDecode")

    outcome = execute_node("pdf_source", {"path": "in.pdf"})

    [message] = outcome.warnings if is_readable else outcome.errors
    assert ("Page 1 is damaged" if is_readable else 'Page 1 of "in.pdf" is damaged') in message


def test_a_join_of_pages_is_told_and_a_new_heading_brings_a_warning(read):
    rows = payments(8)

    def pages(second):
        return read(
            f"= Savings\n{statement(rows[:4])}#pagebreak()\n= {second}\n{statement(rows[4:])}"
        )

    same, other = pages("Savings (continued)"), pages("Loans")

    assert same.warnings == []
    assert 'Joined pages 1 to 2 into one table. To read fewer, set "Pages".' in same.text
    assert 'on page 2 may be misread: "Loans" may head another table' in other.warnings[0]


def test_a_table_that_goes_on_sideways_does_not_get_figures_as_labels(read):
    left = [
        ["Fund", "2003", "2004"],
        *([f"Tax {n}", f"{n}10.50", f"{n}20.50"] for n in range(1, 6)),
    ]
    right = [[f"{n}30.50", f"{n}40.50", f"{n}50.50"] for n in range(1, 6)]
    pages = (table(rows, "stroke: none, align: right", "(3cm,) * 3") for rows in (left, right))

    outcome = read("#pagebreak()".join(pages))

    assert outcome["table"]["Fund"].to_list() == [f"Tax {n}" for n in range(1, 6)]
    assert '"130.50 140.50 150.50" on page 2 stand apart' in outcome.warnings[0]


def test_an_invoice_gives_its_items_and_not_two_addresses(texts):
    addresses = [["Bill to", "Ship to"], ["Ann Lee", "Bob Ray"], ["Mill Lane", "High Street"]]
    addresses += [["Leeds", "York"], ["England", "England"]]
    rows = payments(4)
    source = table(addresses, "stroke: none", "(1fr, 1fr)") + "#v(3cm)" + statement(rows)

    assert texts(source) == [NAMES, *rows]


def test_items_with_long_descriptions_that_hold_colons_are_a_table(texts):
    rows = [["Pos", "Item", "Qty", "Amount"]]
    rows += [[f"{n}", f"Service: mailbox {n}", "1", f"{n}.39"] for n in range(1, 6)]

    assert texts(table(rows), rows[0]) == rows


def test_the_axes_of_a_chart_are_passed_over_but_falling_points_are_not(texts):
    axes = table([[f"{n}00", f"{n}0"] for n in range(6, -1, -1)], "stroke: none", "(9cm, 1cm)")
    names = ["Gold", "Silver", "Bronze", "Fourth", "Fifth", "Last"]
    rows = [["Place", "Points"], *([name, f"{100 - 20 * n}"] for n, name in enumerate(names))]

    assert texts(axes + "#v(4cm)" + table(rows), rows[0]) == rows


def test_two_boxes_with_labels_of_their_own_are_two_tables(read):
    rows = [
        ["", "Members", "Guests", "", "Members", "Chair"],
        ["Present", "217", "3", "In favour", "129", "1"],
        ["Absent", "40", "2", "Against", "65", "0"],
        ["Late", "4", "1", "Abstained", "22", "0"],
    ]

    assert read(table(rows))["table"].row(0) == ("Present", 217, 3)
    assert read(table(rows), table=2)["table"].row(0) == ("In favour", 129, 1)


def test_a_group_goes_to_numbered_columns_and_a_unit_to_all_figures(read):
    top = "table.hline(), [], table.cell(colspan: 3)[Grade], table.hline(start: 1)"
    names = "[Town], [1], [2], [3], table.hline()"
    rows = [[f"Town {n}", "1,200", "1,300", "1,400"] for n in range(6)]
    years = "[Town], [2021], [2022], [2023], [], table.cell(colspan: 3)[(in thousands of pounds)]"

    grades, units = (
        read("= Pupils\n" + table(rows, f"stroke: none, align: center, {header}"))["table"].columns
        for header in (f"{top}, {names}", years)
    )

    assert grades == ["Town", "Grade 1", "Grade 2", "Grade 3"]
    assert units[1:] == [f"{year} (in thousands of pounds)" for year in (2021, 2022, 2023)]


def test_a_figure_centred_beside_two_rows_makes_no_row_of_its_own(read):
    runs = (f"[{n}], [Old \\ New], [0.{n}1 \\ 0.{n}2], [{n}.5 \\ {n}.6]," for n in (4, 6))
    source = f"#table(columns: 4, align: horizon, [Size], [Kind], [Score], [Time], {''.join(runs)})"

    assert read(source)["table"].select("Size", "Kind").rows() == [
        (4, "Old"),
        (None, "New"),
        (6, "Old"),
        (None, "New"),
    ]


def test_texts_with_lines_only_between_their_columns_keep_their_rows(texts):
    rows = [["Name", "Town"], *[["Ann Lee", "Leeds"], ["Bob Ray", "York"]] * 4]
    source = table(rows, "stroke: (x, y) => (x: 0.5pt, top: if y < 2 { 0.5pt })")

    assert texts(source, rows[0]) == rows


TEA = [["Tea", "1.50", "7", "3.00"]] * 4
BOOKS = [["Adler", "Duras", "Seuil"], ["Ayme", "Uranus", "Folio"]] * 3


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (table([["Item", "Rate", "", "Sum"], *TEA]), 'the column that holds "7" has no name'),
        (table([["Item", "Sum", "Count", "Sum"], *TEA]), 'several columns have the name "Sum"'),
        (table(BOOKS), '"Adler Duras Seuil" was taken as the names, but looks like any other row'),
        (
            "#table(columns: 2, [Set], [Size], [A], [9K], [B], [145K \\ 15K], [C], [2K])",
            'one cell holds several figures, "145K 15K"',
        ),
        (
            table([["Item", "Rate", "Count", "Sum"], *TEA, ["Green", "", "", ""], *TEA]),
            '"Green" was read as a row, but may be part of one',
        ),
        (
            table([list("ABCDEFG"), *[["Tick", "1", *[""] * 5]] * 4], "stroke: 0.5pt"),
            "most cells are empty, as in a form or a chart",
        ),
    ],
    ids=["no name", "same name", "no header", "stacked", "lone label", "form"],
)
def test_a_table_that_is_not_plain_gets_one_warning_with_the_cause(read, source, cause):
    [warning] = read(source).warnings

    assert warning.startswith(f"The table on page 1 may be misread: {cause}. Compare the result")


def test_names_that_no_gap_parts_are_doubted(execute_node, tmp_path):
    rows = [["Item", "VAT Price with VAT"], *[["Tea", "21"]] * 4]
    prices = " ".join(f"1 0 0 1 188 {266 - 14 * n} Tm (3.50) Tj" for n in range(4))
    write_page(tmp_path / "in.pdf", f"BT {placed(rows)} {prices} ET".encode())

    [warning] = execute_node("pdf_source", {"path": "in.pdf"}).warnings

    assert 'no gap shows where to part the names "VAT Price with VAT"' in warning


def test_bold_type_or_a_given_header_row_settles_which_row_holds_the_names(read):
    rows = [["Author", "Title", "Press"], *BOOKS]

    assert read("#show table.cell.where(y: 0): strong\n" + table(rows)).warnings == []
    assert read(table(rows), header_row=1).warnings == []


def test_details_below_the_last_row_are_listed_as_problems_with_a_warning(read):
    details = [["Two filters", "", "", ""], ["One valve", "", "", ""]]
    rows = [
        ["Item of work done", "Rate", "Count", "Sum"],
        *[["Service of the boiler", *TEA[0][1:]]] * 4,
    ]

    outcome = read('#show regex("Two filters|One valve"): emph\n' + table(rows + details))

    assert outcome["table"].height == 4
    assert outcome["problems"]["text"].to_list() == ["Two filters", "One valve"]
    [warning] = outcome.warnings
    assert '"Two filters" on page 1 may be more of the table, but was left out' in warning


def test_a_small_table_of_words_is_not_passed_over(read):
    people = [["First", "Last", "Status", "Town"], ["Ann", "Lee", "Owner", "York"]]
    people += [["Bob", "Ray", "Minor", "Leeds"]]
    bold = "#show table.cell.where(y: 0): strong\n"

    outcome = read(bold + table(people) + "#v(3cm)\n" + statement(payments(4)))

    assert [outcome["table"].columns, *map(list, outcome["table"].rows())] == people


def test_names_above_the_lines_are_the_header(texts):
    rows = payments(6)
    options = "stroke: (x, y) => if y > 0 { 0.5pt }"

    assert texts(statement(rows, options)) == [NAMES, *rows]


def test_a_sparse_line_above_the_header_stays_out_of_the_names(texts):
    rows = [NAMES, *payments(6)]

    assert (
        texts(table([["Savings", "", "", "Leeds", ""], *rows], "stroke: none, inset: 7pt")) == rows
    )


def test_a_lettered_footnote_within_the_frame_of_each_page_goes_to_problems(read):
    def page(rows):
        body = cells([["Part", "Count"], *rows])
        return f"#table(columns: (4cm, 3cm), {body} table.cell(colspan: 2)[a See the annex.])\n"

    outcome = read(
        page([["Bolt", 1], ["Nut", 2]]) + "#pagebreak()" + page([["Pin", 3], ["Rod", 4]])
    )

    assert outcome["table"].rows() == [("Bolt", 1), ("Nut", 2), ("Pin", 3), ("Rod", 4)]
    assert outcome["problems"]["text"].to_list().count("a See the annex.") == 2


BOLD = "#show table.cell.where(y: 0): strong\n"
PLAN = ["Item", "Plan", "Actual"]


def marked_up(rows, style="gaps", columns="(4cm, 3cm, 3cm)"):
    """Give a table whose cells are markup, with bold names and figures at the right."""
    body = "".join(f"[{cell}]," for row in rows for cell in row)
    align = "(x, y) => if x > 0 { right } else { left }"
    return f"{BOLD}#table(columns: {columns}, align: {align}, {STYLES[style]}, {body})\n"


@pytest.mark.parametrize("style", ["grid", "gaps"])
@pytest.mark.parametrize("size", ["0.6em", "0.9em"])
def test_footnote_marks_come_off_figures_and_are_listed_as_problems(read, style, size):
    rows = [
        PLAN,
        ["Rent#super[a]", "600#super[1]", "#super[2]35"],
        ["Fuel", "80 #super[1)]", "12#super[a,b]"],
        ["1#super[st] aid", "17#super[p]", "5"],
    ]
    notes = "#super[1] Estimate. \\ 2 Revised."
    raised = f"#set super(typographic: false, size: {size}, baseline: -0.4em)\n"

    outcome = read(raised + marked_up(rows, style) + notes)

    assert outcome["table"].rows() == [("Rentᵃ", 600, 35), ("Fuel", 80, 12), ("1st aid", 17, 5)]
    assert "600¹ (Rentᵃ, Plan)" in outcome["problems"]["text"]
    assert "Left out 5 footnote marks beside figures" in outcome.text
    assert outcome.warnings == []


def test_exponents_and_raised_cents_are_no_footnote_marks(texts):
    rows = [PLAN, ["Germs", "10#super[2]", "1.2 × 10#super[-3]"], ["Tea", "12#super[99]", "5"]]
    source = "#set super(typographic: false)\n" + marked_up(rows, "grid") + "2 Revised."

    assert texts(source, PLAN)[1:] == [["Germs", "10²", "1.2 × 10⁻³"], ["Tea", "12⁹⁹", "5"]]


@pytest.mark.parametrize("style", ["grid", "gaps"])
@pytest.mark.parametrize(("plus", "minus"), [("£", "-£"), ("", "-")])
def test_signs_at_the_far_side_of_a_column_stay_with_their_figures(read, style, plus, minus):
    def amount(n):
        return f'#"{minus if n < 0 else plus}"#h(1fr){abs(n)}.00'

    rows = [("Rent", 120, -35), ("Fuel", -80, 4), ("Post", 7, 12), ("Tax", 17, -112)]

    outcome = read(marked_up([PLAN, *([item, *map(amount, ns)] for item, *ns in rows)], style))

    assert (outcome["table"].rows(), outcome.warnings) == (rows, [])


@pytest.mark.parametrize("style", ["grid", "gaps"])
def test_a_stamp_does_not_get_into_the_cells(texts, style):
    stamp = "#place(top + center, dy: 1.2cm, text(48pt, silver)[PAID 2024])"

    assert texts(PAGE + statement(payments(8), STYLES[style]) + stamp) == [NAMES, *payments(8)]


def test_white_padding_wide_letters_and_broken_codes_read_as_they_look(texts):
    rows = [
        [f"#text(tracking: 2.4pt)[{name}]" for name in PLAN],
        ["INV-2024-000117", "#text(white)[9]600", "1#h(0.25em)200"],
        ["INV-2", "80", "12"],
        ["INV-3", "17", "1"],
    ]

    assert texts(marked_up(rows, columns="(2.4cm,) * 3"), PLAN) == [
        PLAN,
        ["INV-2024-000117", "600", "1 200"],
        *rows[2:],
    ]


def test_the_order_of_printing_tells_which_row_a_line_belongs_to(texts):
    rows = [
        ["Rent \\ van Dam", "1.50", "7"],
        ["de Wit", "2.50", "8"],
        ["Fuel \\ Diesel", "3.50", "9"],
        ["Post", "4.50", "1"],
    ]
    even = "#set table(inset: (y: 0.325em))\n"

    assert [row[0] for row in texts(even + marked_up([PLAN, *rows]), PLAN)[1:]] == [
        "Rent van Dam",
        "de Wit",
        "Fuel Diesel",
        "Post",
    ]


PRICE_LIST = [
    ["Code", "Product", "Unit", "Price"],
    ["Fixings", "", "", ""],
    ["FI-45", "Paint roller", "each", "on request"],
    ["FI-56", "Door closer", "box", "3.34"],
    ["FI-67", "Wall plug", "each", "0.12"],
    ["Electrical supplies", "", "", ""],
    ["EL-28", "Cable ties", "each", "67.79"],
    ["EL-39", "Fuse", "box", "on request"],
    ["EL-41", "Switch", "each", "2.10"],
]


@pytest.mark.parametrize(
    "lines",
    [
        "stroke: none",
        "stroke: (x: 0.5pt)",
        "stroke: (x, y) => (y: 0.5pt, left: if x > 0 { 0.5pt })",
    ],
    ids=["gaps", "lines down", "open sides"],
)
def test_a_price_list_keeps_its_headings_and_its_prices_on_request(texts, lines):
    body = (cells([r]) if r[1] else f"table.cell(colspan: 4)[*{r[0]}*]," for r in PRICE_LIST)
    source = f"{BOLD}#table(columns: (1.8cm, 5cm, 2cm, 3cm), {lines}, {''.join(body)})"

    assert texts(source, PRICE_LIST[0]) == PRICE_LIST


def test_lines_only_between_the_columns_leave_the_outer_ones_in_the_table(texts):
    rows, lines = payments(12), "stroke: (x, y) => (left: if x > 0 { 0.5pt })"
    rows[-1][0] = ""
    pages = statement(rows[:6], lines), statement(rows[6:-1], lines, names=None)

    source = PAGE + "#pagebreak()".join([*pages, statement(rows[-1:], lines, names=None)])

    assert texts(source) == [NAMES, *rows]


@pytest.mark.parametrize("style", ["grid", "gaps", "lines across"])
def test_groups_go_to_the_names_that_repeat_below_them(read, style):
    groups = "[], table.cell(colspan: 2)[Men], table.cell(colspan: 2)[Women]"
    rows = [["Town", "Count", "%", "Count", "%"], *[["Leeds", "120", "3.5", "140", "4.5"]] * 3]
    align = "align: (x, y) => if y == 0 { center } else { right }"

    outcome = read(table(rows, f"{STYLES[style]}, {align}, {groups}", "(3cm,) * 5"))

    assert outcome["table"].columns == ["Town", "Men Count", "Men %", "Women Count", "Women %"]


def test_a_figure_and_the_text_just_after_it_are_two_columns(texts):
    rows = [
        ["Day of week", "Hours", "Notes"],
        *([f"Day {n}", "7.50", "Site visit"] for n in "1234"),
    ]
    options = "stroke: none, inset: (x: 1.3pt, y: 4pt), align: (left, right, left)"

    assert texts(table(rows, options, "(3cm,) * 3"), rows[0]) == rows


@pytest.mark.parametrize(
    ("box", "style"),
    [
        ([["Currency:", "EUR"], ["Period:", "2023"], ["Order:", "A-17"]], "grid"),
        ([["Bill to:", "Ship to:", "Site:"], *[["Ann Lee", "12 Mill Lane", "Leeds"]] * 4], "gaps"),
    ],
    ids=["keys", "addresses"],
)
def test_boxes_above_the_items_are_passed_over_with_a_message(read, box, style):
    outcome = read(BOLD + table(box, STYLES[style]) + "#v(3cm)" + statement(payments(4)))

    assert (outcome["table"].columns, outcome.warnings) == (NAMES, [])
    assert 'Read table 2, on page 1. Choose another under "Table".' in outcome.text


TASKS = [
    ["Task", "Owner", "Days", "Status"],
    ["Mend the pump", "Ann Lee", "3", "Done"],
    ["Paint the hall", "", "12", "Open"],
    ["Order paper", "Bo Chen", "1", "Done"],
    ["", "", "4", "Open"],
    ["Count the stock", "Cy Dunn", "2", "Open"],
]


def test_a_header_and_rows_without_lines_between_their_cells_keep_their_columns(texts):
    lines = "(y: 0.5pt, left: if x == 0 or calc.odd(y) { 0.5pt }, right: if x == 3 { 0.5pt })"

    source = BOLD + table(TASKS, f"stroke: (x, y) => {lines}", "(4cm, 4cm, 2cm, 2cm)")

    assert texts(source, TASKS[0]) == TASKS


def over_two_pages(rest):
    """Give a table of words whose second page starts with the row `rest`."""
    names, rows = ["Term", "Owner", "Meaning"], [["Net price", "Sales", "Price of the goods"]] * 4
    pages = (marked_up([names, *own], "grid", "(4cm,) * 3") for own in (rows, [rest, *rows]))
    return "#pagebreak()".join(pages)


@pytest.mark.parametrize(
    ("rest", "whole"),
    [
        (["", "", "without tax"], ("Net price", "Sales", "Price of the goods without tax")),
        (["per unit", "", ""], ("Net price per unit", "Sales", "Price of the goods")),
    ],
)
def test_a_row_that_the_end_of_a_page_cuts_in_a_sentence_is_one_row(read, rest, whole):
    outcome = read(over_two_pages(rest))

    assert (outcome["table"].height, outcome["table"].row(3), outcome.warnings) == (8, whole, [])


def test_words_at_the_top_of_a_page_that_may_end_the_row_before_bring_a_warning(read):
    [warning] = read(over_two_pages(["Europe", "", ""])).warnings

    assert '"Europe" was read as a row, but may be part of one' in warning


def test_the_rest_of_a_label_below_a_repeated_header_does_not_end_the_table(texts):
    rows, rest = [["Rent of the hall", "1.50", "7"]] * 5, ["in May", "", ""]
    lines = "stroke: (x, y) => (top: if y > 1 { 0.5pt })"
    pages = (table([PLAN, *own], lines, "(4cm,) * 3") for own in (rows, [rest, *rows]))

    labels = [row[0] for row in texts(BOLD + "#pagebreak()".join(pages), PLAN)[1:]]

    assert (
        labels == ["Rent of the hall"] * 4 + ["Rent of the hall in May"] + ["Rent of the hall"] * 5
    )


@pytest.mark.parametrize(
    "title",
    ["#h(3cm) #text(16pt)[Ledger]", "#h(3cm) _Sales journal_", "#h(13.3cm) _Cash basis_"],
    ids=["large", "over the text", "at the right"],
)
def test_a_title_just_above_the_header_stays_out_of_the_names(texts, title):
    source = f"#set block(spacing: 2pt)\n#set text(9pt)\n{BOLD}#block[{title}]"

    assert texts(source + statement(payments(6))) == [NAMES, *payments(6)]


def test_a_title_in_the_type_of_the_names_brings_a_warning(read):
    source = "#set block(spacing: 2pt)\n#block[#h(3cm) Sales journal]" + statement(payments(6))

    [warning] = read(source).warnings

    assert '"Sales journal" may be a title, but was joined to the names' in warning


def test_only_the_first_name_may_take_two_lines(texts):
    rows = [["Date of \\ Transaction", "\\ Plan", "\\ Actual"], *[["Tea", "1.50", "7"]] * 4]
    names = ["Date of Transaction", "Plan", "Actual"]

    assert texts("#set par(leading: 0.45em)\n" + marked_up(rows), names) == [names, *rows[1:]]


def test_units_below_the_years_are_part_of_the_names(read):
    rows = [["", "\\ Note", "2024 \\ £000", "2023 \\ £000"], *[["Stock", "12", "750", "232"]] * 4]

    outcome = read(marked_up(rows, columns="(4cm, 2cm, 2cm, 2cm)"))

    assert outcome["table"].columns[1:] == ["Note", "2024 £000", "2023 £000"]
    assert outcome.warnings == []


def test_a_long_heading_stays_in_the_column_of_dates_where_it_starts(texts):
    heading, rows = "1200 Accounts receivable", payments(10)
    source = statement([*rows[:5], ["?"], *rows[5:]])

    source = source.replace('[#"?"]', f"table.cell(colspan: 5)[*{heading}*]")

    assert texts(source) == [NAMES, *rows[:5], [heading, "", "", "", ""], *rows[5:]]


@pytest.mark.parametrize("style", ["grid", "gaps"])
def test_a_box_with_one_row_of_figures_above_a_statement_is_passed_over(texts, style):
    box = [["Account name", "Sort code", "Account number"], ["Mr T Lee", "40-11-22", "01234567"]]

    source = table(box, STYLES[style]) + "#v(2cm)" + statement(payments(6))

    assert texts(source) == [NAMES, *payments(6)]


def test_the_totals_of_an_invoice_are_listed_as_problems_without_a_warning(read):
    sums = [["", "", name, "9.00"] for name in ("Subtotal", "Tax 8%", "Total")]
    bold = "#show table.cell: it => if it.y == 0 or it.y > 4 { strong(it) } else { it }\n"

    outcome = read(bold + table([["Item", "Rate", "Count", "Sum"], *TEA, *sums]))

    assert (outcome["table"].height, outcome.warnings) == (4, [])
    assert outcome["problems"]["text"].to_list() == ["Subtotal 9.00", "Tax 8% 9.00", "Total 9.00"]


def test_bars_and_dashes_that_frame_a_printout_are_lines(texts):
    names = ["DocumentNo", "Type", "Amount", "Text"]
    rows = [[f"190000000{n}", "KR", f"{n}48,80", "Rent of the hall" * (n % 2)] for n in range(1, 6)]
    head, *body = ("|{:10}|{:4}|{:>8}|{:16}|".format(*row) for row in [names, *rows])
    lines = ["02.04.2024     Vendor items     1", "-" * 43, head, f"|{'-' * 41}|", *body, "-" * 43]

    assert texts("```\n" + "\n".join(lines) + "\n```", names) == [names, *rows]


def test_bars_within_the_cells_are_text(texts):
    rows = [PLAN, *([f"Card | Shop {n} | Leeds", "1.50", "7"] for n in range(5))]

    assert texts(BOLD + table(rows), PLAN) == rows
