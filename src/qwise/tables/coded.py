"""Columns of labels as positions in a list of the distinct ones."""

from typing import NamedTuple

import numpy as np
import polars as pl

from qwise.base.arrays import Ints

SAMPLE = 4096  # cells, to judge whether a shortcut is worth trying
_READY = pl.Int8, pl.Int32, pl.Int64  # for counting as they are


class Coded(NamedTuple):
    names: pl.Series  # text, or integers if a frame or a Parquet file held integers
    codes: Ints  # each row's position in `names`, or -1 for an empty cell

    @classmethod
    def of(cls, cells: pl.Series) -> "Coded":
        """Names come in order of appearance, though whole numbers may come sorted."""
        long_text = len(cells) > SAMPLE and cells.dtype == pl.String
        if long_text and len(cells.head(SAMPLE).rle()) < SAMPLE // 4:  # look at each run once
            runs = cells.rle().struct.unnest()
            names, codes = _by_counting(runs["value"]) or _by_hashing(runs["value"])
            return cls(names, np.repeat(codes, runs["len"].to_numpy()))
        return _by_counting(cells) or _by_hashing(cells)

    def renamed(self, names: pl.Series) -> "Coded":
        """With new names. Equal ones merge, and a missing one empties its cells."""
        if names.equals(self.names):
            return self
        merged = Coded.of(names)
        return Coded(merged.names, np.append(merged.codes, np.int32(-1))[self.codes])


def _by_hashing(cells: pl.Series) -> Coded:
    rows = cells.to_frame("cell").with_row_index()
    first = rows.select(pl.col("index").first().over("cell")).to_series()
    new = ((first == rows["index"]) & cells.is_not_null()).arg_true()
    code_of_row = np.full(len(cells), -1, np.int32)
    code_of_row[new] = np.arange(len(new))
    return Coded(cells.gather(new), code_of_row.take(first.to_numpy()))


def _by_counting(cells: pl.Series) -> Coded | None:
    """For small whole numbers, written plainly if they are text. None for anything else."""
    if len(cells) <= SAMPLE or cells.head(SAMPLE).cast(pl.UInt32, strict=False).has_nulls():
        return None
    whole = cells if cells.dtype in _READY else cells.cast(pl.UInt32, strict=False)
    if whole.has_nulls():
        return None
    numbers = whole.to_numpy()
    largest = int(numbers.view(f"u{numbers.itemsize}").max())  # unsigned, a negative one is large
    if largest > min(2 * len(cells), np.iinfo(numbers.dtype).max):
        return None
    ones = np.count_nonzero(numbers) if largest == 1 else 0
    counts = np.array([len(cells) - ones, ones]) if ones else np.bincount(numbers)
    names = pl.Series(np.flatnonzero(counts)).cast(cells.dtype)
    if cells.dtype == pl.String:  # any other spelling, such as 007 or +7, is longer
        plain_length = counts[counts > 0] @ names.str.len_bytes().to_numpy()
        if cells.str.len_bytes().sum() != plain_length:
            return None
    if counts.all():
        return Coded(
            names, numbers.view(np.int32) if numbers.itemsize == 4 else numbers.astype(np.int32)
        )
    return Coded(names, (np.cumsum(counts > 0, dtype=np.int32) - 1).take(numbers))
