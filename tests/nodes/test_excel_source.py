import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from flowmill import Context
from flowmill_nodes.sources.excel_source import ExcelSource, ExcelSourceSettings

STOCK = [["item", "count"], ["Tea", 3], ["Rice", 5]]


@pytest.fixture
def book(tmp_path):
    return tmp_path / "book.xlsx"


@pytest.fixture
def save(book):
    def write(first=None, prepare=lambda workbook: None, **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in ({"Sheet": first} if first else sheets).items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        prepare(workbook)
        workbook.save(book)

    return write


@pytest.fixture
def read(execute_node, book):
    return lambda **settings: execute_node("excel_source", {"path": book.name, **settings})


def as_lists(outcome):
    return [outcome["table"].columns, *map(list, outcome["table"].rows())]


def test_cells_keep_their_types_and_text_stays_text(save, read):
    rows = [
        ["code", "n", "share", "day", "moment", "opens", "took", "paid"],
        ["1001", 1, 0.5, date(2024, 2, 29), datetime(2024, 1, 1), time(8), timedelta(2), True],
        ["1002", 2, 2, None, datetime(2024, 1, 1, 23, 59, 59), time(0), timedelta(0), False],
    ]
    save(rows)

    outcome = read()

    assert outcome.state == "done"
    assert as_lists(outcome) == rows
    assert outcome["table"]["n"].dtype.is_integer()


def test_cells_are_decimals_by_their_shortest_spelling(save, read):
    names = ["price", "tiny", "typed", "third", "measured"]
    save([names, [79.5, 600000000, 2, 1.5, 1.5], [1.15, 0.0000003, "1,200.25", 1 / 3, 1.5e-40]])

    table = read()["table"]

    assert table[:, :3].cast(pl.String).rows() == [
        ("79.50", "600000000.0000000", "2.00"),
        ("1.15", "0.0000003", "1200.25"),
    ]
    assert table.dtypes[:3] == [pl.Decimal(38, places) for places in (2, 7, 2)]
    assert table.row(1)[3:] == (1 / 3, 1.5e-40)


def test_a_fixed_type_counts_for_cells_that_would_be_decimals(save, read):
    save([["a", "b", "c"], [79.5, 79.5, 79.5], [1.15, 1.15, 1.15]])
    types = [{"column": "a", "type": "number"}, {"column": "b", "type": "text"}]
    types.append({"column": "c", "type": "decimal", "decimal_places": 4})

    table = read(types=types)["table"]

    assert table.dtypes == [pl.Float64, pl.String, pl.Decimal(38, 4)]
    assert table.row(0) == (79.5, "79.5", 79.5)


def test_a_mixed_column_becomes_text_with_every_digit(save, read):
    save([["n", "size"], [1, 61.904417238156], [2, 1200], [3, date(2024, 1, 2)], [4, "NULL"]])

    assert read()["table"]["size"].to_list() == ["61.904417238156", "1200", "2024-01-02", "NULL"]


def test_numbers_and_dates_typed_as_text_join_the_real_ones(save, read):
    save([["n", "day"], [1.5, date(2024, 1, 2)], ["2", "2024-01-03"], [" ", None], [3, None]])

    assert as_lists(read())[1:] == [[1.5, date(2024, 1, 2)], [2, date(2024, 1, 3)], [3, None]]


def test_titles_and_blank_rows_are_skipped_and_rows_can_be_located(save, read, book):
    save([["Stock"], [], [None, *STOCK[0]], [None, *STOCK[1]], [], [None, *STOCK[2]]])

    outcome = read()

    assert as_lists(outcome) == STOCK
    place = ExcelSource(Context()).locate(ExcelSourceSettings(path=book), 1)
    assert place == 'row 6 of sheet "Sheet" in book.xlsx'


def test_error_cells_and_formulas_without_a_result_are_listed(save, read):
    save([["item", "each"], ["Tea", 7.5], ["Rice", "#DIV/0!"], [None, "=1+1"]])

    outcome = read()

    assert outcome.state == "warning"
    assert outcome["table"]["each"].to_list() == [7.5, None, None]
    assert outcome["problems"].select("line", "column", "text").rows() == [
        (3, "each", "#DIV/0!"),
        (4, "each", "#NOT CALCULATED"),
    ]


def test_results_that_excel_has_yet_to_recalculate_bring_a_warning(read, book):
    with xlsxwriter.Workbook(book) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["total", "=1+1"])

    assert "out of date" in read().warnings[0]


def test_the_zero_that_a_library_saves_for_every_formula_is_no_result(read, book):
    with xlsxwriter.Workbook(book) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["total", 0, "=1+1"])
        sheet.write_formula(3, 0, "=1+2", value=3)

    outcome = read()

    assert outcome["table"]["total"].to_list() == [0, None, 3]
    assert outcome["problems"]["line"].to_list() == [3]


def test_a_negative_time_is_not_read_as_a_time_of_day(save, read):
    def as_times(workbook):
        for cell in workbook.active["A"]:
            cell.number_format = "h:mm"

    save([["overtime"], [0.25], [-0.25]], as_times)

    assert read()["table"]["overtime"].to_list() == [timedelta(hours=6), timedelta(hours=-6)]


def test_a_long_sheet_is_typed_on_all_its_rows(read, book):
    with xlsxwriter.Workbook(book) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["n", "lot", "late"])
        for n in range(1, 45_000):
            sheet.write_row(n, 0, [n, n])
        sheet.write_row(50_000, 0, [45_000, "512-B", True])

    table = read()["table"]

    assert table["n"].to_list() == list(range(1, 45_001))
    assert table.tail(2).rows() == [(44_999, "44999", None), (45_000, "512-B", True)]
    preview = ExcelSource(Context(sample_rows=10)).build(ExcelSourceSettings(path=book))[0]
    assert 10 <= preview.collect().height < 45_000


def test_rows_keep_their_order_across_the_copies_of_large_sheets(save, read, monkeypatch):
    monkeypatch.setattr("flowmill_nodes._io.excel.reading.xlsx._CHUNK_BYTES", 2_000)
    rows = [[n, timedelta(hours=-n)] for n in range(1, 1_201)]
    save(First=[["n", "took"], *rows[:700]], Second=[["n", "took"], *rows[700:]])

    table = read(stack_sheets=True)["table"]

    assert [list(row[:2]) for row in table.rows()] == rows


def test_the_first_visible_sheet_with_cells_is_read_and_the_others_named(save, read):
    def hide(workbook):
        workbook["Old"].sheet_state = "hidden"

    save(prepare=hide, Empty=[], Old=[["x"], [1]], Stock=STOCK, Notes=[["Hello"]])

    outcome = read()

    assert as_lists(outcome) == STOCK
    assert "Notes" in outcome.text
    assert as_lists(read(sheet="old")) == [["x"], [1]]
    assert "Stock" in read(sheet="March").errors[0]


def test_a_row_of_totals_and_a_cover_sheet_bring_warnings(save, read):
    save(Cover=[["Stock report"]], Stock=[*STOCK, ["Total", 9]])

    assert '"Stock"' in read().warnings[0]
    assert "Row 4" in read(sheet="Stock").warnings[0]


def test_a_row_that_sums_up_the_others_is_set_aside(save, read):
    save([*STOCK, ["Total", 8], [], ["Counted in May"]])

    outcome = read()

    assert as_lists(outcome) == STOCK
    assert outcome["problems"].select("line", "text").rows() == [
        (4, "Total 8"),
        (6, "Counted in May"),
    ]


def test_words_for_nothing_are_missing_among_numbers_and_text_among_texts(save, read):
    save([["depth", "region"], [12.5, "EU"], ["n/a", "NA"]])

    outcome = read()

    assert outcome["table"].rows() == [(12.5, "EU"), (None, "NA")]
    assert "Read 1 word such as NA" in outcome.text


def test_every_row_can_be_kept_for_headers_of_several_rows(save, read):
    save([["Sales 2022"], [], [None, "Jan"], ["Store", "Profit"], ["Leith", 762]])

    assert read(keep_every_row=True)["table"].rows() == [
        ("Sales 2022", None),
        (None, None),
        (None, "Jan"),
        ("Store", "Profit"),
        ("Leith", "762"),
    ]
    assert as_lists(read(header_row=4)) == [["Store", "Profit"], ["Leith", 762]]


def test_values_that_do_not_fit_a_fixed_type_are_listed_with_their_sheet(save, read):
    save(Jan=STOCK, Feb=[STOCK[0], ["Oats", "many"], ["Salt", 1.234]])

    outcome = read(stack_sheets=True, types=[{"column": "count", "type": "number"}])

    assert outcome["table"]["count"].to_list() == [3, 5, None, 1.234]
    assert outcome["problems"].drop("problem").rows() == [("Feb", 2, "count", "many")]


def test_locking_the_types_changes_no_value(save, book):
    save([["n", "day", "took"], [1.234, date(2024, 1, 2), timedelta(2)], [1e-300, None, None]])
    context = Context()
    free = ExcelSource(context).build(ExcelSourceSettings(path=book))[0].collect()

    locked = ExcelSourceSettings(path=book, **context.form.offers[0].settings)

    assert ExcelSource(Context()).build(locked)[0].collect().equals(free)


def test_an_open_document_sheet_keeps_durations_past_a_day(execute_node, tmp_path):
    cells = (
        'office:value-type="string" office:string-value="took"',
        'office:value-type="time" office:time-value="PT30H15M00S"',
        'office:value-type="time" office:time-value="PT01H00M00S"',
    )
    rows = "".join(f"<table:table-row><table:table-cell {c}/></table:table-row>" for c in cells)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')

    table = execute_node("excel_source", {"path": "book.ods"})["table"]

    assert table["took"].to_list() == [timedelta(hours=30.25), timedelta(hours=1)]


def test_a_range_reads_nothing_around_it(save, read):
    save([[9, 9, 9, 9], *([9, *row, 9] for row in STOCK), [9, 9, 9, 9]])

    assert as_lists(read(range="$B$2:C4")) == STOCK
    assert "no cells" in read(range="X1:Y9").errors[0]


def test_named_tables_and_ranges_are_offered_and_read_without_totals(read, book):
    with xlsxwriter.Workbook(book) as workbook:
        workbook.add_worksheet("Cover").write(0, 0, "Title")
        columns = [{"header": "item", "total_string": "Total"}, {"header": "count"}]
        table = {"name": "Stock", "columns": columns, "data": STOCK[1:], "total_row": True}
        workbook.add_worksheet("Bob's").add_table("C3:D6", table)
        workbook.define_name("Top", "='Bob''s'!$C$3:$D$4")
    settings = ExcelSourceSettings(path=book)

    assert as_lists(read(table="stock")) == STOCK
    assert as_lists(read(table="Top")) == STOCK[:2]
    assert ExcelSource.choices(settings, "table") == ["Stock", "Top"]
    assert ExcelSource.choices(settings, "sheet") == ["Cover", "Bob's"]


def test_sheets_are_stacked_with_their_names(save, read):
    save(Jan=STOCK, Feb=[["Report"], [], ["count", "item"], [0.5, "Oats"]], Empty=[], Sum=[["x"]])

    outcome = read(stack_sheets=True, skip_sheets=["s*"])

    assert outcome["table"].to_dict(as_series=False) == {
        "item": ["Tea", "Rice", "Oats"],
        "count": [3, 5, 0.5],
        "sheet": ["Jan", "Jan", "Feb"],
    }


def test_a_misspelt_header_is_pointed_out_or_bridged_by_position(save, read):
    save(Jan=STOCK, Feb=[["item", "cuont"], ["Oats", 1]])

    assert "cuont" in read(stack_sheets=True).warnings[0]
    by_position = read(stack_sheets=True, match_columns="position")
    assert by_position["table"]["count"].to_list() == [3, 5, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"<html><table>", "web page"), (b"PK\x03\x04cut", "damaged")],
)
def test_a_file_that_is_no_workbook_is_refused(read, book, content, cause):
    book.write_bytes(content)

    assert cause in read().errors[0]


def test_a_sheet_whose_rows_and_columns_make_too_many_cells_is_refused(read, book):
    with xlsxwriter.Workbook(book) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["item"] * 20_000)
        sheet.write_row(1_000_000, 0, [1] * 5001)

    assert "100,000,000 cells" in read().errors[0]


def test_a_workbook_that_unpacks_to_too_much_is_refused(save, read, book):
    save(STOCK)
    with zipfile.ZipFile(book, "a") as archive:
        archive.writestr("xl/media/huge.bin", b"")
        archive.getinfo("xl/media/huge.bin").file_size = 5 * 10**9

    assert "4 GB" in read().errors[0]


def test_the_titles_of_stacked_sheets_are_told_once_and_can_become_a_column(save, read):
    save(A=[["Stock 2023"], [], *STOCK], B=[["Stock 2024"], ["Draft"], [], *STOCK], C=STOCK)

    [note] = read(stack_sheets=True).messages
    kept = read(stack_sheets=True, **note.fix.settings)

    assert note.text.startswith("Skipped 3 title lines above the sheets' headers")
    assert kept["table"].columns == ["item", "count", "title", "sheet"]
    assert kept["table"]["title"].to_list()[::2] == ["Stock 2023", "Stock 2024\nDraft", None]
    assert 'No title stands above the table on "C"' in kept.warnings[0]
    assert as_lists(read(title_column="item"))[:2] == [
        ["item", "count", "item_2"],
        ["Tea", 3, "Stock 2023"],
    ]
