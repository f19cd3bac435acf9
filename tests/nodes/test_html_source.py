from datetime import date
from decimal import Decimal

import pandas
import pytest

HEAD = "<table><tr><th>a<th>b"
ROWS = [("x", 1), ("y", 2)]


@pytest.fixture
def read(execute_node, tmp_path):
    def run(page, encoding="utf-8"):
        (tmp_path / "in.html").write_bytes(page.encode(encoding))
        return execute_node("html_source", {"path": "in.html"})

    return run


PAGES = {
    "tags left open": f"{HEAD}<tr><td><font>x<td><b>1<tr><td><div>y<td><span>2",
    "rows not begun": f"{HEAD}</tr><td>x</td><td>1</td></tr><td>y</td><td>2</td></tr>",
    "hidden by class": f"<style>.k,.j {{display:none}} @media print {{.p {{display:none}}}}</style>"
    f'{HEAD}<tr><td>x<td><i class="k">70</i>1<tr><td><i class="p">y</i><td><b hidden>0</b>2',
    "hidden cells": f'{HEAD}<tr><td style="display:none">7<td>x<td>1<tr><td hidden>8<td>y<td>2',
    "fields": f'{HEAD}<select><option>All</select><tr><td><img alt="x"><td><input value="1">'
    "<tr><td><select><option>w<option selected>y</select><td><input type=hidden value=9>2",
    "cells begun above": f"{HEAD}<tr><th rowspan=2>x<tr><td>1<tr><th rowspan=2>y<tr><td>2",
    "hidden table": f"<table hidden><tr><th>q<th>r<tr><td>3<td>4</table>{HEAD}<tr><td>x<td>1"
    "<tr><td>y<td>2",
    "header apart": f"{HEAD}</table><table><tr><td>x<td>1<tr><td>y<td>2",
    "account block": "<table><tr><td>Account:<td>7<tr><td>Period:<td>May</table>"
    f"{HEAD}<tr><td>x<td>1<tr><td>y<td>2",
    "pandas index": pandas.DataFrame(ROWS, columns=["a", "b"]).set_index("a").to_html(),
}


@pytest.mark.parametrize("name", PAGES)
def test_a_table_is_read_as_a_browser_shows_it(read, name):
    table = read(PAGES[name])["table"]

    assert (table.columns, table.rows()) == (["a", "b"], ROWS)


def test_a_column_or_a_row_that_is_hidden_whole_is_read(read):
    rows = "<tr><td hidden>7<td>x<tr hidden><td hidden>8<td>y"

    outcome = read(f"<table><tr><th hidden>id<th>a{rows}")

    assert outcome["table"].rows() == [(7, "x"), (8, "y")]
    assert "1 row that the page hides" in outcome.text


def test_a_struck_price_stays_apart_and_a_tick_box_is_true_or_false(read):
    rows = "<td><del>20</del>15<td><input type=checkbox checked><tr><td>3<td><input type=checkbox>"

    assert read(f"{HEAD}<tr>{rows}")["table"].rows() == [("20 15", True), ("3", False)]


def test_headings_down_the_side_do_not_make_names_of_the_first_row(read):
    page = "<table><tr><th>Town<td>York<tr><th>Shop<td>Mill</table>"

    assert read(page)["table"].rows() == [("Town", "York"), ("Shop", "Mill")]


def test_a_page_from_a_spreadsheet_gives_the_stored_values(read):
    cells = {"1,234.57": 1234.5678, "1.23457E+11": 123456789012, "4/1/2024": 45383, "02134": 2134}
    row = "".join(f'<td x:num="{stored}">{shown}' for shown, stored in cells.items())

    table = read(f'{HEAD}<th>c<th>d<th>e<tr>{row}<td sdval="0,125">13%')["table"]

    assert table.rows() == [
        (Decimal("1234.5678"), 123456789012, date(2024, 4, 1), "02134", Decimal("0.125"))
    ]


def test_stored_numbers_are_not_misread_on_a_page_with_decimal_commas(read):
    rows = '<tr><td x:num="1234.5">1.234,50<td x:num="1.125">1,13<tr><td x:num>2,25<td x:num>2'

    assert read(HEAD + rows)["table"].rows() == [
        (Decimal("1234.5"), Decimal("1.125")),
        (Decimal("2.25"), 2),
    ]


def test_a_footnote_never_becomes_a_digit_of_the_value(read):
    row = '<tr><td>5<a href="#note">1</a><td>7<span style="vertical-align: super">2</span>'

    assert read(HEAD + row)["table"].rows() == [("5¹", "7²")]


def test_a_stated_encoding_means_what_it_does_in_a_browser(read):
    page = f'<meta charset="Shift_JIS">{HEAD}<tr><td>東京①<td>1'

    assert read(page, "cp932")["table"].rows() == [("東京①", 1)]


def test_a_page_with_too_many_elements_is_refused(read, monkeypatch):
    monkeypatch.setattr("flowmill_nodes._io.documents.html_page.MOST_ELEMENTS", 5)

    assert "limit of 5 elements" in read(f"{HEAD}<tr><td>x<td>1").errors[0]


@pytest.mark.parametrize(
    "mark", ['style="mso-number-format:\\@"', "class=xl65", "x:str", 'sdnum="1033;0;@"']
)
def test_cells_that_a_spreadsheet_marks_as_text_stay_as_written(read, mark):
    style = '<style>.xl65 {color:red; mso-number-format:"\\@";}</style>'

    outcome = read(f"{style}{HEAD}<tr><td {mark}>12E3<td>1.5<tr><td {mark}>1.10<td>2.5")

    assert outcome["table"].rows() == [("12E3", Decimal("1.5")), ("1.10", Decimal("2.5"))]


@pytest.mark.parametrize(
    "cell", ["<span>12</span><span class=badge>3</span>", "1<small>23</small>", "12<sub>3</sub>"]
)
def test_digits_in_separate_pieces_are_joined_with_a_warning(read, cell):
    outcome = read(f"{HEAD}<tr><td>x<td>{cell}<tr><td>y<td>4")

    assert outcome["table"].rows() == [("x", 123), ("y", 4)]
    assert outcome.state == "warning"
    assert 'such as "123" from separate pieces' in outcome.text


def test_notes_across_the_foot_go_to_problems_and_a_template_is_no_row(read):
    template = "<template><tr><td>{name}<td>{count}</template>"

    outcome = read(f"{HEAD}<tr><td>x<td>1<tr><td>y<td>2{template}<tr><td colspan=2>Source: census")

    assert outcome["table"].rows() == ROWS
    assert outcome["problems"]["text"].to_list() == ["Source: census"]
    assert "Skipped 1 line" in outcome.text


def test_citation_marks_come_off_the_values_and_are_listed_as_problems(read):
    mark = '<sup class="reference"><a href="#n"><span>[</span>3<span>]</span></a></sup>'

    outcome = read(
        f"{HEAD}{mark}<th>c<tr><td>x{mark}<td>1{mark}<sup>[4][5]</sup><td>{mark}<tr><td>y[1]<td>2"
    )

    assert outcome["table"].rows(named=True) == [
        {"a": "x", "b": 1, "c": "[3]"},
        {"a": "y[1]", "b": 2, "c": None},
    ]
    assert outcome["problems"]["text"].to_list() == ["b[3]", "x[3]", "1[3][4][5]"]


def test_a_wikis_box_of_facts_is_passed_over(read):
    box = '<table class="infobox vcard"><tr><th>Area<td>5<tr><th>Mayor<td>Al</table>'

    outcome = read(f"{box}{HEAD}<tr><td>x<td>1<tr><td>y<td>2")

    assert outcome["table"].rows() == ROWS
    assert "1: Name, Value" in outcome.text


def test_more_tables_with_the_same_header_are_not_left_out_without_a_warning(read):
    outcome = read(f"{HEAD}<tr><td>x<td>1</table>{HEAD}<tr><td>y<td>2</table>")

    assert "1 more with the same header" in outcome.warnings[0]
