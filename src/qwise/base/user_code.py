"""Compiling what users write: never stale, bounds-checked, and blamed on the right line."""

import inspect
import linecache
import re
import types
import uuid
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from qwise.base.cache import USER_MARK
from qwise.base.compiled import inline
from qwise.base.errors import InputError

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


def _reads(function: Any) -> dict[str, Any]:
    found = inspect.getclosurevars(function)
    return {**found.globals, **found.nonlocals}


def _is_helper(value: object, callers: tuple[Any, ...]) -> bool:
    if not inspect.isfunction(value) or value in callers:
        return False
    return is_users(value) and not value.__module__.startswith(("numpy", "numba"))


def _fingerprint(value: Any, callers: tuple[Any, ...]) -> Hashable:
    if _is_helper(value, callers):
        return value, *(_fingerprint(v, (*callers, value)) for v in _reads(value).values())
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return repr(value) if isinstance(value, int | float | tuple | np.generic) else id(value)


def _compilable(function: Any, callers: tuple[Any, ...]) -> Any:
    """A copy of a function, and of the plain functions it calls, for compiled code to call."""
    callers, code = (*callers, function), function.__code__
    reads = {
        name: _compilable(value, callers) if _is_helper(value, callers) else value
        for name, value in _reads(function).items()
    }
    closure = tuple(types.CellType(reads[name]) for name in code.co_freevars)
    scope = function.__globals__ | reads
    copy = types.FunctionType(code, scope, None, function.__defaults__, closure)
    return inline(copy, boundscheck=True)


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
    code = methods[0].__code__
    file, line = code.co_filename, code.co_firstlineno
    for name in dict.fromkeys(method.__code__.co_filename for method in methods):
        if place := re.search(rf'{re.escape(name.rsplit("/")[-1])}(?:", line | \()(\d+)', report):
            file, line = name, int(place[1])
    causes = re.findall(r"^\s*(?:\w+Error: )?([A-Za-z'].+)", report, re.MULTILINE)
    noise = ("Failed in", "During", "File ", "Pass name", "There are", "With arg", "Overload in")
    telling = [c for c in causes if not c.startswith(noise) and USER_MARK not in c]
    telling = [c for c in telling if "Rejected as" not in c and "raised from" not in c]
    cause = re.sub(r" of type \w+\(.*", "", telling[0])[:200] if telling else type(error).__name__
    if "NRT required" in report or "NRT is disabled" in report:
        cause = "It makes a new array or list. Ask for arrays in `memory`, and loop over numbers"
    return InputError(
        f"{file}, line {line}, cannot be compiled:\n    {linecache.getline(file, line).strip()}\n"
        f"{cause.rstrip('.:')}.\nA rule may use numbers, loops, `math`, its own settings, and "
        "the table and step that it is given."
    )
