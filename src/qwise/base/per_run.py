"""Many runs in one set of arrays, while compiled code is written for one run."""

import operator
from typing import Any, NamedTuple, TypeVar

from numba import types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

Bundle = TypeVar("Bundle")


class PerRun(NamedTuple):
    """Marks an array whose first axis is the run."""

    rows: NDArray[Any]


def of_run(bundle: Bundle, run: int) -> Bundle:
    """Nested NamedTuples with each `PerRun` replaced by a view of one run's row."""
    if isinstance(bundle, PerRun):
        return bundle.rows[run]  # type: ignore[no-any-return]
    if hasattr(bundle, "_fields"):
        return bundle._make(of_run(item, run) for item in bundle)  # type: ignore[attr-defined,no-any-return]
    return bundle


def _type_of_run(kind: Any) -> Any:
    if not isinstance(kind, types.BaseNamedTuple):
        return kind
    if kind.instance_class is PerRun:
        rows = kind[0]
        return rows.dtype if rows.ndim == 1 else rows.copy(ndim=rows.ndim - 1)
    return types.BaseTuple.from_types([_type_of_run(item) for item in kind], kind.instance_class)


@type_callable(of_run)  # type: ignore[untyped-decorator]
def _type_call(_: Any) -> Any:
    return lambda bundle, run: _type_of_run(bundle)


@lower_builtin(of_run, types.BaseNamedTuple, types.Integer)  # type: ignore[untyped-decorator]
def _build_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def select(kind: Any, value: Any) -> Any:
        if not isinstance(kind, types.BaseNamedTuple):
            return value
        items = [builder.extract_value(value, i) for i in range(len(kind))]
        if kind.instance_class is PerRun:
            indexing = _type_of_run(kind)(kind[0], signature.args[1])
            row_at = context.get_function(operator.getitem, indexing)
            return row_at(builder, (items[0], arguments[1]))
        return context.make_tuple(builder, _type_of_run(kind), [*map(select, kind, items)])

    return select(signature.args[0], arguments[0])
