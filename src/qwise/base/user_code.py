"""Compiling what users write: never stale, bounds-checked, and blamed on the right line."""

import dis
import inspect
import linecache
import re
import sys
import types
import uuid
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

from qwise.base.cache import USER_MARK
from qwise.base.compiled import Function, inline, specialised
from qwise.base.errors import InputError

_LIBRARIES = {"numba", "numpy", "qwise", "scipy"}
_snapshots: dict[Hashable, tuple[str, dict[str, Any]]] = {}


def is_users(definition: Any) -> bool:
    return not str(definition.__module__).startswith("qwise.")


def snapshot(kind: type, methods: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A compiled name for a user's class, and its methods as they stand now.

    Numba confuses two classes of one name, and freezes the globals that code reads. So the name is
    new whenever the class, a helper function or a value that they read has changed.
    """
    own = {name: method for name, method in methods.items() if is_users(method)}
    key = (kind, *(_fingerprint(method, ()) for method in own.values()))
    if key not in _snapshots:
        checked = {name: _compilable(method, ()) for name, method in own.items()}
        _snapshots[key] = f"{kind.__name__}{USER_MARK}{uuid.uuid4().hex}", methods | checked
    return _snapshots[key]


def _names(code: types.CodeType) -> set[str]:
    inner = (_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return set(code.co_names).union(*inner)


def _reads(source: Any, names: set[str]) -> dict[str, Any]:
    """What a function takes from around it, or what code with these names takes from a module."""
    if inspect.ismodule(source):
        return {name: vars(source)[name] for name in sorted(names & vars(source).keys())}
    found = inspect.getclosurevars(source)
    return {**found.globals, **found.nonlocals}


def _is_helper(value: object, callers: tuple[Any, ...]) -> bool:
    """Whether it is a plain function, or a module, of the user's."""
    if not (inspect.isfunction(value) or inspect.ismodule(value)) or value in callers:
        return False
    home = str(getattr(value, "__module__", value.__name__)).partition(".")[0]
    return home == "__main__" or home not in {*sys.stdlib_module_names, *_LIBRARIES}


def _within(helper: Any, callers: tuple[Any, ...]) -> dict[str, Any]:
    reader = next(c for c in (helper, *callers[::-1]) if inspect.isfunction(c))
    return _reads(helper, _names(reader.__code__))


def _fingerprint(value: Any, callers: tuple[Any, ...]) -> Hashable:
    if _is_helper(value, callers):
        return value, *(
            _fingerprint(v, (*callers, value)) for v in _within(value, callers).values()
        )
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return repr(value) if isinstance(value, int | float | str | tuple | np.generic) else id(value)


def _compilable(value: Any, callers: tuple[Any, ...]) -> Any:
    """A copy of a helper, and of the helpers that it uses, for compiled code to call."""
    if not _is_helper(value, callers):
        return value
    reads = {n: _compilable(v, (*callers, value)) for n, v in _within(value, callers).items()}
    if inspect.isfunction(value):
        return bounds_checked(value, reads)
    module = types.ModuleType(value.__name__)
    vars(module).update(reads)
    return module


def bounds_checked(function: Function, reads: dict[str, Any] | None = None) -> Function:
    """A copy of a function that compiles with its indices checked, and sees `reads` around it."""
    code, scope = function.__code__, function.__globals__ | (reads or {})
    closure = tuple(types.CellType(scope[name]) for name in code.co_freevars)
    copy: Any = types.FunctionType(code, scope, None, function.__defaults__, closure)
    return cast(Function, inline(copy, boundscheck=True))


def compiled_for(parts: Iterable[object], kernel: Function, *arguments: Any) -> Function:
    """`specialised`, with a failure in a user's own part traced to its line."""
    try:
        return specialised(kernel, *arguments)
    except (numba.core.errors.NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        raise compile_error(parts, error) or error from None


def compile_error(parts: Iterable[object], error: Exception) -> InputError | None:
    """Numba's long report cut down to the line and the cause, if a user wrote a part."""
    methods = [
        member
        for part in parts
        for base in type(part).__mro__
        for member in vars(base).values()
        if inspect.isfunction(member) and is_users(member) and member.__name__[:2] != "__"
    ]
    if not methods:
        return None
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    cause = _cause(report)
    file, line = _place([method.__code__ for method in methods], report, cause)
    return InputError(
        f"{file}, line {line}, cannot be compiled:\n    {linecache.getline(file, line).strip()}\n"
        f"{cause}.\nA rule may use numbers, loops, `math`, its own settings, and the table and "
        "step that it is given."
    )


def _cause(report: str) -> str:
    """The innermost complaint, without the types that fill most of the report."""
    if re.search(r"NRT (required|is disabled)|function (empty|_ol_array_allocate)", report):
        return "It makes a new array or list. Ask for arrays in `memory`, and loop over numbers"
    innermost = re.split(r"Failed in nopython mode pipeline.*|specific error:", report)[-1]
    lines = [line.strip() for line in innermost.splitlines() if line.strip()] or [report]
    if wrong_call := re.search(r'Cannot bind .* due to "\w+: (.*)"', lines[0]):
        return wrong_call[1]
    cause = re.sub(r" of type \w+\(.*| found for signature:", "", lines[0])
    return re.sub(r"Function\(<.*function (\S+?)( at \w+)?>\)", r"\1", cause)[:200].rstrip(".")


def _place(codes: list[types.CodeType], report: str, cause: str) -> tuple[str, int]:
    for code in codes:
        file = re.escape(Path(code.co_filename).name)
        if place := re.search(rf'\b{file}(?:", line | \()(\d+)', report):
            return code.co_filename, int(place[1])
    named = re.findall(r"'(\w+)'", cause)  # Numba gives no place for a name that is not defined
    for code in codes:
        for step in dis.get_instructions(code):
            if step.argval in named and step.positions and step.positions.lineno:
                return code.co_filename, step.positions.lineno
    return codes[0].co_filename, codes[0].co_firstlineno
