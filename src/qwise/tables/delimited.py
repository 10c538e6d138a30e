"""CSV and TSV, with whichever separator makes a header."""

import contextlib
import csv
import io
import re
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from qwise.base.errors import InputError
from qwise.base.files import PathLike, existing, read_head, read_text
from qwise.tables.cells import Cells
from qwise.tables.header import HEADER_WITHIN, Wanted

SEPARATORS = ",;\t|"
LONGEST_TOP = 2**20  # characters in which the header is sought


class Layout(NamedTuple):
    separator: str
    header: list[str]
    rows: int  # down to the header and including it
    lines: int  # likewise; a quoted cell may span several


def read_delimited(path: PathLike, wanted: Wanted) -> Cells:
    head = read_head(path).decode("utf-8-sig", "replace")
    layout, grid = _layout(head[: head.rfind("\n") + 1], wanted), None
    if not wanted.missing(layout.header) and "\ufffd" not in head[:-1]:
        grid = _regular_grid(existing(path).resolve(), head, layout, wanted)
    if grid is None:  # it is not plain UTF-8 in regular rows, so it must be decoded first
        text = read_text(path)
        if not text or text.isspace():
            raise InputError(f"{path} is empty. It needs a header and rows below it.")
        layout = _layout(text[:LONGEST_TOP], wanted)
        wanted.positions(layout.header, str(path))
        grid = _regular_grid(text.encode(), text, layout, wanted)
        grid = _irregular_grid(text, layout, path) if grid is None else grid
    positions, semicolons = wanted.positions(layout.header, str(path)), layout.separator == ";"
    _refuse_overflow(grid, layout, path)
    columns = {name: grid[:, n].alias(layout.header[n].strip()) for name, n in positions.items()}
    return Cells(str(path), columns, layout.rows + 1, typed_by_hand=True, semicolons=semicolons)


def _reader(text: str, separator: str) -> Any:
    """Gives the rows, and then an empty one unless a quote is left open."""
    lines = io.StringIO(text, newline="")
    return csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)


def _layout(text: str, wanted: Wanted) -> Layout:
    tried = [Layout(",", [], 0, 0)]
    for separator in SEPARATORS:
        reader = _reader(text, separator)
        with contextlib.suppress(csv.Error):  # under the wrong separator, quotes may not pair up
            for number, row in enumerate(islice(reader, HEADER_WITHIN), start=1):
                tried.append(Layout(separator, row, number, reader.line_num))
                if not wanted.missing(row):
                    return tried[-1]
    return max(tried, key=lambda layout: (wanted.score(layout.header), len(layout.header)))


def _regular_grid(
    source: Path | bytes, text: str, layout: Layout, wanted: Wanted
) -> pl.DataFrame | None:
    """The rows below the header if Polars can read them, with plain numbers already read."""
    if ' "' in text or re.search(r"\r[^\n]", text):  # Polars would keep both as part of a cell
        return None
    plain: dict[str, Any] = {str(n): pl.String for n in range(len(layout.header))}
    columns = wanted.candidates(layout.header).items()
    numbers = {str(n[0]): pl.Float64 for name, n in columns if wanted.fields[name].kind == "number"}
    for schema in [plain] if layout.separator == ";" else [plain | numbers, plain]:
        with contextlib.suppress(pl.exceptions.PolarsError, OSError):
            return pl.read_csv(
                source,
                glob=False,
                has_header=False,
                skip_lines=layout.lines,
                separator=layout.separator,
                schema=schema,
                missing_columns="insert",
            )
    return None


def _irregular_grid(text: str, layout: Layout, path: PathLike) -> pl.DataFrame:
    """Rows with stray quotes or extra cells. Whatever lies past the header makes a last column."""
    width, rows = len(layout.header), []
    try:
        for row in islice(_reader(text, layout.separator), layout.rows, None):
            rows.append([*row[:width], *[""] * (width - len(row)), "".join(row[width:])])
    except csv.Error:  # a cell grew too long
        rows.append(["unclosed"])
    if not rows or any(rows[-1]):
        raise InputError(f'{path}, row {layout.rows + len(rows)}: A quote (") is never closed.')
    return pl.DataFrame(rows, {str(n): pl.String for n in range(width + 1)}, orient="row")


def _refuse_overflow(grid: pl.DataFrame, layout: Layout, path: PathLike) -> None:
    """A separator inside a cell, as in 1,250, pushes part of the row past the last heading."""
    headed = max(n for n, heading in enumerate(layout.header) if heading.strip()) + 1
    signs = {headed: r"^\s*\d", len(layout.header): r"\S"}  # a note may stand under no heading
    for column, sign in signs.items():
        if column < grid.width and len(rows := grid[:, column].str.contains(sign).arg_true()):
            raise InputError(
                f"{path}, row {layout.rows + 1 + rows[0]}: There are more cells than headings. Put "
                f"quotes round a cell that holds {layout.separator!r}, or add the missing heading."
            )
