"""Why a row can end up without a result. Each `what` follows "The formula …"."""

from flowmill.formula.compiled import Problem

_OR_IFERROR = "or give such rows a value with IFERROR."

DIVISION_BY_ZERO = Problem("divides by zero", f"Test the divisor with IF, {_OR_IFERROR}")
INTEGER_OVERFLOW = Problem(
    "gives a result too large for an integer (overflow)",
    "Check the values, or use ROUND to keep every digit.",
    fatal=True,
)
DECIMAL_OVERFLOW = Problem(
    "gives a result too large for a decimal's 38 digits (overflow)",
    "Ask for fewer places, or use ROUND.",
    fatal=True,
)
NO_NUMBER = Problem(
    "gives a number that is undefined or too large", f"Check the values, {_OR_IFERROR}"
)
NO_DATE = Problem("gives no date between the years 1 and 9999", f"Check the values, {_OR_IFERROR}")
NO_SUCH_CLOCK_TIME = Problem(
    "meets a time that the clocks skip or repeat in that time zone",
    'Correct the time, or give SETTIMEZONE a third argument of "earlier" or "later".',
)
NOT_FOUND = Problem(
    "does not find the text that it looks for", f"Test with CONTAINS, {_OR_IFERROR}"
)
TOO_MANY_DIGITS = (
    "has a result with too many digits to stay exact, so only about the first 15 digits are kept."
)


def out_of_range(what: str) -> Problem:
    return Problem(f"has {what}", f"Check the values, {_OR_IFERROR}")


def unreadable(kind: str, remedy: str = "Clean the text first") -> Problem:
    return Problem(f"meets text that is not {kind}", f"{remedy}, {_OR_IFERROR}")
