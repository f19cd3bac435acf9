"""The formula language: parsed by a grammar, typed, and compiled to Polars expressions."""

from flowmill.formula.apply import check, condition, evaluate, with_formula
from flowmill.formula.catalog import FUNCTIONS, Function
from flowmill.formula.errors import FormulaError
from flowmill.formula.lexer import (
    KEYWORDS,
    Token,
    columns_in,
    literal,
    quote_column,
    quote_variable,
    rename_column,
    tokens,
    variables_in,
)

__all__ = [
    "FUNCTIONS",
    "KEYWORDS",
    "FormulaError",
    "Function",
    "Token",
    "check",
    "columns_in",
    "condition",
    "evaluate",
    "literal",
    "quote_column",
    "quote_variable",
    "rename_column",
    "tokens",
    "variables_in",
    "with_formula",
]
