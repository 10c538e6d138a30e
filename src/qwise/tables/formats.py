"""What counts as a table. Asking loads no table library."""

import os
import re
from pathlib import Path

from qwise.base.files import PathLike

TEXT = (".csv", ".tsv")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def split_sheet(path: PathLike) -> tuple[str, str | None]:
    """The file and the sheet of `book.xlsx:Sheet`, or any other path and None."""
    found = re.fullmatch(rf"(?i)(.+(?:{'|'.join(map(re.escape, EXCEL))})):([^/\\]+)", str(path))
    return (found[1], found[2]) if found else (os.fspath(path), None)


def extension(path: PathLike) -> str:
    """The extension in lower case, looking past `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_frame(value: object) -> bool:
    """Whether this is a frame of pandas or Polars."""
    return any(kind.__name__ in {"DataFrame", "LazyFrame"} for kind in type(value).__mro__)


def is_table(value: object) -> bool:
    """Whether this is a frame, a path, or text that ends as the name of a table does."""
    if isinstance(value, str):
        return extension(split_sheet(value)[0]) in (*TEXT, *EXCEL, *PARQUET, ".txt")
    return isinstance(value, os.PathLike) or is_frame(value)
