"""The rules that find a table and its types, in text files, sheets and grids of texts alike."""

import csv
import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal as D

import openpyxl
import polars as pl
import pytest

from flowmill import Context, StartOver
from flowmill_nodes._io.delimited import batches
from flowmill_nodes._io.reading.settings import ReadingSettings
from flowmill_nodes._io.reading.text_grid import read_text_grid
from flowmill_nodes.sources.csv_source import CsvSource, CsvSourceSettings
from flowmill_nodes.sources.excel_source import ExcelSource, ExcelSourceSettings


@dataclass
class Result:
    table: pl.DataFrame
    problems: pl.DataFrame
    messages: list
    top_rows: list

    @property
    def text(self):
        return " ".join(message.text for message in self.messages)

    @property
    def warnings(self):
        return [message for message in self.messages if message.level == "warning"]

    def fix(self, label):
        return next(m.fix.settings for m in self.messages if m.fix and m.fix.label == label)


def built(build, columns=None):
    memo = {}
    while True:
        context = Context(memo=memo)
        table, problems = build(context)
        try:
            frames = table.select(columns or table.columns).collect(), problems.collect()
        except StartOver:
            continue
        context.finish()
        return Result(*frames, context.messages, context.form.detected.get("top_rows"))


@pytest.fixture
def read(tmp_path):
    """Reads rows that are written with commas, and with | for a line's end."""

    def read(text, kind="text", columns=None, **settings):
        rows = list(csv.reader(text.split("|")))
        if kind == "grid":
            return built(lambda c: read_text_grid(c, ReadingSettings(**settings), rows))
        if kind == "sheet":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append([as_cell(cell) for cell in row])
            book.save(path := tmp_path / "a.xlsx")
            return built(lambda c: ExcelSource(c).build(ExcelSourceSettings(path=path, **settings)))
        (path := tmp_path / "a.csv").write_text(text.replace("|", "\n") + "\n", "utf-8")
        return built(
            lambda c: CsvSource(c).build(CsvSourceSettings(path=path, **settings)), columns
        )

    return read


def as_cell(text):
    return float(text) if re.fullmatch(r"-?[1-9]\d*(\.\d*[1-9])?", text) else text or None


def column(read, texts, kind="text", **settings):
    return read("id,a|" + "|".join(f'x,"{text}"' for text in texts), kind, **settings)


every_kind = pytest.mark.parametrize("kind", ["text", "sheet", "grid"])
ROWS = "Tea,3,1.5|Rice,4,2.25|Oats,5,3"
VALUES = [("Tea", 3, D("1.5")), ("Rice", 4, D("2.25")), ("Oats", 5, 3)]


@every_kind
@pytest.mark.parametrize(
    ("text", "set_aside"),
    [
        (f"Account,Everyday 42|From,2024-04-01|Balance,310.2||item,n,price|{ROWS}", [1, 2, 3]),
        (f"Konto,Giro|Saldo,310.2|item,n,price|{ROWS}", [1, 2]),
        (f"Bank|Account,IBAN,Balance|Giro,DE02,310.2||item,n,price|{ROWS}", [1, 2, 3]),
        (f"Stock, north field, in spring|Per plant, net, in euros||item,n,price|{ROWS}", [1, 2]),
        (f"Stock, north field, in spring|item,n,price|{ROWS}", [1]),
        (f"Stock, north, spring, 2024, final|item,n,price|{ROWS}", [1]),
        (f"item,n,price|{ROWS}|All items,12,6.75", [5]),
        (f"item,n,price|────,───,─────|{ROWS}|Gesamtbetrag,12,6.75", [2, 6]),
        (f"item,n,price|,pcs,EUR/kg|{ROWS}", [2]),
        (f"item,n,price|Einheit,[1],(€)|{ROWS}", [2]),
        (f"item,n,price|----,-,-----|{ROWS}||(3 rows affected)", [2, 7]),
        (
            f"-----,---,---|item,n,price|----,---,---|{ROWS}|----,---,---|Total,12,6.75",
            [1, 3, 7, 8],
        ),
        ("item,n,price|Tea,3,1.5|item,n,price|Rice,4,2.25|item,n,price|Oats,5,3", [3, 5]),
        (
            "Stock 1||item,n,price|,pcs,kg|Tea,3,1.5|Rice,4,2.25|Page 1 of 2|"
            "Stock 2||item,n,price|,pcs,kg|Oats,5,3|Page 2 of 2",
            [1, 4, 7, 8, 10, 11, 13],
        ),
        (f"item,n,price|{ROWS}|Итого,12,6.75||Source: our books, 2024", [5, 7]),
        (
            f"item,n,price|{ROWS}|Subtotal,12,6.75|Total is net, see page 3|Source: us,2024",
            [5, 6, 7],
        ),
        (f"item,n,price|~~~,~~~,~~~|{ROWS}", [2]),
        (f"item,n,price|****,*,*****|{ROWS}", [2]),
        ("item,n,price|Tea,3,1.5|ITEM,N,Price|Rice,4,2.25|Oats,5,3", [3]),
        (f"item,n,price|{ROWS}|Totales,12,2.25" + "|A note" * 10, list(range(5, 16))),
        (f"item,n,price|{ROWS}|3 rows selected.", [5]),
        (f"item,n,price|{ROWS}|(3 rows affected)|Completion time: 2025-03-01T10:11:12", [5, 6]),
        (f"item,n,price|———,———,———|{ROWS}", [2]),
        (f"item,n,price|********,********,********|{ROWS}", [2]),
        ("item,n,price|Tea,3,1.5|- 1 -|item,n,price|Rice,4,2.25|Oats,5,3|- 2 -", [3, 4, 7]),
        (f"item,n,price|{ROWS}|Total stock,,6.75|Printed:,2024-05-01", [5, 6]),
        (f"item,n,price|{ROWS}|Total,12,6.75|Printed,2024-05-01", [5, 6]),
        (f"item,n,price|{ROWS}|Total,12,6.75|All prices in euros, 2024", [5, 6]),
        (f"#Logger 7,v2,north|#units,pcs,EUR|item,n,price|{ROWS}", [1, 2]),
        (f'item,n,price|Item,How many?,Cost?|"{{""ImportId"":""QID1""}}",x,y|{ROWS}', [2, 3]),
        (
            "Stock|item,n,price|Tea,3,1.5|Stock (continued)|item,n,price|Rice,4,2.25|Oats,5,3",
            [1, 4, 5],
        ),
    ],
)
def test_rows_that_are_no_data_go_to_problems(read, kind, text, set_aside):
    result = read(text, kind)

    assert result.table.columns == ["item", "n", "price"]
    assert result.table.rows() == VALUES
    assert result.problems["line"].to_list() == set_aside
    shown = {row["line"]: row["role"] for row in result.top_rows}
    assert all(shown.get(line, "aside") == "aside" for line in set_aside)
    assert all("total" in message.text for message in result.warnings)


@every_kind
@pytest.mark.parametrize(
    "text",
    [
        "company,wells,staff|Shell,1,500|BP,2,300|Total,3,420",
        "item,n,price|Tea,,|Rice,,|Oats,5,3|Rye,6,4|Malt,7,5",
        "item,n,price|Tea,3,1.5||Rice,sold,out|Oats,5,3|Rye,6,4",
        "item,n,price||Tea,n/a,n/a|Oats,5,3|Rye,6,4",
        "name,score|Ada,absent|Bo,ill||Cy,away|Di,3|Ed,4",
        "item,n,price|-,-,-|Oats,5,3|Rye,6,4",
        "item,size,n|Shirt,m,|Coat,l,3|Hat,s,4",
        "item,n,price|,(none),|Oats,5,3|Rye,6,4",
        "item,n,price|Tea,3,1.5|item,4,2|---,5,3",
        "name|Ada|-----|Bo",
        "a,b|A,B|B,A",
        "name,pin|***,****|Ada,****|Bo,****",
        "from,to|int32,int64|float,double",
        "item,n|Tea,25|Rice,25|Oats,50|Rye,100|Malt,7",
        "company,wells|Shell,1|BP,2|Total Wine,3",
        "from,to,by|York,York,bus|Hull,Leeds,car",
        "Metric,Result|Status,ok|Type,Value|Rows,3|Cols,4",
        "Crop,2021,2022|Barley,-,-|Oats,7,-",
        "Item,31 March 2024|Cash,15|Stock,25|Debts,41",
        "Country,2023|BE,15|DE,25|FR,41",
        "Firm,EUR 2023,USD 000|Shell,1,2|BP,3,5",
        "#,name,n|#1,Ada,ill|x,Bo,4|y,Cy,5",
        "Firm,Sales|Total,218|Shell,316|BP,210",
        "Wer,Mo,Di||Ann,frei,krank|Bo,8,7|Cy,6,8",
        "Wer,Punkte|Ada,krank|Bo,12|Al,4||Cy,fehlt|Di,9|Ed,14|Flo,3",
        "Term,Meaning|Account,A record|Balance,The rest||Debit,Cost|Fee,A charge",
        "Hylla,Vara|A,Te|B,Ris|C,Olja||Vara,Antal|Te,4|Ris,5|Olja,7",
    ],
)
def test_a_clean_table_keeps_its_header_and_every_row(read, kind, text):
    header, *rows = filter(None, text.split("|"))

    result = read(text, kind)

    assert result.table.columns == header.split(",")
    assert result.table[:, 0].to_list() == [row.split(",")[0] or None for row in rows]
    assert result.problems.is_empty()


@every_kind
@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("To do,,,|room,paint,floor,lamp|Hall,x,,|Attic,,,|Porch,,,", "room,paint,floor,lamp"),
        ("To do|In May|room,paint,floor|Hall,,|Attic,,|Porch,,x", "room,paint,floor"),
        ("Owner,Ada|Team,North||name,role,town|Bo,cook,York|Cy,host,Hull", "name,role,town"),
        ("Konto:,Giro|Inhaber:,Ada||Tag,Betrag|2024-04-02,5|2024-04-03,6", "Tag,Betrag"),
        (
            ",Plan,,Real,|Area,n,sum,n,sum|N,1,2,3,4|S,5,6,7,8",
            "Area,Plan n,Plan sum,Real n,Real sum",
        ),
        ("Sales||Area,2023,,2024,|,H1,H2,H1,H2|N,1,2,3,4", "Area,2023 H1,2023 H2,2024 H1,2024 H2"),
        ("id,A,A,B,B,note|id,x,y,x,y,note|N,1,2,3,4,ok", "id,A x,A y,B x,B y,note"),
        (",A,,B,,|id,x,y,x,y,note|N,1,2,3,4,ok|S,1,2,3,4,", "id,A x,A y,B x,B y,note"),
        ("Account,Everyday|Owner,Ada||Payee,Amount|Tea,3|Rice,4", "Payee,Amount"),
        ("Konto,Giro|Saldo,310.2||Wer,Euro|Tee,3|Reis,4", "Wer,Euro"),
        ("Compte,Courant|Solde,310.2|Tiers,Montant|Thé,3|Riz,4", "Tiers,Montant"),
        ("Site,North|Probe,B7|day,level|2024-04-02,5|2024-04-03,6", "day,level"),
        ("Karte,Visa|Halter,Berg|Limit,500||Laden,Euro|Tee,3|Reis,4|Öl,5", "Laden,Euro"),
        ("Numer,4411|Tili,Käyttö||Rodzaj,Opis|Kiln,Inlet|Quay,Alder", "Rodzaj,Opis"),
        ("Team:,North|Lead:,Ada|name,role|Bo,cook|Cy,host", "name,role"),
        ("Account,Balance|Savings account,300|Cash,pending|Loan,20", "Account,Balance"),
        ("when,what|tbd,Party|later,Trip|2024-01-02,Lunch|2024-01-03,Call", "when,what"),
        (
            "Account:,1234|Holder,Ann|Filter,none|Payee,Date|Bo,2024-03-12|Cy,2024-09-10",
            "Payee,Date",
        ),
        ("Currency,EUR|Site,North|Holder,Ann|Name,Town|Bo,York|Cy,Hull", "Name,Town"),
        ("key,value|Currency,EUR|Site,North|Name,Text|Rows,3", "key,value"),
        (",Payee,Built|Fjord,Fjord,2016|Pier,Kiln,2002|Oak,Elm,1987", "Column 1,Payee,Built"),
        ("time,heat|s,°C|1,20.5|2,21.5", "time,heat"),
        (
            ",2023,,,,2024,,,|,A,,B,,A,,B,|id,x,y,x,y,x,y,x,y|N,1,2,3,4,5,6,7,8",
            "id," + ",".join(f"{a} {b} {c}" for a in (2023, 2024) for b in "AB" for c in "xy"),
        ),
        (
            "Sales||id,In,,,,Out,,,|,A,,B,,C,,D,|,x,y,x,y,x,y,x,y|N,1,2,3,4,5,6,7,8",
            "id," + ",".join(f"{a} {c}" for a in ("In A", "In B", "Out C", "Out D") for c in "xy"),
        ),
        ("Year,2024|,A,,B,|id,x,y,x,y|,kg,kg,kg,kg|N,1,2,3,4", "id,A x,A y,B x,B y"),
        (",A,,B,|id,n,sum,n,share|N,1,2,3,4", "id,A n,A sum,B n,B share"),
        (",,A,,,B,|id,x,y,z,x,y,z|N,1,2,3,4,5,6", "id,A x,A y,A z,B x,B y,B z"),
        (
            "id,day,Drink,,Age|,,Tea,Milk,Response|11,2024-04-02,Tea,,old|12,2024-04-03,,Milk,old",
            "id,day,Drink Tea,Drink Milk,Age Response",
        ),
        ("id,year,note|,,draft|1,2023,ok|2,2024,ok", "id,year,note"),
        (",A,,B,|id,1,2,1,2|N,7,2,3,4", "id,A 1,A 2,B 1,B 2"),
        ("Period,2024-04-01,2024-04-30|Site,North,|name,fee,n|Ann,1.5,2|Bo,2.5,3", "name,fee,n"),
        (",,,Before,|id,x,y,x,y|N,1,2,3,4", "id,x,y,Before x,Before y"),
        (",2024-01,,2024-02,|id,x,y,x,y|N,1,2,3,4", "id,2024-01 x,2024-01 y,2024-02 x,2024-02 y"),
        ("Crop,2021/22,2022/23|Oats,-,1|Rye,2,3", "Crop,2021/22,2022/23"),
        ("Account,Giro|Currency,EUR||Date,Payee,Amount", "Date,Payee,Amount"),
        ("".join(f"Key {n},word|" for n in range(60)) + "|item,n,price|Tea,1,2", "item,n,price"),
        (",,Stock,|id,a,,c|N,1,2,3|S,4,5,6", "id,a,Column 3,c"),
        ("Staff, by town, in May|Name,Town,Code|Ann,York,A1|Bo,Hull,B2", "Name,Town,Code"),
        ("Report,,|id,x,x|N,1,2|S,3,4", "id,x,x (2)"),
        ("Payments, Amount|payee,paid|Ann,3|Bo,4", "payee,paid"),
        ("Staff, Leeds, March||name,town,team|Ann,York,red|Bo,Hull,blue", "name,town,team"),
        ("Rota,,,,v2|name,a,b,c,d|Ann,,,,|Bo,,x,,|Cy,,,,", "name,a,b,c,d"),
        ("To do,|task,done|Roof,|Gate,x|Path,|Shed,", "task,done"),
        ("Stock,,|Printed,2024-05-01,|item,n,town|Tea,3,York|Rice,4,Hull", "item,n,town"),
        ("Site,North|Probe,B7|Day,Count|2024-04-02,5|2024-04-03,6", "Day,Count"),
        ("From,,To,|a,b,a,b|Ann,York,Ann,York|Bo,Hull,Cy,Bath", "From a,From b,To a,To b"),
    ],
)
def test_the_names_come_from_the_right_rows(read, kind, text, names):
    assert read(text, kind).table.columns == names.split(",")


@every_kind
def test_pairs_that_may_be_keys_or_rows_bring_a_choice(read, kind):
    text = "Site,North|Depth,12||plant,height|Oak,3|Elm,4"

    result = read(text, kind, **read(text, kind).fix("Use line 4 as the header"))

    assert result.table.to_dict(as_series=False) == {"plant": ["Oak", "Elm"], "height": [3, 4]}
    assert not result.warnings


@every_kind
@pytest.mark.parametrize("title", ["Sorted by,Amount", "Report,Amount|"])
def test_a_title_that_says_amount_does_not_hide_the_header(read, kind, title):
    text = f"{title}|payee,paid|Ann,3|Bo,4"

    (warning,) = read(text, kind).warnings

    assert '"payee paid", may be the header' in warning.text
    assert read(text, kind, **warning.fix.settings).table.rows() == [("Ann", 3), ("Bo", 4)]


@pytest.mark.parametrize(
    "text", ["film,year|Alien,1979|Heat,1995|Up,2009", "code,n|12,a|B7,b|A1,c|901,d|77,e|4,f|5,g"]
)
def test_years_and_codes_raise_no_doubt_about_the_header(read, text):
    assert not read(text).warnings


@pytest.mark.parametrize("keys", ["Account,Giro|From,2024-04-01", "Account:,1234|Holder,Ann"])
def test_keys_that_stay_in_the_table_bring_a_warning(read, keys):
    result = read(f"{keys}|Currency,EUR|cook,dish|Ann,Soup|Bo,Pie")

    assert '"cook dish", may be the header' in result.warnings[0].text


def test_the_message_about_titles_offers_to_start_at_the_top(read):
    text = f"Stock,,|item,n,price|{ROWS}"

    assert read(text, **read(text).fix("Start at the top")).table.columns[0] == "Stock"


@every_kind
def test_a_sparse_row_at_the_end_of_a_page_is_no_footer(read, kind):
    result = read("code,n|A1,4|A2,5|A3,|code,n|A4,6|A5,", kind)

    assert result.table["code"].to_list() == ["A1", "A2", "A3", "A4", "A5"]


@every_kind
def test_keys_in_unknown_words_right_above_the_header_bring_a_choice(read, kind):
    text = "Sample,B-17|Operator,jm|Gain,2|Well,Reading|A1,3|A2,4"

    result = read(text, kind, **read(text, kind).fix("Use line 4 as the header"))

    assert result.table.rows() == [("A1", 3), ("A2", 4)]


@every_kind
def test_keys_with_numbers_and_dates_above_a_table_of_dates_bring_a_choice(read, kind):
    text = "Project,Apollo|Budget,1200.50|Start,2024-03-01|Step,Due|Plan,2024-04-01|Ship,2024-05-01"

    result = read(text, kind, **read(text, kind).fix("Use line 4 as the header"))

    assert result.table.rows() == [("Plan", date(2024, 4, 1)), ("Ship", date(2024, 5, 1))]


@every_kind
def test_a_small_total_below_a_ruled_line_is_left_out(read, kind):
    result = read("item,n|Tea,10|Rice,20|-----,---|All items sold,30", kind)

    assert result.table.rows() == [("Tea", 10), ("Rice", 20)]


def test_a_total_in_the_accounting_format_needs_no_label(read):
    result = read('item,fee|A," $1,244.37 "|B, $-   |C, $(3.51)|D, $64.64 |," $1,305.50 "')

    assert result.table["item"].to_list() == ["A", "B", "C", "D"]


@pytest.mark.parametrize("cost", ["(866.48)", "866.48-"])
def test_a_net_total_is_noticed_however_its_costs_are_signed(read, cost):
    result = read(f"item,sum|Sales,1244.37|Rent,{cost}|Fees,64.64|Net,442.53")

    assert "may be a total" in result.warnings[0].text


@every_kind
def test_a_total_atop_a_long_table_brings_a_warning(read, kind):
    result = read("town,people|Total,9000|" + "|".join(f"T{n},30" for n in range(300)), kind)

    assert "may be the total of the rows below" in result.warnings[0].text


@every_kind
@pytest.mark.parametrize("name", ["price", "Unit cost (EUR)", "Einzelpreis"])
def test_a_column_named_as_an_amount_never_holds_clauses(read, kind, name):
    result = read(f"item,{name}|Tea,1.1|Rice,1.8|Oil,1.9|Salt,1.10", kind)

    assert result.table[name].to_list() == [D("1.1"), D("1.8"), D("1.9"), D("1.1")]
    assert not result.warnings


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["- 35.50", "+ 12.00"], [D("-35.5"), 12]),
        (["4,750", "(62,484)", "(62)"], [4750, -62484, -62]),
        (["4,750", "62,484-"], [4750, -62484]),
        (["+4,750", "+12", "- 1,200"], [4750, 12, -1200]),
        (["1.204.750", "(62.484)"], [1204750, -62484]),
        (["(1,200)", "3.5"], [-1200, D("3.5")]),
    ],
)
def test_the_sign_of_an_amount_does_not_change_its_size(read, texts, values):
    assert column(read, texts).table["a"].to_list() == values


@every_kind
def test_a_first_row_with_a_date_in_words_is_no_header(read, kind):
    result = read("Pump,01 March 2024,Done|Roof,15 April 2024,Open|Gate,2 May 2024,Open", kind)

    assert result.table.height == 3
    assert "looks like values" in result.warnings[0].text


def test_a_message_tells_of_dashes_that_were_read_as_zero(read):
    assert 'read as 0 in "a"' in column(read, ["£ 3.50", "£ -"]).text


@every_kind
def test_long_pages_lose_their_titles_and_numbers(read, kind):
    page = "Stock||item,n|" + "Tea,3|" * 250 + "Page {}"

    assert read(f"{page}|{page}".format(1, 2), kind).table.rows() == [("Tea", 3)] * 500


@every_kind
@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("Europe,12,6.75", "equals the sums"),
        (",12,6.75", "equals the sums"),
        ("Closing balance,,317.5", '"Closing balance" and was kept'),
        ("Total,12,6.75|Mean,4,2.25", "equals the sums"),
        ("Total,11,7|Rounded.,,", '"Total" and was kept'),
    ],
)
def test_a_row_that_may_be_a_total_stays_with_a_warning(read, kind, ending, words):
    result = read(f"item,n,price|{ROWS}|{ending}", kind)

    assert result.table["item"][3] == (ending.split(",")[0] or None)
    assert words in result.warnings[0].text


def test_a_ruled_line_does_not_keep_the_spaces_that_line_up_cells(read):
    assert read("name ; n|-----;---|Tea  ; 3|Rice ; 4").table.rows() == [("Tea", 3), ("Rice", 4)]


def test_commas_in_remarks_do_not_hide_the_separator(read):
    result = read("Lager, Nord|Preise, netto||Ware;Preis|Tee;1,5|Reis;2,25")
    assert result.table.rows() == [("Tee", D("1.5")), ("Reis", D("2.25"))]


@every_kind
@pytest.mark.parametrize(
    ("text", "label", "rows"),
    [
        (f"item,n,price|,pcs,kg|{ROWS}", "Keep that row", 4),
        (f"item,n,price|{ROWS}|item,n,price|{ROWS}", "Keep such rows", 7),
        (f"item,n,price|---,---,---|{ROWS}", "Keep such rows", 4),
        (f"item,n,price|{ROWS}|Total,12,6.75", "Keep the total", 4),
    ],
)
def test_the_message_of_a_rule_offers_to_turn_it_off(read, kind, text, label, rows):
    result = read(text, kind, **read(text, kind).fix(label))

    assert result.table.height == rows
    assert result.problems.is_empty()


@pytest.mark.parametrize("columns", [None, ["2023"], ["note"]])
@pytest.mark.parametrize("stray", ["2023,note,2024", "----,----,----"])
def test_a_stray_row_far_down_is_left_out_whichever_columns_are_read(
    read, monkeypatch, columns, stray
):
    monkeypatch.setattr(batches, "HEAD_BYTES", 200)
    monkeypatch.setattr(batches, "CHUNK_BYTES", 2000)

    result = read("2023,note,2024|" + "1,x,2|" * 300 + stray + "|1,x,2" * 50, columns=columns)

    assert result.table.height == 350
    assert result.table.n_unique() == 1
    assert result.problems["line"].to_list() == [302]


def test_quoted_names_between_spaces_show_the_separator(read):
    result = read('"girth" "height"|"red oak" 3.5 12|"elm" 4.25 14', unnamed_column="first")

    assert result.table.columns == ["Column 1", "girth", "height"]
    assert result.table.row(0) == ("red oak", D("3.5"), 12)


def test_a_header_that_is_one_cell_short_brings_a_choice(read):
    text = "girth,height|oak,3.5,12|elm,4.25,14"

    result = read(text, **read(text).fix("Move the names one to the right"))

    assert result.table.columns == ["Column 1", "girth", "height"]
    assert not result.warnings


@every_kind
@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (
            ["$79.50", "-$1,200", "($3.25)", "$-4", "n/a"],
            ["79.50", "-1200.00", "-3.25", "-4.00", None],
        ),
        (["1.200,50 €", "-3 €"], ["1200.50", "-3.00"]),
        (["£5", "£12"], ["5", "12"]),
        ([" $1,200.50 ", " $-   ", " $(4.00)"], ["1200.50", "0.00", "-4.00"]),
        (["- 3,50 €", " -   € ", "+ 12,00 €"], ["-3.50", "0.00", "12.00"]),
        (["%12.5", "-%40"], ["0.125", "-0.400"]),
        (["CHF 1'200.50", "CHF 3"], ["1200.50", "3.00"]),
        (["12.5%", "-3%", "+100 %"], ["0.125", "-0.030", "1.000"]),
    ],
)
def test_values_that_share_a_sign_are_decimals(read, kind, texts, values):
    amounts = column(read, texts, kind).table["a"]

    assert amounts.dtype.is_decimal()
    assert amounts.cast(str).to_list() == values


CLAUSES = [f"2.{n}" for n in range(1, 12)]


@every_kind
@pytest.mark.parametrize(
    "texts",
    [
        ["$5.50", "€6.50"],
        ["5%", "6"],
        ["- 1", "- 2"],
        ["12.5", "(1)", "1,300.0"],
        ["+44", "+1"],
        ["+34.612.345.678", "+34.600.100.200"],
        ["$ -", "5"],
        ["CAD 101", "CAD 102"],
        ["$007", "$008"],
        ["1", *CLAUSES, "3.1"],
        ["2023.12", "2024.01", "2024.10"],
        ["1.1", "1.2", "1.10", "1.11"],
        ["2022.10", "2023.10", "2024.10"],
        ["2024.9", "2024.10", "2024.11"],
        ["9.2020", "10.2020", "1.2021"],
        [f"2024.{week:02}" for week in range(8, 53)],
    ],
)
def test_labels_and_mixed_signs_stay_as_written(read, kind, texts):
    assert column(read, texts, kind).table["a"].to_list() == texts


@pytest.mark.parametrize(
    "texts",
    [
        ["1.1", "1.10", "1.9", "2.5"],
        ["1.8", "1.9", "1.10", "1.25", "3.99", "4.5"],
        ["2024.05", "1998.12", "2031.10"],
        ["2024.1", "2024.2"],
        ["2024.25", "2024.50", "2024.75"],
        ["24.01", "24.10", "24.37"],
        ["1.2024", "1.2025", "1.2031"],
    ],
)
def test_prices_that_resemble_labels_are_decimals(read, texts):
    assert column(read, texts).table["a"].to_list() == list(map(D, texts))


@pytest.mark.parametrize(
    ("usual", "late", "values"),
    [
        ("$1.50", "$1,200.125", [D("1.5"), D("1200.125")]),
        ("1.5%", "2.25%", [D("0.015"), D("0.0225")]),
        ("$1.50", "€2.50", None),
        ("$1.50", "2.50", None),
        ("1.50", "$2.50", None),
    ],
)
def test_a_sign_far_down_the_file_counts(read, monkeypatch, usual, late, values):
    monkeypatch.setattr(batches, "HEAD_BYTES", 200)

    result = column(read, [usual] * 100 + [late])

    assert result.table["a"].gather([0, 100]).to_list() == (values or [usual, late])
    assert values or "different currency or percent signs" in result.text


@pytest.mark.parametrize(
    ("texts", "label", "first"),
    [
        (["$5.50", "$6"], "Keep as text", "$5.50"),
        (["5%", "6%"], "Keep as text", "5%"),
        (CLAUSES, "Read as numbers", D("2.1")),
        (["14/03/48", "27/11/61"], "Read them as past years", date(1948, 3, 14)),
        (["24-03-13", "24-03-14"], "Read year first", date(2024, 3, 13)),
    ],
)
def test_the_message_about_a_type_offers_the_other_reading(read, texts, label, first):
    result = column(read, texts, **column(read, texts).fix(label))

    assert result.table["a"][0] == first
    assert not result.warnings


@pytest.mark.parametrize(
    ("texts", "convert"),
    [
        ([text for text in CLAUSES for _ in range(60)], str),
        (["7"] * 60 + [text for text in reversed(CLAUSES) for _ in range(60)], str),
        ([f"2024.{month}" for month in range(1, 13) for _ in range(60)], str),
        ([f"{month}.2024" for month in (9, 10) for _ in range(300)], str),
        (["2024.01", "2024.02"] * 100 + ["17.25"], D),
        (CLAUSES * 20 + ["2.05"], D),
    ],
)
def test_labels_are_told_from_decimals_by_all_rows(read, monkeypatch, texts, convert):
    monkeypatch.setattr(batches, "HEAD_BYTES", 200)
    monkeypatch.setattr(batches, "CHUNK_BYTES", 400)

    assert column(read, texts).table["a"].to_list() == list(map(convert, texts))


def test_clauses_may_count_on_through_the_files_of_a_folder(execute_node, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for n, clause in enumerate(CLAUSES):
        (folder / f"{n:02}.csv").write_text(f"name,clause\nx,{clause}\n")

    assert execute_node("folder_source", {"path": "in"})["table"]["clause"].to_list() == CLAUSES


@pytest.mark.parametrize("usual", ["12", "abc"])
@pytest.mark.parametrize("late", ['="007"', '"=""007"""'])
def test_a_wrapped_code_far_down_the_file_is_unwrapped(read, monkeypatch, usual, late):
    monkeypatch.setattr(batches, "HEAD_BYTES", 200)

    result = read("n,code|" + f"1,{usual}|" * 100 + f"2,{late}")

    assert result.table["code"].to_list() == [usual] * 100 + ["007"]


def test_a_wrapped_code_may_hold_the_separator(read):
    result = read('code;note;n|="x;y";"a;=";1|="z;";=";";2')

    assert result.table.rows() == [("x;y", "a;=", 1), ("z;", ";", 2)]


def test_a_birth_that_lies_ahead_brings_a_warning(read):
    year = (date.today().year + 2) % 100

    assert "two digits" in read(f"Date of birth|25/03/{year}|14/07/{year}").warnings[0].text
    assert not read(f"Due|25/03/{year}|14/07/{year}").warnings


@every_kind
def test_a_row_below_two_of_names_may_name_the_first_column_or_head_a_section(read, kind):
    top, rows = ",plan,plan,real,real|,n,sum,n,sum", "York,1,2,3,4|Hull,5,6,7,9"

    assert read(f"{top}|town,,,,|{rows}", kind).table["town"].to_list() == ["York", "Hull"]
    assert read(f"{top}|North,,,,|{rows}", kind).table.height == 3


def test_usual_short_years_bring_no_warning(read):
    assert not column(read, ["13/03/24", "14/03/24", "30/12/99"]).warnings
    assert not column(read, ["14/03/2048", "27/11/1961"]).warnings


def test_ticked_choices_are_text_only_where_fractions_have_a_point(read):
    assert read('a,b|"1,3",6.5|2,4.25').table["a"].to_list() == ["1,3", "2"]
    assert read('a,b|"1,3","2,4,5"|2,1').table["a"].to_list() == ["1,3", "2"]
    assert read('a,b|"1,3",6|2,4').table["a"].to_list() == [D("1.3"), 2]
    assert read('a,b|"1,30",6.5|"120,05",4').table["a"].to_list() == [D("1.3"), D("120.05")]


def test_lists_of_long_codes_are_no_decimals(read):
    assert read('a,b|"1001,1002",6.5|1003,4.25').table["a"].to_list() == ["1001,1002", "1003"]
    assert "may be lists" in read('a,b|"2019,2020",6|2021,4').warnings[0].text
    assert "may be lists" in read("a;b|2019,2020;6|2021;4").warnings[0].text


@pytest.mark.parametrize("other", ['"2019,2020"', "555.123.456", '"52,52"'])
def test_no_other_column_silently_makes_thousands_fractions_in_a_file_with_commas(read, other):
    text = f'a,pay|{other},"45,000"|{other},"52,500"'

    result = read(text, **read(text).fix("Use the decimal point"))

    assert result.table["pay"].to_list() == [45000, 52500]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("pos;n|1.1;4.750|1.2;12.500|2.1;870", 870),
        ("years\tn|2019,2020\t45,000|2021\t52,500", D("52.5")),
    ],
)
def test_positions_and_lists_do_not_settle_the_decimal_mark(read, text, last):
    result = read(text)

    assert result.table["n"][-1] == last
    assert 'can be read in two ways in "n"' in result.warnings[-1].text


def test_codes_with_points_bring_a_choice_in_a_file_with_commas(read):
    text = "a,phone|x,555.123.456|y,612.345.678"

    assert read(text, **read(text).fix("Keep as text")).table["phone"][0] == "555.123.456"
    assert not read('n,fee|1.200.000,"3,05"|2.500.000,"4,00"').warnings


def test_choices_that_may_be_decimals_bring_a_warning(read):
    text = 'a,b|"1,3",6|2,4'

    assert read(text, **read(text).fix("Keep as text")).table["a"].to_list() == ["1,3", "2"]
    assert not read('a,b|"1,3","1,05"|2,4').warnings
    assert not read(text, decimal_mark="comma").warnings


@pytest.mark.parametrize(
    ("format", "value"),
    [
        ('"INV-"0000', "INV-0012"),
        (r"000\.000", "000.012"),
        ("00000_ ", "00012"),
        ('0#" "##', "00 12"),
        (r"[<=999]000;000\-00", "012"),
        ("00.00", 12),
        ('00" kg"', 12),
        ("#00", 12),
    ],
)
def test_a_code_keeps_the_letters_and_signs_of_its_format(run_node, tmp_path, format, value):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "code", 12
    book.active["A2"].number_format = format
    book.save(tmp_path / "a.xlsx")

    assert run_node("excel_source", {"path": "a.xlsx"}).item() == value


def test_codes_are_taken_out_of_their_formula(read):
    text = '="code",n|="00123",1|="456",2|="",3'

    assert read(text).table["code"].to_list() == ["00123", "456", None]
    assert read(text, types=[{"column": "code", "type": "integer"}]).table["code"][0] == 123


def test_each_file_of_a_folder_keeps_its_decimal_mark_and_lists_its_titles(execute_node, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name in "ab":
        (folder / f"{name}.csv").write_text('Stock\n\nitem,amount\nRope,"3,000"\nTar,450\n')
    (folder / "c.csv").write_text("item;amount\nOil;2,5\nitem;amount\nWax;1.000\n")

    outcome = execute_node("folder_source", {"path": "in"})

    assert outcome["table"]["amount"].to_list() == [3000, 450, 3000, 450, D("2.5"), 1000]
    assert outcome["problems"].select("file", "line").rows() == [
        ("a.csv", 1),
        ("b.csv", 1),
        ("c.csv", 3),
    ]


def test_an_amount_in_brackets_shows_the_decimal_mark_of_its_file(execute_node, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, amount in zip("ab", ["(4,750)", "120,50"], strict=True):
        (folder / f"{name}.csv").write_text(f'item,amount\nOil,"{amount}"\n')

    table = execute_node("folder_source", {"path": "in"})["table"]

    assert table["amount"].to_list() == [-4750, D("120.5")]


def test_grouped_thousands_show_the_decimal_mark_of_each_file(execute_node, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, amount in zip("abc", ["4,5", "1'200.50", "1 300,25"], strict=True):
        (folder / f"{name}.csv").write_text(f"item;amount\nOil;{amount}\n")

    table = execute_node("folder_source", {"path": "in"})["table"]

    assert table["amount"].to_list() == [D("4.5"), D("1200.5"), D("1300.25")]


@every_kind
def test_mixed_currencies_stay_text_with_the_reason(read, kind):
    assert "different currency or percent signs" in column(read, ["$5.50", "€6.50"], kind).text


def test_amounts_are_never_lists_of_choices(read):
    assert read('a,b|"1,5 €",6.5|2 €,4.25').table["a"].to_list() == [D("1.5"), 2]


def test_each_file_of_a_folder_keeps_its_date_order(execute_node, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.csv").write_text("day\n13/02/2024\n01/02/2024\n")
    (folder / "b.csv").write_text("day\n02/13/2024\n01/02/2024\n")

    outcome = execute_node("folder_source", {"path": "in"})

    assert outcome["table"]["day"].dt.strftime("%m-%d").to_list() == [
        *("02-13", "02-01", "02-13", "01-02")
    ]
    assert 'with the month in "b.csv"' in outcome.warnings[0]


def test_a_sheet_gives_the_zeros_that_it_shows_and_counts_its_hidden_rows(execute_node, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["zip", "id", "n"], [2134, 12345678, 10], [48210, 5, 250], ["K1A", None, 31]):
        sheet.append(row)
    for letter, format in zip("ABC", ["00000", r"000\-00\-0000", "00"], strict=True):
        for cell in sheet[letter]:
            cell.number_format = format
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[9].hidden = True
    book.save(tmp_path / "a.xlsx")

    outcome = execute_node("excel_source", {"path": "a.xlsx"})
    stored = execute_node("excel_source", {"path": "a.xlsx", "rules_off": ["padded_codes"]})

    assert outcome["table"].rows() == [
        ("02134", "012-34-5678", 10),
        ("48210", "000-00-0005", 250),
        ("K1A", None, 31),
    ]
    assert "includes 1 row that Excel hides" in outcome.text
    assert stored["table"]["id"].to_list() == [12345678, 5, None]


@every_kind
def test_a_short_remark_as_wide_as_the_table_is_skipped(read, kind):
    result = read(f"Stock, north, spring|item,n,price|{ROWS}", kind)

    assert result.table.columns == ["item", "n", "price"]
    assert result.table.rows() == VALUES
    assert not result.warnings


@every_kind
def test_two_rows_of_words_above_values_offer_the_lower_as_the_header(read, kind):
    text = f"Stock,North,Spring|item,n,paid|{ROWS}"

    fix = read(text, kind).fix("Use line 2 as the header")

    assert read(text, kind, **fix).table.rows() == VALUES


def test_a_wrapped_code_may_hold_quotes(read):
    result = read('="a""b",n|="1""2",1|="3"",4",2|x""y,3')

    assert result.table['a"b'].to_list() == ['1"2', '3",4', 'x""y']


def test_clauses_that_skip_bring_a_warning_that_keeps_them_as_text(read):
    texts = ["1.1", "1.2", "1.9", "1.10"]
    result = column(read, texts)

    assert "1.10 equals 1.1" in result.warnings[0].text
    assert column(read, texts, **result.fix("Keep as text")).table["a"].to_list() == texts
    assert not column(read, ["1.1", "1.10", "2.95"]).warnings
    assert not column(read, ["1.10", "1.20", "1.30"]).warnings


BOXES = {
    "mysql": "+----+------+\n| id | name |\n+----+------+\n|  1 | a, b |\n|  2 | Bo   |\n"
    "+----+------+\n2 rows in set (0.00 sec)",
    "markdown": "| id | name |\n|---:|:-----|\n| 1 | a, b |\n| 2 | Bo |",
    "psql": " id │ name\n────┼──────\n  1 │ a, b\n  2 │ Bo\n(2 rows)",
    "sqlite": "┌────┬──────┐\n│ id │ name │\n├────┼──────┤\n│ 1  │ a, b │\n│ 2  │ Bo   │\n"
    "└────┴──────┘",
    "duckdb": "┌───────┬─────────┐\n│  id   │  name   │\n│ int32 │ varchar │\n├───────┼─────────┤\n"
    "│     1 │ a, b    │\n│     2 │ Bo      │\n├───────┴─────────┤\n│ 2 rows  2 columns │\n"
    "└─────────────────┘",
    "polars": str(pl.DataFrame({"id": [1, 2], "name": ["a, b", "Bo"]})),
}


def read_file(path, text):
    path.write_text(text, "utf-8")
    return built(lambda c: CsvSource(c).build(CsvSourceSettings(path=path)))


@pytest.mark.parametrize("client", BOXES)
def test_a_table_is_taken_out_of_its_box(tmp_path, client):
    result = read_file(tmp_path / "a.txt", BOXES[client])

    assert result.table.to_dict(as_series=False) == {"id": [1, 2], "name": ["a, b", "Bo"]}
    assert not result.warnings


def test_a_box_may_hold_one_column_and_bars_alone_are_no_box(tmp_path):
    boxed = read_file(tmp_path / "a.txt", "+----+\n| id |\n+----+\n|  1 |\n|  2 |\n+----+\n")
    plain = read_file(tmp_path / "a.txt", "|id|n|\n|1|5|\n|2|6|\n")

    assert boxed.table.to_dict(as_series=False) == {"id": [1, 2]}
    assert plain.table.rows() == [(None, 1, 5), (None, 2, 6)]


@every_kind
@pytest.mark.parametrize("text", ["v|1|2|V|3", "v,on|-,--|1,5|2,6|3,7"])
def test_a_name_or_its_underline_among_numbers_is_left_out(read, kind, text):
    assert read(text, kind).table["v"].to_list() == [1, 2, 3]


@every_kind
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("name,n|-,-|Ada,1|Bo,2", ["-", "Ada", "Bo"]),
        ("name|Ada|name|Bo", ["Ada", "name", "Bo"]),
        ("name,n|Ada,10|Bo,20|-----,---|Both,30", ["Ada", "Bo", "Both"]),
        ("name,n|Total,3001|Ada,1000|Bo,2000", ["Total", "Ada", "Bo"]),
        ("name,n,fee|Ada,12,340.5|Bo,9,210|Both,21,550.5", ["Ada", "Bo", "Both"]),
    ],
)
def test_a_doubtful_row_stays_until_the_user_leaves_it_out(read, kind, text, kept):
    result = read(text, kind)

    assert result.table["name"].to_list() == kept
    assert read(text, kind, **result.fix("Leave out such rows")).table["name"].to_list() == [
        *("Ada", "Bo")
    ]


def test_dashes_that_stand_for_missing_values_elsewhere_raise_no_doubt(read):
    result = read("a,b|-,-|-,-|2,5")

    assert result.table.height == 3
    assert not result.warnings


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("Quarter", ["2024.1", "2024.2"]),
        ("a", ["2023.51", "2023.52", "2024.1", "2024.2"]),
        ("a", ["23.11", "23.12", "24.01", "24.02"]),
        ("KW", ["2024.10", "2024.31"]),
        ("Month", ["24.09", "24.10", "24.11", "24.12"]),
    ],
)
def test_a_name_or_a_new_year_shows_that_a_column_holds_periods(read, name, texts):
    assert read("|".join([name, *texts])).table[name].to_list() == texts


@pytest.mark.parametrize(
    "texts", [["2024.1", "2024.10", "2024.52"], [f"24.{month:02}" for month in range(1, 13)]]
)
def test_decimals_that_may_be_periods_bring_a_choice(read, texts):
    fix = column(read, texts).fix("Keep as text")

    assert column(read, texts, **fix).table["a"].to_list() == texts


FEES = "Ada,258,244.37|Bo,61,866.48|Cy,372,64.64"


@every_kind
@pytest.mark.parametrize("total", [",691,1175.49", ",,1175.49", "Europe,691,1175.49"])
def test_a_row_that_cannot_equal_the_sums_by_chance_is_a_total(read, kind, total):
    result = read(f"name,n,fee|{FEES}|{total}", kind)

    assert result.table["name"].to_list() == ["Ada", "Bo", "Cy"]
    assert "is the total" in result.warnings[0].text


@every_kind
@pytest.mark.parametrize(
    "rows",
    [
        "Ada,1,19.99|Bo,1,19.99|Cy,1,19.99|,3,59.97",
        "Ada,,100|Bo,,150|Cy,,50|,,300",
        "Ada,101,3.17|Bo,208,1.12|Cy,309,4.29|,618,8.58",
        "Ada,,244.37|Bo,,866.48|Cy,,64.64|Paid,,1175.49",
    ],
)
def test_a_real_row_that_equals_the_sums_above_it_stays(read, kind, rows):
    assert read(f"name,n,fee|{rows}", kind).table.height == 4


@pytest.mark.parametrize("name", ["", "Europe"])
def test_a_long_file_loses_a_total_without_a_known_label(read, monkeypatch, name):
    monkeypatch.setattr(batches, "HEAD_BYTES", 200)

    assert read("name,n,fee|" + f"{FEES}|" * 100 + f"{name},69100,117549").table.height == 300


def test_fixed_widths_lose_their_total_and_offer_to_leave_out_a_note(read):
    top = "name   n     fee|---- --- -------|Ada  258  244.37|Bo    61  866.48|Cy   372   64.64"
    noted = f"{top}||Fees are provisional and exclude any tax."

    for result in (
        read(f"{top}|     691 1175.49"),
        read(noted, **read(noted).fix("Leave out such rows")),
    ):
        assert result.table.columns == ["name", "n", "fee"]
        assert result.table["n"].to_list() == [258, 61, 372]


@pytest.mark.parametrize(("last_line", "is_partial"), [(3, False), (9000, True)])
def test_a_preview_knows_of_rows_below_a_long_gap(tmp_path, last_line, is_partial):
    book = openpyxl.Workbook()
    for line, value in (1, "n"), (2, 5), (last_line, 6):
        book.active.cell(line, 1, value)
    book.save(path := tmp_path / "a.xlsx")
    context = Context(sample_rows=1000)

    ExcelSource(context).build(ExcelSourceSettings(path=path))

    assert context.is_partial == is_partial


@pytest.mark.parametrize("text", ["1.5,NaN|2.5,3|4.5,6", "1.5e+02|7.5e+01|1.4e+02"])
def test_a_first_row_with_exponents_or_missing_values_is_no_header(read, text):
    assert read(text).table.height == 3


def test_a_file_of_words_without_a_header_keeps_the_rows_that_equal_its_first(read):
    result = read("red,small|red,large|blue,small|red,small")

    assert result.table.height == 3
    assert "may be a repeated header" in result.warnings[0].text


@every_kind
def test_a_small_net_total_below_many_rows_brings_a_warning(read, kind):
    result = read("name,fee|Ada,-600.25|" + "Bo,60.5|Cy,-1.25|" * 10 + "Net,-7.75", kind)

    assert "may be a total" in result.warnings[0].text


@every_kind
@pytest.mark.parametrize("name", ["", "Site"])
def test_a_sum_beside_averages_brings_a_warning(read, kind, name):
    result = read(f"page,views,rate|a,1234,45.2|b,321,60.5|c,99,12.5|{name},1654,44.1", kind)

    assert result.table.height == 4
    assert result.fix("Leave out such rows")


@every_kind
@pytest.mark.parametrize("ending", ["", "|Grand Total,,35"])
def test_subtotals_bring_a_warning(read, kind, ending):
    result = read(f"area,shop,n|N,a,10|N,b,20|N Total,,30|S,c,5|S Total,,5{ending}", kind)

    assert "Subtotals above it" in result.text


@every_kind
@pytest.mark.parametrize("amount", ["EUR {}.50", "{}.50 kr", "{}.50 zł", "₽{}.50", "1’{}.50"])
def test_amounts_in_any_spelling_are_values_to_the_rules_for_rows(read, kind, amount):
    rows = "|".join(f"{name},{amount.format(n)}" for name, n in [("Bo", 120), ("Cy", 345)] * 2)

    assert read(rows, kind).table.height == 4
    keys = "Klient,Ada|Rachunek,Giro||Odbiorca,Kwota"
    assert read(f"{keys}|{rows}", kind).table.columns == ["Odbiorca", "Kwota"]


def test_a_header_that_is_one_cell_short_loses_no_value_of_a_sparse_last_column(read):
    result = read("a,b|x,1,|y,2,7|z,3,")

    assert result.table.rows() == [("x", 1, None), ("y", 2, 7), ("z", 3, None)]
    assert "one cell more" in result.text


def test_a_name_such_as_section_settles_clauses_that_skip(read):
    assert read("Section|1.9|1.10|2.1").table["Section"].to_list() == ["1.9", "1.10", "2.1"]


def test_the_same_month_in_every_row_brings_a_choice(read):
    fix = column(read, ["2024.10"] * 3).fix("Keep as text")

    assert column(read, ["2024.10"] * 3, **fix).table["a"].to_list() == ["2024.10"] * 3


def test_a_list_of_variables_names_rows_of_numbers(run_node, tmp_path):
    (tmp_path / "a.json").write_text('{"variables": ["a", "b"], "data": [[1, 2], [4, 5], [7, 8]]}')

    assert run_node("json_source", {"path": "a.json"}).columns == ["a", "b"]
