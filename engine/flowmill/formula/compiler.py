"""Turns a formula's terms into typed Polars expressions."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from flowmill._util.lazy_imports import pl
from flowmill._util.messages import closest
from flowmill.formula import operators
from flowmill.formula.arguments import arguments_for, function_named
from flowmill.formula.by_word import ByWord
from flowmill.formula.catalog import FUNCTIONS
from flowmill.formula.compiled import Options, Value, Work, constant
from flowmill.formula.errors import FormulaError, Refusal
from flowmill.formula.lexer import CONSTANTS, quote_column, quote_variable
from flowmill.formula.syntax import Term
from flowmill.table.context import TableContext
from flowmill.table.names import col, is_hidden
from flowmill.table.table import Table
from flowmill.values.common_type import all_missing
from flowmill.values.variables import as_written

CURRENT_COLUMN = "_"
_SCALARS = (str, int, float, Decimal, dt.date, dt.time, dt.timedelta, type(None))


class Compiler:
    """A compiler for the formulas over one table, which may share working columns."""

    def __init__(
        self,
        schema: Mapping[str, pl.DataType],
        context: TableContext,
        options: Options,
        table: Table | None = None,
    ) -> None:
        self.schema = schema
        self.variables = context.variables
        self.work = Work(schema, options, context, table)
        self.values: dict[Term, Value] = {}
        self.empty_columns = set(options.empty_columns)
        self._columns: dict[str, Value] = {}

    def compile(self, text: str) -> Value:
        self.work.widths.formula = text
        self.work.widths.current_column = self.work.options.current_column
        root = parsed(text)
        return self.compile_tree(root.rewritten(_for_group) if self.work.options.sums_up else root)

    def for_columns(self, schema: Mapping[str, pl.DataType]) -> Compiler:
        """Return a compiler for terms of the same formula that read other columns."""
        compiler = Compiler(schema, self.work.context, Options())
        compiler.work.widths.formula = self.work.widths.formula
        return compiler

    def compile_tree(self, root: Term) -> Value:
        terms, table = root.post_order(), self.work.table
        # Only stored columns have words.
        by_word = ByWord(self.work) if table and table.shared else None
        redirected = {term.operands[0] for term in terms if self.reads_earlier_result(term)}
        for term in terms:
            try:
                if term in redirected:
                    self.values[term] = self.column(self.work.options.earlier_results[term.word])
                else:
                    self.values[term] = self._value(term, by_word)
            except Refusal as refusal:
                blamed = term if refusal.place is None else term.operands[refusal.place]
                what = refusal.what
                if blamed.kind == "column" and what.startswith("This is "):
                    what = f'Column "{blamed.word}"{what.removeprefix("This")}'
                raise FormulaError(what, refusal.remedy, blamed.start, blamed.end) from None
        return by_word.finished(root, self.values[root]) if by_word else self.values[root]

    def reads_earlier_result(self, term: Term) -> bool:
        return is_previous_of(term, self.work.options.earlier_results)

    def column(self, name: str) -> Value:
        if name == CURRENT_COLUMN:
            name = self.work.options.current_column or name
        if name not in self.schema:
            near = closest(name, (column for column in self.schema if not is_hidden(column)))
            raise Refusal(
                f"There is no column {quote_column(name)}.",
                f"Did you mean {quote_column(near)}?" if near else "Choose one of the input's.",
            )
        if name in self.empty_columns:
            return Value(all_missing(col(name), pl.Null()), pl.Null())
        if name not in self._columns:
            dtype = self.schema[name]
            expr = self.work.column(col(name).fill_nan(None)) if dtype.is_float() else col(name)
            limit = self.work.table.limit(name) if self.work.table else None
            self._columns[name] = Value(expr, dtype, limit=limit or Value.limit)
        return self._columns[name]

    def _value(self, term: Term, by_word: ByWord | None) -> Value:
        match term.kind:
            case "column":
                value = self.column(term.word)
                if by_word:
                    by_word.note_column(term, value)
                return value
            case "number":
                return _number(term.word)
            case "text":
                return constant(term.word.encode(errors="replace").decode(), pl.String())
            case "constant":
                return constant(CONSTANTS[term.word])
            case "variable":
                return self._variable(term.word)
        operands = [self.values[inner] for inner in term.operands]
        return self._applied(term, by_word.operands(term, operands) if by_word else operands)

    def _variable(self, name: str) -> Value:
        if name in self.work.context.round_keys:
            # All rounds run as one, so each row holds its round's value.
            if (column := self.column(name)).dtype.is_float():
                raise Refusal("A variable is the decimal that it spells, unlike its column.")
            return column
        if name not in self.variables:
            near = closest(name, self.variables)
            advice = "Declare it in the project, or set it in an earlier node."
            remedy = f"Did you mean {quote_variable(near)}?" if near else advice
            raise Refusal(f"There is no variable {quote_variable(name)}.", remedy)
        value = self.variables[name]
        if isinstance(value, float | Decimal) and not math.isfinite(value):
            return constant(None, pl.Float64())
        if isinstance(value, float):
            return constant(as_written(value))
        return constant(value if isinstance(value, _SCALARS) else str(value))

    def _applied(self, term: Term, operands: Sequence[Value]) -> Value:
        work = self.work
        work.new_faults, work.widths.span = [], (term.start, term.end)
        folds = all(value.is_constant for value in operands)
        if term.kind == "chain":
            result = operators.chain(work, term.operators, operands)
        elif term.kind == "prefix":
            result = operators.prefix(work, term.word, operands[0])
        else:
            function = function_named(term.word)
            if function.volatile:
                work.context.forbid_reuse()
            built = function.build(work, *arguments_for(work, function, operands))
            result = built if isinstance(built, Value) else work.value(built)
            folds = folds and not function.reads_other_rows
            if function.reads_other_rows:
                for fault in (fault for value in operands for fault in value.faults):
                    fault.spreads = True
        inherited = (fault for value in operands for fault in value.faults if not fault.forgiven)
        result = replace(result, faults=(*inherited, *work.new_faults))
        if folds:
            result = work.folded(result)
            is_too_narrow = any(fault.widening for fault in result.faults)
            return self._applied(term, operands) if is_too_narrow else result
        result = replace(result, is_constant=False, constant=None)
        return work.shared(result) if len(operands) > 4 else result


def parsed(text: str) -> Term:
    # Importing lark takes as long as a small run, so only those who parse pay for it.
    from flowmill.formula.parser import parse

    return parse(text)


def _for_group(term: Term) -> Term:
    """Turn a call such as SUM of a single value into one of its GROUP function."""
    if term.kind != "call" or len(term.operands) != 1:
        return term
    name = "GROUP" + term.word.removesuffix(".S").replace("COUNTA", "COUNT")
    return replace(term, word=name) if name in FUNCTIONS else term


def is_previous_of(term: Term, columns: Container[str]) -> bool:
    """Whether the term is PREVIOUS of one of these columns."""
    is_call = term.kind == "call" and term.word == "PREVIOUS" and bool(term.operands)
    return is_call and term.operands[0].kind == "column" and term.operands[0].word in columns


def _number(word: str) -> Value:
    if not math.isfinite(float(word)):
        raise Refusal("This number is too large.", "Numbers reach up to about 1E308.")
    if word.isdigit():
        return constant(int(Decimal(word)))
    return constant(float(word) if "E" in word else Decimal(word))
