"""Printing and writing a result."""

import json
import math
import os
import shlex
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from qwise.base.errors import InputError
from qwise.cli.options import OutputOptions

NO_VALUES = "This result has no values by state. Leave out --out-values and --out-q."
typed: ContextVar[Sequence[str]] = ContextVar("typed")  # the arguments of the command under way


def check(output: OutputOptions, *reads: str | None, also_writes: str | None = None) -> None:
    """Refuse, before the work, a file that could not be written, or would replace one in use."""
    from qwise.tables.formats import split_sheet

    in_use = {os.path.realpath(split_sheet(path)[0]) for path in reads if path}
    for path in filter(None, (output.out, output.out_values, output.out_q, also_writes)):
        from qwise.tables.write import check_table_path

        check_table_path(path)
        if os.path.realpath(path) in in_use:
            raise InputError(f"This command already reads or writes {path}. Choose another name.")
        in_use.add(os.path.realpath(path))
    if output.plot:
        from qwise.plot.figures import check_picture_path

        check_picture_path(output.plot)
    if output.report:
        from qwise.reporting.page import check_report_path

        check_report_path(output.report)


def show(result: Any, output: OutputOptions) -> None:
    print(json.dumps(_strict(result.to_dict())) if output.json else result, flush=True)
    best = getattr(result, "leader", result)  # of a study, the agent that ranks first
    if output.out:
        from qwise.tables.write import write_table

        write_table(getattr(best, "policy_frame", best.to_frame)(), output.out)
    if output.out_values or output.out_q:
        _write_values(best, output)
    if output.plot:
        from qwise import plot

        plot.save(plot.overview(result), output.plot)
    if output.report:
        from qwise.reporting.page import report

        resumed = any(argument.startswith("--resume") for argument in typed.get())
        report(
            result, output.report, command=None if resumed else shlex.join(["qwise", *typed.get()])
        )


def _write_values(result: Any, output: OutputOptions) -> None:
    from qwise.model.frames import q_frame, value_frame
    from qwise.tables.write import write_table

    if not hasattr(result, "q"):
        raise InputError(NO_VALUES)
    if output.out_values:
        write_table(value_frame(result.values), output.out_values)
    if output.out_q:
        write_table(q_frame(result.q), output.out_q)


def _strict(value: Any) -> Any:
    """Strict JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "inf" if value > 0 else "-inf"
    return value
