"""Tables out, in the format that the extension names."""

import gzip
import io
import math
from typing import TYPE_CHECKING

from qwise.base.errors import InputError
from qwise.base.files import PathLike, atomic_write, check_writable
from qwise.tables.formats import PARQUET, TEXT, extension

if TYPE_CHECKING:
    import polars as pl

EXCEL_ROWS = 1_048_575
EXCEL_CHARACTERS = 32_767
EXCEL_LARGEST = 1e15  # longer integers would lose digits


def check_table_path(path: PathLike) -> None:
    """Refuse, before long work, a path that `write_table` would refuse."""
    if extension(path) not in (TEXT if _is_gzip(path) else (*TEXT, *PARQUET, ".xlsx")):
        raise InputError(
            f"Cannot tell what kind of table {path} should be. "
            "End its name in .csv, .tsv, .csv.gz, .parquet or .xlsx."
        )
    check_writable(path)


def write_table(frame: "pl.DataFrame", path: PathLike) -> None:
    """Write CSV, TSV (either may be gzipped), Parquet or Excel. A failure changes nothing."""
    check_table_path(path)
    content = io.BytesIO()
    if extension(path) in TEXT:
        _write_text(frame, content, "\t" if extension(path) == ".tsv" else ",")
    elif extension(path) in PARQUET:
        frame.write_parquet(content)
    else:
        _write_excel(frame, content, path)
    with atomic_write(path) as temporary:
        whole = content.getbuffer()
        temporary.write_bytes(gzip.compress(whole, 3) if _is_gzip(path) else whole)


def _is_gzip(path: PathLike) -> bool:
    return str(path).lower().endswith(".gz")


def _guard(frame: "pl.DataFrame", formulas: bool) -> "pl.DataFrame":
    import polars as pl

    from qwise.tables.guard import guarded

    texts = frame.select(pl.selectors.string(include_categorical=True), pl.selectors.enum()).columns
    return frame.with_columns(guarded(pl.col(n).cast(pl.String), formulas).alias(n) for n in texts)


def _write_text(frame: "pl.DataFrame", content: io.BytesIO, separator: str) -> None:
    frame = _guard(frame, formulas=True)
    # Excel needs the mark to show UTF-8. Plain ASCII goes without, as some programs trip on it.
    foreign = any(
        c.str.contains(r"[^\x00-\x7f]").any() for c in frame if c.dtype.to_python() is str
    )
    frame.write_csv(content, separator=separator, include_bom=foreign)


def _write_excel(frame: "pl.DataFrame", content: io.BytesIO, path: PathLike) -> None:
    import xlsxwriter

    if len(frame) > EXCEL_ROWS:
        raise InputError(
            f"Cannot write {path}: the table has {len(frame):,} rows and Excel takes "
            f"{EXCEL_ROWS:,}. Use .csv or .parquet."
        )
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for column, cells in enumerate(_guard(frame, formulas=False)):
            sheet.set_column(column, column, max(14, len(cells.name) + 2))
            sheet.write_string(0, column, cells.name, book.add_format({"bold": True}))
            for row, cell in enumerate(cells, start=1):
                if _is_excel_number(cell):
                    sheet.write(row, column, cell)
                elif cell is not None and sheet.write_string(row, column, _excel_text(cell)):
                    raise InputError(
                        f"Cannot write {path}: row {row + 1} has more than the "
                        f"{EXCEL_CHARACTERS:,} characters that a cell takes. Use .csv or .parquet."
                    )


def _excel_text(cell: object) -> str:
    """XlsxWriter takes <r>...</r> for ready-made XML. Padding, which readers drop, stops it."""
    return f"{cell} " if str(cell).endswith("</r>") else str(cell)


def _is_excel_number(cell: object) -> bool:
    if isinstance(cell, int):
        return abs(cell) < EXCEL_LARGEST
    return isinstance(cell, float) and math.isfinite(cell)
