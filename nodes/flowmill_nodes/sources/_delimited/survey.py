"""Proves from a block's bytes that its rows are regular, at a small part of the cost of parsing.

Each kind of byte gets a mask with one bit per byte, so that one operation covers 64 bytes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flowmill import np, pl

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Bytes = NDArray[np.uint8]
    Mask = NDArray[np.uint64]

_TAB, _LF, _CR, _QUOTE, _SPACE, _PLUS, _MINUS, _ZERO = b'\t\n\r" +-0'
# Small enough for the processor's cache.
_STEP = 2**18
_MOST_CARRIED = 2**19


@dataclass
class Survey:
    """Facts about whole rows whose quotes are all in order."""

    data: bytes
    lines: int = 0
    rows: int = 0
    separators: int = 0
    empty_last_cells: int = 0
    has_quotes: bool = False
    has_quoted_empty_cells: bool = False
    # Whether a cell may start like 007, +44 or with a space.
    may_hold_codes: bool = False

    def row_starts(self) -> pl.Series:
        """The position of each row's first line."""
        if self.rows == self.lines:
            return pl.int_range(self.rows, eager=True)
        codes = np.frombuffer(self.data, np.uint8)
        quotes_before = np.flatnonzero(codes == _QUOTE).searchsorted(np.flatnonzero(codes == _LF))
        return pl.Series(np.append(0, np.flatnonzero(quotes_before % 2 == 0)[:-1] + 1))


def survey(data: bytes, separator: int, find_codes: bool) -> Survey | None:
    """Survey the whole rows among some lines. None if a quote or a line end is irregular."""
    if not data.endswith(b"\n"):
        return None
    found = Survey(data, has_quotes=b'"' in data)
    codes = np.frombuffer(data, np.uint8)
    kinds = [separator, _LF] + [_QUOTE] * found.has_quotes + [_CR] * (b"\r" in data)
    tests = [_equals(kind) for kind in kinds]
    tests += [_equals(_ZERO), lambda block: block >= _ZERO] if find_codes else []
    masks = _masks(codes, tests)
    of = dict(zip(kinds, masks, strict=False))
    separators, ends = of[separator], of[_LF]
    found.lines = _count(ends)
    if found.has_quotes:
        inside = _between(of[_QUOTE])
        if inside[-1] >> 63:
            return _survey_before_open_quote(data, ends & ~inside, separator, find_codes)
        outside = ~inside
        separators &= outside
        ends &= outside
        if _CR in of:
            of[_CR] &= outside
    if _CR in of and (of[_CR] & ~_before(ends)).any():
        return None
    found.rows, found.separators = _count(ends), _count(separators)
    line_ends = ends | of[_CR] if _CR in of else ends
    borders = separators | line_ends
    starts = _after(separators | ends)
    starts[0] |= 1
    found.empty_last_cells = _count(starts & line_ends)
    if found.has_quotes:
        quotes = of[_QUOTE]
        opening, closing = quotes & inside, quotes & outside
        if (opening & ~(starts | _after(closing))).any() or (
            _after(closing) & ~(borders | opening)
        ).any():
            return None
        first_inside = _after(opening & starts)
        empty = _after(first_inside & closing) & borders
        found.has_quoted_empty_cells = bool(empty.any())
        found.empty_last_cells += _count(empty & line_ends)
        starts |= first_inside
        borders |= quotes
    found.may_hold_codes = not find_codes or _has_codes(
        codes, starts & ~borders, borders, *masks[-2:]
    )
    return found


def _survey_before_open_quote(
    data: bytes, row_ends: Mask, separator: int, find_codes: bool
) -> Survey | None:
    words = np.flatnonzero(row_ends)
    if not len(words):
        return None
    end = 64 * int(words[-1]) + int(row_ends[words[-1]]).bit_length()
    # A stray quote looks like an open one, and the rest must not be carried along unchecked.
    return survey(data[:end], separator, find_codes) if len(data) - end < _MOST_CARRIED else None


def _has_codes(codes: Bytes, starts: Mask, borders: Mask, zeros: Mask, digits: Mask) -> bool:
    """`digits` holds letters too, which only errs on the safe side."""
    padding_zeros = zeros & _before(digits & ~borders)
    if (starts & padding_zeros).any():
        return True
    # Cells that start with a sign are few, so only their stretches of 64 bytes are looked at.
    signs = starts & ~digits
    words, whole = np.flatnonzero(signs), len(codes) // 64
    stretches = codes[: whole * 64].reshape(-1, 64)[words[words < whole]]
    picked = np.concatenate([stretches.ravel(), codes[whole * 64 :]])
    tests = [_equals(_MINUS), lambda b: (b == _SPACE) | (b == _PLUS) | (b == _TAB)]
    minus, other = (mask[: len(words)] for mask in _masks(picked, tests))
    return bool((signs[words] & (other | (minus & _before(padding_zeros)[words]))).any())


def _equals(code: int) -> Callable[[Bytes], NDArray[np.bool_]]:
    return lambda block: block == code


def _masks(codes: Bytes, tests: list[Callable[[Bytes], NDArray[np.bool_]]]) -> list[Mask]:
    masks = [np.zeros(len(codes) // 64 + 1, "<u8") for _ in tests]
    for start in range(0, len(codes), _STEP):
        block = codes[start : start + _STEP]
        for mask, test in zip(masks, tests, strict=True):
            bits = np.packbits(test(block), bitorder="little")
            mask.view(np.uint8)[start // 8 : start // 8 + len(bits)] = bits
    return masks


def _count(mask: Mask) -> int:
    return int(np.bitwise_count(mask).sum())


def _after(mask: Mask) -> Mask:
    moved: Mask = np.left_shift(mask, 1)
    moved[1:] |= mask[:-1] >> 63
    return moved


def _before(mask: Mask) -> Mask:
    moved: Mask = np.right_shift(mask, 1)
    moved[:-1] |= mask[1:] << 63
    return moved


def _between(quotes: Mask) -> Mask:
    """The bytes from each odd quote up to the next one."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= np.bitwise_xor.accumulate((inside.view("<i8") >> 63).view("<u8"))[:-1]
    return inside
