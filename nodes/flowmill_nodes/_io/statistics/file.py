"""Reads the stored values and the description of an SPSS, Stata or SAS file."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyreadstat

from flowmill import Context, NodeError, pl
from flowmill.sdk.files import name_by_content
from flowmill_nodes._io.reading.open_errors import cannot_open
from flowmill_nodes._io.reading.text import wrong_encoding
from flowmill_nodes._io.statistics.dates import Program
from flowmill_nodes._io.statistics.settings import StatisticsSourceSettings

MOST_CELLS = 200_000_000
# pyreadstat makes a Python object of every cell that it is asked for.
_CELLS_AT_ONCE = 10_000_000
_TRANSPORT_RECORD_BYTES = 80
_FORMATS: dict[str, tuple[Program, Any]] = {
    "sav": ("SPSS", pyreadstat.read_sav),
    "zsav": ("SPSS", pyreadstat.read_sav),
    "por": ("SPSS", pyreadstat.read_por),
    "dta": ("Stata", pyreadstat.read_dta),
    "sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    "xpt": ("SAS", pyreadstat.read_xport),
    "xport": ("SAS", pyreadstat.read_xport),
}


@dataclass(frozen=True)
class Variable:
    name: str
    label: str
    format: str
    values: pl.Series
    # Missing values such as .a, in the rows that have one.
    letters: pl.Series | None
    value_labels: dict[Any, str]
    # The lowest and highest value of each range that is declared as missing.
    missing_ranges: list[tuple[Any, Any]]


class StatisticsFile:
    def __init__(self, context: Context, settings: StatisticsSourceSettings) -> None:
        self._context, self._settings, self._path = context, settings, settings.path
        self._ending = name_by_content(self._path).rpartition(".")[2]
        if self._ending not in _FORMATS:
            problem = f'"{self._path.name}" is no file of SPSS, Stata or SAS.'
            raise NodeError(problem, "Choose another file.", setting="path")
        self.program, self._reader = _FORMATS[self._ending]

    def variables(self) -> list[Variable]:
        _, about = self._read(metadataonly=True)
        names, types = about.column_names, about.readstat_variable_types
        is_cut = self._path.stat().st_size % _TRANSPORT_RECORD_BYTES
        if not names or (self._reader is pyreadstat.read_xport and is_cut):
            raise _damaged(self._path, "it is cut short" if names else "it has no variables")
        self._check_size(about.number_rows or 0, len(names))
        if self._reader is pyreadstat.read_xport:
            _check_one_data_set(self._path)
        sample = self._context.sample_rows
        step = max(_CELLS_AT_ONCE // len(names) if sample is None else sample, 1)
        parts: dict[str, list[pl.DataFrame]] = {name: [] for name in names}
        done = 0
        while True:
            self._context.check_stop()
            self._context.progress(done / about.number_rows if about.number_rows else None)
            cells, part = self._read(row_offset=done, row_limit=step)
            for name in names:
                has_letters = name in part.missing_user_values
                parts[name].append(_stored(cells.pop(name), types[name], has_letters))
            done += (rows := parts[names[0]][-1].height)
            self._check_size(done, len(names))
            if rows < step or sample is not None or done == about.number_rows:
                break
        catalogue = self._catalogue()
        return [
            _variable(name, about, pl.concat(parts[name], how="diagonal"), catalogue)
            for name in names
        ]

    def _read(self, **options: Any) -> tuple[dict[str, list[Any]], Any]:
        if self._reader is not pyreadstat.read_por:
            options["encoding"] = self._settings.encoding or None
            if self._reader is not pyreadstat.read_xport:
                options["user_missing"] = True
        with self._reading(self._path):
            cells, about = self._reader(
                self._path, output_format="dict", disable_datetime_conversion=True, **options
            )
        return cells, about

    def _catalogue(self) -> dict[str, dict[Any, str]]:
        """Give the value labels of each SAS format."""
        if (path := self._settings.catalogue) is None:
            return {}
        if self.program != "SAS":
            problem = f"Only SAS files have a catalogue, and this is a file of {self.program}."
            raise NodeError(problem, "Empty the setting.", setting="catalogue")
        self._context.watch(path)
        with self._reading(path):
            encoding = self._settings.encoding or None
            _, about = pyreadstat.read_sas7bcat(path, encoding, output_format="dict")
        return {_format_name(name): labels for name, labels in about.value_labels.items()}

    def _check_size(self, rows: int, columns: int) -> None:
        if rows * columns > MOST_CELLS:
            raise NodeError(
                f'"{self._path.name}" has more than the limit of {MOST_CELLS:,} cells.',
                f"In {self.program}, save fewer variables, or export it as CSV.",
                setting="path",
            )

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            path.open("rb").close()
            yield
        except OSError as error:
            raise cannot_open(path, error) from error
        except UnicodeError as error:
            raise wrong_encoding(path, self._settings.encoding) from error
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            if "encoding" in str(error) or "character set" in str(error):
                raise wrong_encoding(path, self._settings.encoding) from error
            raise _damaged(path, str(error)) from error


def _check_one_data_set(path: Path) -> None:
    """Refuse a transport file with more, whose bytes pyreadstat would give as further rows."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        count = len(re.findall(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD", data))
    if count > 1:
        raise NodeError(
            f'"{path.name}" holds {count} data sets, and only files with one can be read.',
            "In SAS, export each data set to a file of its own.",
            setting="path",
        )


def _damaged(path: Path, cause: str) -> NodeError:
    return NodeError(
        f'"{path.name}" is damaged, or is no file of SPSS, Stata or SAS ({cause}).',
        "Check that it is the right file, and that it was copied completely.",
        setting="path",
    )


def _stored(cells: list[Any], storage: str, has_letters: bool) -> pl.DataFrame:
    if storage == "string":
        return pl.DataFrame({"value": pl.Series(cells, dtype=pl.String)})
    columns = {}
    if has_letters:
        columns["letter"] = pl.Series(
            [c if type(c) is str else None for c in cells], dtype=pl.String
        )
        cells = [None if type(cell) is str else cell for cell in cells]
    if storage.startswith("int"):
        return pl.DataFrame({"value": pl.Series(cells, dtype=pl.Int64), **columns})
    numbers = pl.Series(cells, dtype=pl.Float64).fill_nan(None)
    if storage == "float":
        # 3.14 as it prints, not 3.140000104904175. Whole numbers are exact as they are.
        printed = numbers.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
        numbers = numbers.zip_with(numbers == numbers.floor(), printed)
    return pl.DataFrame({"value": numbers, **columns})


def _format_name(format: str) -> str:
    return format.rstrip("0123456789.").upper()


def _variable(
    name: str, about: Any, stored: pl.DataFrame, catalogue: dict[str, dict[Any, str]]
) -> Variable:
    format = about.original_variable_types.get(name) or ""
    in_catalogue = catalogue.get(_format_name(format), {})
    return Variable(
        name,
        about.column_names_to_labels.get(name) or "",
        format,
        stored["value"],
        stored.get_column("letter", default=None),
        about.variable_value_labels.get(name) or in_catalogue,
        [(ends["lo"], ends["hi"]) for ends in about.missing_ranges.get(name, ())],
    )
