"""CSV and TSV, with whichever separator makes a header."""

import contextlib
import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from qwise.base.errors import InputError
from qwise.base.files import PathLike, read_utf8
from qwise.tables.cells import Cells
from qwise.tables.header import HEADER_WITHIN, Wanted

SEPARATORS = ",;\t|"


def read_delimited(path: PathLike, wanted: Wanted) -> Cells:
    content = read_utf8(path)
    if not content or content.isspace():
        raise InputError(f"{path} is empty. It needs a header and rows below it.")
    try:
        separator, above, header = max(
            (_header(content, separator, wanted) for separator in SEPARATORS),
            key=lambda found: (wanted.score(found[2]), len(found[2])),
        )
        positions = wanted.positions(header, str(path))
        grid = _grid(content, separator, len(header), path).slice(above + 1)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read: {error}. Look for an unclosed quote.") from None
    _refuse_overflow(grid, header, separator, above + 2, path)
    columns = {name: grid[:, n].alias(header[n].strip()) for name, n in positions.items()}
    return Cells(str(path), columns, above + 2, typed_by_hand=True, semicolons=separator == ";")


def _rows(content: bytes, separator: str) -> Iterator[list[str]]:
    """The rows, and then an empty one unless a quote is left open."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    return csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)


def _header(content: bytes, separator: str, wanted: Wanted) -> tuple[str, int, list[str]]:
    """The separator, the number of rows above the likeliest header, and that header."""
    rows: list[list[str]] = []
    with contextlib.suppress(csv.Error):  # under the wrong separator, quotes may not pair up
        rows.extend(islice(_rows(content, separator), HEADER_WITHIN))
    above = wanted.best_row(rows or [[]])
    return separator, above, rows[above] if rows else []


def _grid(content: bytes, separator: str, width: int, path: PathLike) -> pl.DataFrame:
    """Every row as text. Polars reads what programs write, and `csv` what only people do."""
    padded_quotes = b'"' in content and b' "' in content
    lone_returns = b"\r" in content and content.count(b"\r") > content.count(b"\r\n")
    if not padded_quotes and not lone_returns:
        with contextlib.suppress(pl.exceptions.PolarsError):
            schema = {str(n): pl.String for n in range(width)}
            return pl.read_csv(
                content,
                has_header=False,
                separator=separator,
                schema=schema,
                missing_columns="insert",
            )
    rows = list(_rows(content, separator))
    if rows[-1]:
        raise InputError(f'{path}, row {len(rows)}: A quote (") is never closed. Close it.')
    # Whatever lies past the header goes into one last column.
    even = [[*row[:width], *[""] * (width - len(row)), "".join(row[width:])] for row in rows]
    return pl.DataFrame(even, {str(n): pl.String for n in range(width + 1)}, orient="row")


def _refuse_overflow(
    grid: pl.DataFrame, header: list[str], separator: str, first_row: int, path: PathLike
) -> None:
    """A separator inside a cell, as in 1,250, pushes part of the row past the last heading."""
    headed = max(n for n, heading in enumerate(header) if heading.strip()) + 1
    signs = {headed: r"^\s*\d", len(header): r"\S"}  # a note may stand under an empty heading
    for column, sign in signs.items():
        if column < grid.width and len(rows := grid[:, column].str.contains(sign).arg_true()):
            raise InputError(
                f"{path}, row {first_row + rows[0]}: There are more cells than headings. "
                f"Put quotes round a cell that holds {separator!r}, or give the column a heading."
            )
