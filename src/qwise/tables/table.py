"""A table once read, and how to point at its cells."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from qwise.base.arrays import Bools, Floats, Ints
from qwise.base.errors import MOST_FAULTS, several
from qwise.base.summary import first_few
from qwise.tables.cells import Cells


class Coded(NamedTuple):
    """A column of labels: each distinct one in order of appearance, and each row's position."""

    names: pl.Series  # text, or integers if a frame or Parquet file held integers
    codes: Ints  # -1 for an empty cell

    @classmethod
    def of(cls, cells: pl.Series) -> "Coded":
        names = cells.unique(maintain_order=True).drop_nulls()
        if cells.dtype == pl.String:
            codes = cells.cast(pl.Enum(names)).to_physical()
        else:
            codes = cells.replace_strict(names, pl.int_range(len(names), eager=True), default=None)
        return cls(names, codes.cast(pl.Int32).fill_null(-1).to_numpy())

    def renamed(self, names: pl.Series) -> "Coded":
        """With new names. Equal ones merge, and a missing one empties its cells."""
        if names.equals(self.names):
            return self
        merged = Coded.of(names)
        return Coded(merged.names, np.append(merged.codes, np.int32(-1))[self.codes])


class Fault(NamedTuple):
    """Rows of a table that share a fault in one field, and the sentences to say about one."""

    rows: Ints
    field: str
    describe: Callable[[int], str]


@dataclass(frozen=True)
class Table:
    """Columns by field, without the empty rows. An empty number is NaN, an empty flag False."""

    cells: Cells
    labels: dict[str, Coded]
    numbers: dict[str, Floats]
    flags: dict[str, Bools] = field(default_factory=dict)
    kept: Ints | None = None  # each row's position in `cells`, if any were empty

    def place(self, rows: Ints) -> str:
        """The file and these rows, numbered as a spreadsheet would."""
        shown = (rows if self.kept is None else self.kept[rows]) + self.cells.first_row
        return f"{self.cells.source}, row{'s' * (len(rows) > 1)} {first_few(shown, len(rows))}"

    def cell(self, name: str, row: int) -> object:
        """A cell as it was written."""
        return self.cells.columns[name][int(row if self.kept is None else self.kept[row])]

    def refuse(self, *faults: Fault) -> None:
        """Raise one error for the earliest faults, if there are any."""
        found = [(row, fault) for fault in faults for row in fault.rows[:MOST_FAULTS]]
        if found:
            lines = (self._line(*item) for item in sorted(found, key=lambda item: item[0]))
            raise several(lines, sum(len(fault.rows) for fault in faults))

    def _line(self, row: int, fault: Fault) -> str:
        labels = (
            f"{name.replace('_', ' ')} {column.names[int(column.codes[row])]!r}"
            for name, column in self.labels.items()
            if name != fault.field and column.codes[row] >= 0
        )
        heading, about = self.cells.columns[fault.field].name, ", ".join(labels)
        place = f"{self.place(np.array([row]))}, column {heading!r}"
        return f"{place}{f' ({about})' if about else ''}: {fault.describe(row)}"
