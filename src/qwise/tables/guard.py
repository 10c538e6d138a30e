"""Apostrophes that carry text safely through a spreadsheet, and come off again on reading.

One goes before text that would be run as a formula, and beside spaces that would be taken for
padding. Text that already looks guarded gets one more, so that reading undoes writing exactly.
"""

import polars as pl

_PLAIN_NUMBER = r"^[+-][0-9]*\.?[0-9]+$"


def guarded(text: pl.Expr, formulas: bool) -> pl.Expr:
    """`formulas` is False where the format itself marks a cell as text."""
    risky = r"^'*[=+\-@\s]" if formulas else r"^('+[=+\-@\s]|\s)"
    needed = text.str.contains(risky) & ~text.str.contains(_PLAIN_NUMBER)
    return pl.when(needed).then("'" + text).otherwise(text).str.replace(r"(\s'*)$", "${1}'")


def unguarded(cell: pl.Expr) -> pl.Expr:
    """A cell's text without its padding and guards."""
    bare = cell.str.strip_chars().str.replace(r"(\s'*)'$", "${1}")
    return bare.str.replace(r"^'('*[=+\-@\s])", "${1}")
