"""Times the XML, HTML, PDF and statistics sources, results kept, against their libraries alone.

Each library gives a Polars table of texts or stored values. The times are processor seconds.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pdfplumber
import polars as pl
import pyreadstat
import typst
from lxml import etree
from reading_csv import orders

from flowmill.project.model import Project
from flowmill.sdk import registry
from flowmill.session import Session

ROWS_PER_PDF_ROW = 200


def lines(table: pl.DataFrame, cell: str) -> list[str]:
    texts = table.select(pl.all().cast(pl.String).fill_null(""))
    cells = (pl.format(cell.replace("NAME", name), name) for name in table.columns)
    return texts.select(pl.concat_str(cells)).to_series().to_list()


def write_xml(table: pl.DataFrame, path: Path) -> None:
    rows = "".join(f"<row>{line}</row>\n" for line in lines(table, "<NAME>{}</NAME>"))
    path.write_text(f"<orders>\n{rows}</orders>")


def read_xml(path: Path) -> pl.DataFrame:
    records = []
    for _, element in etree.iterparse(path, tag="row"):
        records.append({**element.attrib, **{child.tag: child.text for child in element}})
        element.clear()
    return pl.DataFrame(records)


def write_html(table: pl.DataFrame, path: Path) -> None:
    header = "".join(f"<th>{name}</th>" for name in table.columns)
    rows = "".join(f"<tr>{line}</tr>\n" for line in lines(table, "<td>{}</td>"))
    path.write_text(f"<html><body><table><tr>{header}</tr>\n{rows}</table></body></html>")


def read_html(path: Path) -> pl.DataFrame:
    page = etree.parse(path, etree.HTMLParser())
    names, *rows = (["".join(cell.itertext()).strip() for cell in row] for row in page.iter("tr"))
    return pl.DataFrame(rows, names, orient="row")


def write_styled_html(table: pl.DataFrame, path: Path) -> None:
    """Write a page as programs do, with a class on each cell and a tag inside it."""
    write_html(table, path)
    page = path.read_text().replace("<td>", '<td class="cell"><span>')
    path.write_text(page.replace("</td>", "</span></td>"))


def write_pdf(table: pl.DataFrame, path: Path) -> None:
    header = "".join(f"[{name}]" for name in table.columns)
    rows = "\n".join(lines(table.head(table.height // ROWS_PER_PDF_ROW), "[{}],"))
    source = f"#set text(7pt)\n#table(columns: {table.width}, table.header{header},\n{rows})"
    path.write_bytes(typst.compile(source.encode(), ignore_system_fonts=True))


def read_pdf(path: Path) -> pl.DataFrame:
    with pdfplumber.open(path) as document:
        rows = [row for page in document.pages for row in (page.extract_table() or [])[1:]]
    return pl.DataFrame(rows, orient="row")


def write_sav(table: pl.DataFrame, path: Path) -> None:
    labels = {"quantity": {0: "none"}}
    pyreadstat.write_sav(table, path, variable_value_labels=labels, row_compress=True)


FORMATS = {
    "xml": (write_xml, read_xml),
    "html": (write_html, read_html),
    "htm": (write_styled_html, read_html),
    "pdf": (write_pdf, read_pdf),
    "sav": (write_sav, lambda path: pyreadstat.read_sav(path, output_format="polars")[0]),
    "dta": (pyreadstat.write_dta, lambda p: pyreadstat.read_dta(p, output_format="polars")[0]),
    "xpt": (pyreadstat.write_xport, lambda p: pyreadstat.read_xport(p, output_format="polars")[0]),
}


def read_with_flowmill(path: Path) -> pl.DataFrame:
    with Session(Project(), path.with_suffix(".flowmill")) as session:
        session.add(registry.source_for(path).type, {"path": path.name}, id="read")
        session.execute_all().wait()
        return session.result("read").to_polars()


def timed(read: Callable[[Path], pl.DataFrame], path: Path) -> tuple[float, int]:
    start = time.process_time()
    rows = read(path).height
    return time.process_time() - start, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--only", nargs="+", choices=FORMATS, default=list(FORMATS))
    options = parser.parse_args()
    print(f"{'format':<8}{'rows':>10}{'Flowmill':>10}{'library':>10}{'ratio':>8}")
    for ending in options.only:
        write, read = FORMATS[ending]
        with tempfile.TemporaryDirectory() as folder:
            # A small file first, so that imports are not timed.
            write(orders(1000), small := Path(folder, f"small.{ending}"))
            read_with_flowmill(small), read(small)
            write(orders(options.rows), path := Path(folder, f"large.{ending}"))
            (ours, rows), (theirs, their_rows) = timed(read_with_flowmill, path), timed(read, path)
        assert rows == their_rows
        print(
            f"{ending:<8}{rows:>10,}{ours:>9.2f}s{theirs:>9.2f}s{ours / theirs:>8.2f}", flush=True
        )


if __name__ == "__main__":
    main()
