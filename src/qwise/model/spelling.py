"""Keys under which two labels are equal if they are probably one label, written two ways."""

import polars as pl


def without_case_or_spacing(texts: pl.Series) -> pl.Series:
    """Invisible characters go too. A space between digits stays: 1 11 is not 11 1."""
    plain = texts.str.normalize("NFKC").str.to_lowercase()
    digits_apart = plain.str.replace_all(r"(\d)\s+", "$1␣").str.replace_all(r"␣(\D|$)", "$1")
    return digits_apart.str.replace_all(r"[\s\p{Cc}\p{Cf}]", "")


def without_idle_zeros(texts: pl.Series) -> pl.Series:
    """What a spreadsheet leaves of 007 and 1.0."""
    numeral = r"^(-?)0*([0-9]+)(?:\.0*|(\.[0-9]*[1-9])0*)?$"
    return texts.str.replace(numeral, "$1$2$3")
