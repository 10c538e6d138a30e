"""The extensions that name tables."""

from pathlib import Path

from qwise.base.files import PathLike

TEXT = (".csv", ".tsv")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def extension(path: PathLike) -> str:
    """The extension in lower case, looking past `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def names_table(path: PathLike) -> bool:
    return extension(path) in (*TEXT, *EXCEL, *PARQUET)
