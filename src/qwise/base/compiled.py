"""Decorators that turn plain Python into machine code, and the only use of `_nrt`.

With reference counting on, Numba counts every array in a tuple at every call, which costs up to
ten times. So it is off, and compiled code cannot allocate: callers pass
in the arrays to fill. Nothing is bounds-checked, so validate first. With NUMBA_DISABLE_JIT=1 all of
it runs as ordinary Python, in a debugger if need be.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.typing import templates
from numba.extending import lower_builtin, register_jitable

from qwise.base.cache import SourceKeyedCache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# NumPy's error model divides without a test for zero.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
_inlined: set[Any] = set()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile each time
        dispatcher._cache = SourceKeyedCache(function)
    return cast(Function, dispatcher)


def inline(function: Function, boundscheck: bool = False) -> Function:
    """Let compiled code call this function. Called from Python, it stays plain Python."""
    if function not in _inlined:
        _inlined.add(function)
        register_jitable(**_INLINED, boundscheck=boundscheck)(function)
    return function


def inline_in_any_order(function: Function) -> Function:
    """`inline`, for sums that are exact in any order, which can then be added side by side."""
    register_jitable(**_INLINED, fastmath={"reassoc", "nsz"})(function)
    return function


def specialised(function: Function, *arguments: Any) -> Function:
    """A kernel, compiled now, for arguments of exactly these types and no others.

    Calling it skips the look-up of types, which takes 100 microseconds for nested tuples.
    """
    if numba.config.DISABLE_JIT:
        return np.errstate(over="ignore")(function)  # random streams wrap round on purpose
    signature = tuple(map(numba.typeof, arguments))
    return cast(Function, function.compile(signature))  # type: ignore[attr-defined]


def with_methods(named_tuple: Class) -> Class:
    """Let compiled code call the methods of this NamedTuple."""
    for name, member in vars(named_tuple).items():
        if inspect.isfunction(member) and not name.startswith("__"):
            inline(member)
            _register_method(name)
    return named_tuple


@functools.cache
def _register_method(name: str) -> None:
    # Numba's overload_method allows one signature a name, and classes here do not agree on one.
    def resolve(context: Any, arguments: Any, keywords: Any) -> tuple[Any, Any]:
        method = context.resolve_value_type(getattr(arguments[0].instance_class, name))
        return method, method.get_call_type(context, arguments, keywords)

    class Call(templates.AbstractTemplate):  # type: ignore[misc]
        key = numba.types.BaseNamedTuple, name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return resolve(self.context, (self.this, *arguments), keywords)[1].as_method()

    class Lookup(templates.AttributeTemplate):  # type: ignore[misc]
        key = numba.types.BaseNamedTuple

        def generic_resolve(self, kind: Any, attribute: str) -> Any:
            if attribute == name and getattr(kind.instance_class, name, None) in _inlined:
                return numba.types.BoundFunction(Call, kind)
            return None

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        call = context.get_function(*resolve(context.typing_context, signature.args, {}))
        context.add_linking_libs(getattr(call, "libs", ()))
        return call(builder, arguments)

    templates.infer_getattr(Lookup)
    lower_builtin(Call.key, Lookup.key, numba.types.VarArg(numba.types.Any))(build)


def unsigned(index: Any) -> Any:
    """An index that compiled code need not test for wrapping round from the end."""
    return index


@numba.extending.type_callable(unsigned)  # type: ignore[untyped-decorator]
def _type_unsigned(context: Any) -> Any:
    return lambda index: numba.uint64


@numba.extending.lower_builtin(unsigned, numba.types.Integer)  # type: ignore[untyped-decorator]
def _lower_unsigned(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.cast(builder, arguments[0], signature.args[0], numba.uint64)


def prefetch(array: Any, index: Any) -> None:
    """Ask for an entry that will be needed soon. It is never read, so any index is safe."""


@numba.extending.type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(context: Any) -> Any:
    return lambda array, index: numba.void


@numba.extending.lower_builtin(prefetch, numba.types.Array, numba.types.Integer)  # type: ignore[untyped-decorator]
def _lower_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    entry = builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], numba.intp)])
    address = builder.bitcast(entry, context.get_value_type(numba.types.voidptr))
    given = [
        address,
        *(context.get_constant(numba.int32, flag) for flag in (0, 3, 1)),
    ]  # read, keep
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in given])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), given)
    return context.get_dummy_value()
