import polars as pl
import pytest

PEOPLE = pl.DataFrame(
    {"id": [1, 2, 2, 4], "age": [30, -1, None, 41], "code": ["A1", "B2", "", "C3x"]}
)


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ({"condition": "[age] < 40"}, [2, 3]),
        ({"check": "not_missing", "columns": ["age", "code"]}, [2]),
        ({"check": "unique", "columns": ["id"]}, [1, 2]),
        ({"check": "unique", "columns": ["id", "code"]}, []),
        ({"check": "in_range", "columns": ["age"], "minimum": 0, "maximum": "40"}, [1, 3]),
        ({"check": "one_of", "columns": ["id"], "values": ["1", "2"]}, [3]),
        ({"check": "matches", "columns": ["code"], "pattern": r"[A-Z]\d"}, [2, 3]),
    ],
)
def test_rows_that_break_a_rule_are_set_apart_while_the_table_goes_on(execute_node, rule, rows):
    outcome = execute_node("validate", {"rules": [rule]}, table=PEOPLE)

    assert outcome.state == ("warning" if rows else "done")
    assert outcome["table"].equals(PEOPLE)
    assert outcome["offending"].drop("Broken rules").rows() == [PEOPLE.row(n) for n in rows]
    assert outcome["valid"].rows() == [PEOPLE.row(n) for n in range(4) if n not in rows]


def test_offending_rows_name_every_rule_that_they_break(execute_node):
    rules = [{"check": "unique", "columns": ["id"]}, {"condition": "[age] <> -1", "name": "Born"}]

    outcome = execute_node("validate", {"rules": rules}, table=PEOPLE)

    assert outcome["offending"]["Broken rules"].to_list() == ["id is unique; Born", "id is unique"]
    assert '"id is unique" is broken in 2 rows, first in row 2' in outcome.warnings[0]


def test_a_rule_can_fail_the_node(execute_node):
    rules = [{"condition": "[id] < 4", "if_broken": "fail"}]

    outcome = execute_node("validate", {"rules": rules}, table=PEOPLE)

    assert outcome.state == "failed"
    assert '"[id] < 4" is broken in 1 row, first in row 4' in outcome.text
