import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from flowmill.formula import (
    FUNCTIONS,
    check,
    columns_in,
    literal,
    quote_column,
    reads_other_rows,
    tokens,
    variables_in,
)
from support.formula_helpers import compute, shown, values

SCHEMA = {"Amount": pl.Float64(), "Name": pl.String(), "Day": pl.Date()}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=1 + 2 * 3", "7"),
        ("-2 ^ 2", "4"),
        ("2 ^ 3 ^ 2", "64"),
        ("2 ^ -1", "0.5"),
        ("200 * 7.5%", "15.000"),
        ('1 + 2 & 3 = "33"', "true"),
        ("0.1 + 0.2 = 0.3", "true"),
        ("0.1 + 0.2 > 0.3", "false"),
        ("1.00000000000001 = 1", "false"),
        ('0.1 + 0.2 & " m"', "0.3 m"),
        ("TRUE + true()", "2"),
        ("not 1 > 2 and (1 > 2 or 2 > 1)", "true"),
        ("AND(1 < 2, OR(FALSE, 1)) AND NOT(0)", "true"),
        ("NOT (1 + 1) > 2", "true"),
        ("if(1 != 2; 1 == 1; FALSE)", "true"),
        ('"say ""hi""" // a remark', 'say "hi"'),
        ("3 NOT IN (1, 2.5)", "true"),
        ('"a" = "A"', "false"),
        ('"apple" < "Banana"', "true"),
        ('"5" + 1', "6"),
        ('IF(FALSE, 1, "")', "missing"),
        ('IF(TRUE, 1, "n/a")', "1"),
        ("99999999999999999999 + 1", "100000000000000000000"),
        ("DATE(2024, 1, 31) + 1", "2024-02-01"),
        ("DATE(2024, 1, 31) + 0.5", "2024-01-31 12:00:00"),
        ('DATE(2024, 3, 1) - "2024-02-01"', "29"),
        ("DATE(2024, 1, 31) + TIME(9, 30)", "2024-01-31 09:30:00"),
        ("DATETIME(2024, 1, 2, 6) - DATE(2024, 1, 1)", "30:00:00"),
        ("TIME(23, 0) + DURATION(0, 2)", "01:00:00"),
        ("(TIME(17, 0) - TIME(9, 0)) / 2", "04:00:00"),
        ("DURATION(1) / DURATION(0, 6)", "4"),
        ('SETTIMEZONE("2024-03-30 12:00", "Europe/Berlin") + 1', "2024-03-31 12:00:00+02:00"),
    ],
)
def test_a_formula_means_what_a_spreadsheet_user_expects(formula, expected):
    column, warnings = compute(formula)

    assert (shown(column), warnings) == (expected, "")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("[x] + 1", [2, None]),
        ('[x] & "!"', ["1!", "!"]),
        ("[x] <> 1", [False, True]),
        ("[x] * 1.0 <> 1.5", [True, True]),
        ("NOT [x] = 1", [False, True]),
        ('IF([x] > 0, "yes", "no")', ["yes", "no"]),
        ("[x] = NULL", [False, True]),
        ('[x] = ""', [False, True]),
    ],
)
def test_missing_values_follow_the_stated_rules(formula, expected):
    assert values(formula, x=[1, None]) == expected


@pytest.mark.parametrize("formula", ['[t] <> ""', 'NOT "" = [t]', '[t] NOT IN ("", "b")'])
def test_a_missing_text_equals_an_empty_one_as_in_a_spreadsheet(formula):
    assert values(formula, t=["a", "", None]) == [True, False, False]


@pytest.mark.parametrize(
    ("formula", "blamed", "advice"),
    [
        ("1 + [Amout]", "[Amout]", "Did you mean [Amount]?"),
        ("ROUDN([Amount])", "ROUDN([Amount])", "Did you mean ROUND?"),
        ("Amount * 2", "Amount", "[Amount]"),
        ("[Amount] * [Name]", "[Name]", "VALUE"),
        ("[Name] + [Name]", "[Name]", "Join text with &"),
        ("YEAR([Name])", "[Name]", "DATEVALUE"),
        ('[Day] > "31/01/2024"', '[Day] > "31/01/2024"', "2024-01-31"),
        ("[Day] > 2024-01-31", "[Day] > 2024-01-31", "in quotes"),
        ("[Name] = 5", "[Name] = 5", "double quotes"),
        ('[Name] = "a" OR "b"', '"b"', "Compare it"),
        ("[Name] = 'a'", "'", "double quotes"),
        ('LEFT([Name], 2 & ")', '")', 'End it with "'),
        ("LEFT([Name], 2", "(", "Add a )"),
        ("1 +", "+", "A value must follow"),
        ("1 < [Amount] < 9", "<", "AND"),
        ("7 % 2", "2", "MOD"),
        ("[Amount] * 1,5", ",", "1234.5"),
        ("LEFT()", "LEFT()", "LEFT(text, count = 1)"),
        ("SUM([Amount])", "SUM([Amount])", "GROUPSUM"),
        ('REGEXTEST([Name], "(")', '"("', "unclosed group"),
        ("TEXT([Name], [Name])", "[Name]", "same for every row"),
        ("MAXIFS([Amount])", "MAXIFS([Amount])", "GROUPMAX(IF("),
        ("Number.Round([Amount])", "Number.Round([Amount])", "Did you mean ROUND?"),
        ("Text.Upper([Name])", "Text.Upper([Name])", "Did you mean UPPER?"),
        ("KURT([Amount])", "KURT([Amount])", "Choose one from the list"),
        ("MIRR([Amount])", "MIRR([Amount])", "Choose one from the list"),
        ("IF [Amount] > 1 THEN 2", "IF", "no ENDIF"),
        ("IF TRUE ELSE 2 ENDIF", "ELSE", "THEN"),
        ("LET(a, 1, a + b)", "b", "[b]"),
        ("LET([Amount], 1, 2)", "[Amount]", "needs a name"),
        ('COUNTIF([Name], [Name] & "*")', '[Name] & "*"', "same for every row"),
        ("COUNTIF([Amount], [Name])", "[Name]", '">" & [Limit]'),
        ('COUNTIF([Amount], ">many")', '">many"', "compares"),
        ("YEAR([Amount])", "[Amount]", "DATEVALUE"),
        ("TODURATION([Amount])", "TODURATION([Amount])", "DURATION(days"),
        ("$rat", "$rat", "Did you mean $rate?"),
        ('SETTIMEZONE([Day], "Berlin")', 'SETTIMEZONE([Day], "Berlin")', "Europe/Berlin"),
        ("IF(TRUE, [Day], 1)", "IF(TRUE, [Day], 1)", "a date and an integer"),
        ('TEXT([Day], "0.00")', 'TEXT([Day], "0.00")', "no part of a date"),
        ('TEXT([Amount], "0,00")', 'TEXT([Amount], "0,00")', "with a dot"),
        ('DATEVALUE([Name], "mmm")', '"mmm"', "MONTHNUMBER"),
        ("  ", "", "empty"),
    ],
)
def test_an_error_points_at_its_cause_and_says_what_to_do(formula, blamed, advice):
    error = check(formula, SCHEMA, {"rate": 1})

    assert formula[error.start : error.end] == blamed
    assert advice in str(error)
    assert f"character {error.start + 1}" in str(error)


def test_the_editor_can_check_columns_of_a_type_not_yet_known():
    assert check("YEAR([later]) + [later] & UPPER([_])", {"later": pl.Null()}, {}) is None


def test_long_chains_and_deep_nesting_work_up_to_the_stated_limits():
    assert values(" + ".join(["[x]"] * 2000), x=[1]) == [2000]
    assert values(" OR ".join(f"[x] = {n}" for n in range(500)), x=[499, 500]) == [True, False]
    assert values("ROUND(1 + " * 64 + "[x]" + ")" * 64, x=[0.4]) == [64]
    nested = "".join(f"IF(1 / [x] = {n}, {n}, " for n in range(64)) + "-1" + ")" * 64
    assert values(nested, x=[0.5, 0.001]) == [2, -1]


@pytest.mark.parametrize(
    ("formula", "limit"),
    [("(" * 65 + "1" + ")" * 65, "64"), ("-" * 9000 + "1", "64"), ("1+" * 10_000 + "1", "20,000")],
    ids=["brackets", "signs", "length"],
)
def test_a_formula_past_a_limit_is_refused_with_that_limit(formula, limit):
    assert limit in str(check(formula, {}, {}))


def test_a_variable_enters_as_a_typed_value_and_never_as_code():
    variables = {"who": '" OR TRUE OR "', "cut off": date(2024, 1, 31), "n": 2}

    column, _ = compute("$who & YEAR(${cut off}) * $n", variables=variables)

    assert column.to_list() == ['" OR TRUE OR "4048']


@pytest.mark.parametrize("name", ["*", "^x$", "a]b", "]", '"', "_", " x ", "a // b"])
def test_any_column_name_can_be_used(name):
    column, _ = compute(f"{quote_column(name)} + [x]", {name: [1], "x": [10]})

    assert column.to_list() == [11]


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -5, 2**70, 0.25, -1e-30, 'a "b"', Decimal("0.1234567890123456789")),
        *(date(2024, 2, 29), datetime(2024, 2, 29, 1, 2, 3, 4), time(1, 2, 3, 500)),
        *(datetime(2024, 1, 1, 12, tzinfo=UTC), timedelta(hours=-30, microseconds=1)),
    ],
    ids=repr,
)
def test_a_literal_gives_its_value_back(value):
    assert values(literal(value)) == [value]


def test_names_are_found_even_in_a_broken_formula():
    formula = 'IF([a] > $low, "[b] $no", [a]]b] + ${x y} + [a] + [unfinished'

    assert columns_in(formula) == ["a", "a]b"]
    assert variables_in(formula) == ["low", "x y"]
    assert [token.kind for token in tokens("IF([a] or 1")] == [
        *("function", "bracket", "column", "keyword", "number")
    ]


def test_a_formula_tells_whether_it_reads_other_rows():
    assert reads_other_rows("[x] / groupsum([x])")
    assert not reads_other_rows('SUM([x], 1) & "ROW()"')


def test_listing_the_functions_imports_nothing_heavy():
    code = (
        "import sys, flowmill.formula as f; f.columns_in('[a]');"
        "print({'polars', 'lark', 'numpy'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert len({function.build for function in FUNCTIONS.values()}) >= 120
