"""Numbers as people write them: 0,5 and 1,234.5 and 25% and 1/3 and ($40)."""

from typing import NamedTuple

import polars as pl

# Written with a decimal point. Under a decimal comma, the two marks swap.
_NUMBER = (
    r"^[+-]?(([0-9]+|[1-9][0-9]{0,2}([, '’][0-9]{3})+)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?$"  # noqa: RUF001
)


class Numbers(NamedTuple):
    values: pl.Series  # empty where a cell is no number, or could be either of two
    ambiguous: pl.Series | None = None


def read_numbers(columns: dict[str, pl.Series], semicolons: bool) -> dict[str, Numbers]:
    """Whether 1.250 and 1,250 hold a fraction is settled by their column, or else by the table."""
    texts = {name: cells for name, cells in columns.items() if cells.dtype == pl.String}
    found = {
        name: Numbers(c.cast(pl.Float64).rechunk())
        for name, c in columns.items()
        if name not in texts
    }
    if (plain := _plain(texts, semicolons)) is not None:
        return found | plain
    readings = {name: _readings(cells) for name, cells in texts.items()}
    marks = {name: _decimal_marks(reading) for name, reading in readings.items()}
    for name, reading in readings.items():
        point, comma = reading["point"], reading["comma"]
        shown = marks[name] or set().union(*marks.values())
        ambiguous = (point != comma).fill_null(False)
        if not shown and not semicolons:
            ambiguous &= reading["text"].str.contains(",", literal=True)
        values = comma.fill_null(point) if shown == {"comma"} else point.fill_null(comma)
        if len(shown) == 1:
            found[name] = Numbers(values)
        else:
            found[name] = Numbers(values.set(ambiguous, None), ambiguous)
    return found


def _plain(texts: dict[str, pl.Series], semicolons: bool) -> dict[str, Numbers] | None:
    """The numbers, if all are bare and there is no doubt about their one mark. Else None."""
    if any(cells.str.starts_with("0,").any() for cells in texts.values()):
        if any(cells.str.contains(".", literal=True).any() for cells in texts.values()):
            return None
        texts = {name: cells.str.replace(",", ".", literal=True) for name, cells in texts.items()}
    elif semicolons and not any(cells.str.starts_with("0.").any() for cells in texts.values()):
        return None
    values = {name: cells.cast(pl.Float64, strict=False) for name, cells in texts.items()}
    complete = all(values[name].null_count() == c.null_count() for name, c in texts.items())
    return {name: Numbers(column) for name, column in values.items()} if complete else None


def _readings(cells: pl.Series) -> pl.DataFrame:
    """Each cell's value under a decimal point, and under a decimal comma."""
    text = pl.col("text")
    frame = cells.str.strip_chars().to_frame("text").with_columns(divisor=pl.lit(1.0))
    if frame["text"].str.contains(r"[^0-9.,eE+-]|-$").any():
        frame = _undecorated(frame)

    def value(text: pl.Expr) -> pl.Expr:
        digits = text.str.replace_many([",", " ", "'", "\u2019"], [""])
        number = digits.cast(pl.Float64, strict=False) / pl.col("divisor")
        return pl.when(text.str.contains(_NUMBER)).then(number)

    swapped = text.str.replace_many([".", ","], [",", "."])
    return frame.select(text, point=value(text), comma=value(swapped))


def _undecorated(frame: pl.DataFrame) -> pl.DataFrame:
    """Take off one currency, any way of writing a minus, and percent signs and denominators."""
    text = pl.col("text")
    currency = next(iter(frame["text"].str.extract(r"(\p{Sc})").drop_nulls()), "$")
    bare = (
        text.str.replace_all(r"\s", " ")
        .str.replace_many(["\u2212", "\u2013"], ["-"])
        .str.replace(r"^([0-9]+)([¼-¾⅐-⅞])", "$1 $2")  # or 1½ would become 11/2
        .str.replace_all(r"[²³¹⁰-₉]", "?")  # and 10² would become 102
        .str.normalize("NFKC")
        .str.replace(rf"^([(+-]?) *[{currency}] *| *[{currency}](\)?)$", "$1$2")
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-$1$2")
    )
    tail = r" *(?:%|[/\u2044] *([0-9]+))$"
    divisor = text.str.extract(tail).cast(pl.Float64, strict=False).fill_null(1.0)
    return frame.select(bare).select(
        text.str.replace(tail, ""),
        divisor=pl.when(text.str.ends_with("%")).then(100.0).otherwise(divisor),
    )


def _decimal_marks(reading: pl.DataFrame) -> set[str]:
    """The marks that some cell cannot be read without. An exponent shows a program, not a habit."""
    typed = reading.filter(~pl.col("text").str.contains("[eE]"))
    point, comma = typed["point"].is_not_null(), typed["comma"].is_not_null()
    return {m for m, only in [("point", point & ~comma), ("comma", comma & ~point)] if only.any()}
