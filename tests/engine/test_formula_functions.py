import pytest

from flowmill.formula import FUNCTIONS
from flowmill.formula.catalog import EXAMPLE_TABLE
from formula_helpers import compute, shown


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_every_example_gives_the_result_that_the_reference_shows(function):
    columns = EXAMPLE_TABLE if function.uses_example_table else None

    column, warnings = compute(function.example, columns, current_column="Sales")

    assert f"{function.name}(" in function.example
    assert (shown(column), warnings) == (function.result, "")
