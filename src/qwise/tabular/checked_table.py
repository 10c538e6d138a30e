"""The table that a user's rule gets: a bad state or pair raises an error, and corrupts nothing."""

from qwise.base.compiled import with_methods
from qwise.base.rows import allows
from qwise.base.user_code import bounds_checked
from qwise.tabular.table import Table


@with_methods
class CheckedTable(Table):
    """Every other method reaches the arrays through these."""

    row = bounds_checked(Table.row)
    pairs = bounds_checked(Table.pairs)
    move = bounds_checked(Table.move)
    step_size = bounds_checked(Table.step_size)

    def allows(self, pair: int) -> bool:
        if not 0 <= pair < len(self.q):
            raise IndexError
        return allows(self.legal, pair)
