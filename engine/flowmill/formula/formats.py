"""Excel's format codes, for TEXT: "#,##0.00", "0%", "000-0000", "d mmm yyyy", "[h]:mm"."""

from __future__ import annotations

import re

from flowmill.formula import problems
from flowmill.formula.coercion import retyped
from flowmill.formula.errors import Refusal
from flowmill.formula.moments import microseconds
from flowmill.formula.work import Value, Work
from flowmill.lazy import pl
from flowmill.values.arithmetic import quotient, rounded, rounded_number
from flowmill.values.unify import scale_of

_MOST_PLACES = 15
_TOO_LARGE = problems.out_of_range("a number with too many digits for its format")
# Quoted text, an escaped character, a currency, or padding that only a cell could show.
_PLAIN = r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|[_*].'
_COLOUR = r"\[(?:black|blue|cyan|green|magenta|red|white|yellow)\]"
_NUMBER_CODES = re.compile(
    rf"{_PLAIN}|{_COLOUR}|(?P<code>e[-+]0+|[0#?.,%;\[])|(?P<other>.)", re.I | re.S
)
_DATE_CODES = re.compile(
    # ww, mi and a/p are other tools' codes, which must be refused rather than printed.
    rf"{_PLAIN}|(?P<code>ww|(?<=:)mi|a/p|y+|m+|d+|h+|nn|s+|(?!(?-i:Qq))q+|am/pm|(?<=s)\.0+"
    r"|\[(?:h+|m+|s+)\])|(?P<other>.)",
    re.I | re.S,
)
_STRFTIME = {
    "y": "%y",
    "yy": "%y",
    "yyy": "%Y",
    "yyyy": "%Y",
    "q": "%q",
    "m": "%-m",
    "mm": "%m",
    "mmm": "%b",
    "mmmm": "%B",
    "d": "%-d",
    "dd": "%d",
    "ddd": "%a",
    "dddd": "%A",
    "h": "%-H",
    "hh": "%H",
    "n": "%-M",
    "nn": "%M",
    "s": "%-S",
    "ss": "%S",
    "am/pm": "%p",
    ".000": "%.3f",
    ".000000": "%.6f",
}
_SECONDS_IN = {"h": 3600, "n": 60, "s": 1}

# A code in lower case, or else plain text.
Piece = tuple[str, str]


def _pieces(pattern: re.Pattern[str], text: str) -> list[Piece]:
    return [
        (found["code"].lower(), "") if found["code"] else ("", found[found.lastgroup])
        for found in pattern.finditer(text)
        if found.lastgroup
    ]


def _date_pieces(text: str) -> list[Piece]:
    """With minutes spelled n: an m is a minute only after hours or before seconds."""
    pieces = _pieces(_DATE_CODES, text)
    coded = [(place, code.strip("[]")[0]) for place, (code, _) in enumerate(pieces) if code]
    for at, (place, _) in enumerate(coded):
        code = pieces[place][0]
        beside = (at > 0 and coded[at - 1][1] == "h") or (
            coded[at + 1 :] and coded[at + 1][1] == "s"
        )
        if (code in ("m", "mm") and beside) or code.startswith("[m"):
            pieces[place] = (code.replace("m", "n"), "")
    return pieces


def _unknown(code: str, example: str) -> Refusal:
    return Refusal(f'The format cannot hold "{code}" here.', f"Write it like {example}.")


def strftime_pattern(text: str) -> str:
    if re.search("%-?[A-Za-z]", text):
        return text
    pieces = _date_pieces(text)
    for code, _ in pieces:
        if code and code not in _STRFTIME:
            raise _unknown(code, '"yyyy-mm-dd hh:mm:ss"')
    codes = _STRFTIME | ({"h": "%-I", "hh": "%I"} if ("am/pm", "") in pieces else {})
    return "".join(codes[code] if code else plain.replace("%", "%%") for code, plain in pieces)


def formatted_moment(value: Value, text: str) -> pl.Expr:
    pattern = strftime_pattern(text)
    if "%" not in pattern.replace("%%", ""):
        raise Refusal("The format names no part of a date or time.", 'Write it like "d mmm yyyy".')
    if value.kind == "date":
        value = retyped(value, pl.Datetime("us"))
    try:
        pl.Series([0]).cast(value.dtype).dt.to_string(pattern)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise _unknown(text, '"hh:mm"' if value.kind == "time" else '"yyyy-mm-dd"') from None
    return value.expr.dt.to_string(pattern)


def formatted_duration(work: Work, value: Value, text: str) -> pl.Expr:
    """The largest unit takes all that there is of it, so that 30 hours never show as 6."""
    span = work.column(microseconds(value))
    pieces = _date_pieces(text)
    places = min(max((len(code) - 1 for code, _ in pieces if code[:1] == "."), default=0), 6)
    ticks = work.column((span.abs() + 10 ** (6 - places) // 2) // 10 ** (6 - places))
    seconds = work.column(ticks // 10**places)
    parts, larger = [pl.when(span < 0).then(pl.lit("-")).otherwise(pl.lit(""))], 0
    units = {"d": 86_400, **_SECONDS_IN}
    for code, plain in pieces:
        letters = code.strip("[]")
        if not code:
            parts.append(pl.lit(plain))
        elif code[0] == ".":
            parts.append("." + (ticks % 10**places).cast(pl.String).str.zfill(places))
        elif letters[0] in units:
            amount = (seconds % larger if larger else seconds) // units[letters[0]]
            parts.append(amount.cast(pl.String).str.zfill(len(letters)))
            larger = units[letters[0]]
        else:
            raise _unknown(code, '"[h]:mm:ss"')
    return pl.when(span.is_not_null()).then(pl.concat_str(parts))


def formatted_number(work: Work, value: Value, text: str) -> pl.Expr:
    """Up to three sections, for positive numbers, negative numbers and zero."""
    sections: list[list[Piece]] = [[]]
    for piece in _pieces(_NUMBER_CODES, text):
        if piece[0] == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    value = Value(work.column(value.expr), value.dtype)
    result = _section(work, value, sections[0], signed=len(sections) == 1)
    for test, section in zip((value.expr < 0, value.expr == 0), sections[1:], strict=False):
        result = pl.when(test).then(_section(work, value, section, signed=False)).otherwise(result)
    return pl.when(value.expr.is_not_null()).then(result)


def _section(work: Work, value: Value, pieces: list[Piece], signed: bool) -> pl.Expr:
    def plain(some: list[Piece]) -> str:
        return "".join(code or text for code, text in some)

    slots = [at for at, (code, _) in enumerate(pieces) if code in ("0", "#", "?")]
    if not slots:
        if re.search("[ymdhs]{2}|^[ymdhs]$", plain(pieces), re.I) and all(
            len(t) < 2 for _, t in pieces
        ):
            raise Refusal(
                "This is a date's format, but the value is a number.", "Use TODATE first."
            )
        return pl.lit(plain(pieces))
    start, end = slots[0] - (pieces[slots[0] - 1 : slots[0]] == [(".", "")]), slots[-1] + 1
    while end < len(pieces) and pieces[end][0][:1] in (",", "e"):
        end += 1
    body, before, after = pieces[start:end], plain(pieces[:start]), plain(pieces[end:])
    codes = "".join(code or "x" for code, _ in body).replace("?", "#")
    shape = re.fullmatch(r"([0#,x]*?)(?:\.([0#]*))?(,*)(?:e([-+])(0+))?", codes)
    has_decimal_comma = re.search(",[0#]{1,2}$", codes)
    if (
        not shape
        or has_decimal_comma
        or ("[", "") in pieces
        or (("", "/") in body and ("?", "") in body)
    ):
        raise _unknown(plain(pieces), '"#,##0.00", with a dot before the decimal places')
    whole, fraction = shape[1], shape[2] or ""
    if len(fraction) > _MOST_PLACES:
        raise Refusal(f"A format can have at most {_MOST_PLACES} decimal places.", "Use fewer.")
    shift = 2 * pieces.count(("%", "")) - 3 * len(shape[3])
    suffix = pl.lit(after)
    if shape[4]:
        value, power = _scientific(work, value, len(fraction))
        sign = pl.when(power < 0).then(pl.lit("E-")).otherwise(pl.lit("E" + shape[4].strip("-")))
        suffix = pl.concat_str(sign, power.abs().cast(pl.String).str.zfill(len(shape[5])), suffix)
    digits, decimals, is_zero = _digits(work, value, len(fraction), shift)
    digits = digits.str.strip_chars_start("0").str.zfill(whole.count("0"))
    digits = _spread(work.column(digits), body[: len(whole)]) if "x" in whole else digits
    if "," in whole and "x" not in whole:
        digits = _grouped(digits)
    decimals = decimals.str.strip_chars_end("0").str.pad_end(len(fraction.rstrip("#")), "0")
    minus = pl.when((value.expr < 0) & ~is_zero & signed).then(pl.lit("-")).otherwise(pl.lit(""))
    point = "" if shape[2] is None else "."
    return pl.concat_str(
        minus, pl.lit(before), digits, (point + decimals).str.strip_suffix("."), suffix
    )


def _scientific(work: Work, value: Value, places: int) -> tuple[Value, pl.Expr]:
    number = work.column(value.expr.cast(pl.Float64))

    def mantissa(power: pl.Expr) -> pl.Expr:
        return work.column(quotient(number, pl.lit(10.0).pow(power.cast(pl.Float64))))

    guess = work.column(number.abs().log10().floor().cast(pl.Int64, strict=False).fill_null(0))
    power = work.column(guess + (rounded_number(mantissa(guess), places).abs() >= 10))
    return Value(mantissa(power), pl.Float64()), power


def _digits(work: Work, value: Value, places: int, shift: int) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """Of the value's size times 10 ** shift: its whole digits, its decimals, and if it is 0."""
    kept = places + shift
    exact = work.column(rounded(value.expr, value.dtype, kept))
    if value.kind == "number":
        # By way of text, so that binary noise does not show in the last places.
        scale = max(min(kept, 30), 0)
        exact = exact.cast(pl.String).cast(pl.Decimal(38, scale), strict=False)
        exact = work.checked(exact, _TOO_LARGE, value.expr)
    ticks = exact.to_physical().cast(pl.String).str.strip_prefix("-")
    spare = scale_of(work.dtype_of(exact)) - kept
    ticks = ticks.str.head(-spare) if spare > 0 else ticks + "0" * -spare
    text = work.column(ticks.str.zfill(places + 1))
    return text.str.head(-places) if places else text, text.str.tail(places), exact == 0


def _grouped(digits: pl.Expr) -> pl.Expr:
    return digits.str.reverse().str.replace_all(r"(\d{3})\B", "${1},").str.reverse()


def _spread(digits: pl.Expr, pieces: list[Piece]) -> pl.Expr:
    """Fill a pattern such as 000-0000 from the right; its first place takes what is left over."""
    parts, filled = [], 0
    for at, (code, plain) in reversed(list(enumerate(pieces))):
        if code in ("", ","):
            parts.append(pl.lit(code or plain))
            continue
        rest = digits.str.head(-filled) if filled else digits
        parts.append(rest.str.tail(1) if at else rest)
        filled += 1
    return pl.concat_str(parts[::-1])
