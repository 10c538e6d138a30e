"""Printing and writing a result."""

import json
import math
from typing import Any

from qwise.cli.options import OutputOptions


def check(output: OutputOptions) -> None:
    """Refuse, before the work, a file that could not be written after it."""
    if output.out:
        from qwise.tables.write import check_table_path

        check_table_path(output.out)
    if output.plot:
        from qwise.plot.figures import check_picture_path

        check_picture_path(output.plot)


def show(result: Any, output: OutputOptions) -> None:
    print(json.dumps(_strict(result.to_dict())) if output.json else result, flush=True)
    if output.out:
        from qwise.tables.write import write_table

        write_table(getattr(result, "policy_frame", result.to_frame)(), output.out)
    if output.plot:
        from qwise import plot

        plot.save(plot.overview(result), output.plot)


def _strict(value: Any) -> Any:
    """Strict JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "inf" if value > 0 else "-inf"
    return value
