"""How Numba is used: cached kernels, and code that runs both compiled and as plain Python."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import Parameter, Signature
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.extending import (
    NativeValue,
    intrinsic,
    is_jitted,
    models,
    overload,
    overload_method,
    register_jitable,
    register_model,
    typeof_impl,
    unbox,
)

Array = np.ndarray
T = TypeVar("T")
_MOST_THREADS = 8


def shared(function: T) -> T:
    """Leave a function as Python, and let kernels call it too."""
    return register_jitable(error_model="numpy")(function)


# For helpers of kernels. Counting references to their arrays would cost them more than their work.
inlined = numba.njit(forceinline=True, _nrt=False)


class _Object(types.NamedTuple):
    """The Numba type of our tuples, so that their methods shadow no field of anyone else's."""


@register_model(_Object)
class _ObjectModel(models.TupleModel):
    """Counts no references to the fields, which would take longer than a small problem's error."""

    def traverse(self, builder: Any) -> list:
        return []


@unbox(_Object)
def _unbox(kind: _Object, value: Any, c: Any) -> NativeValue:
    """The fields stay alive until the call from Python ends."""
    from numba.core.boxing import unbox_tuple  # only the compiler needs it

    native = unbox_tuple(kind, value, c)

    def release() -> None:
        for i, field in enumerate(kind):
            c.context.nrt.decref(c.builder, field, c.builder.extract_value(native.value, i))
        if native.cleanup:
            native.cleanup()

    return NativeValue(native.value, native.is_error, release if c.context.enable_nrt else None)


def with_methods(cls: T) -> T:
    """Let kernels call the public methods of a `NamedTuple` class.

    All such classes share one namespace: a method of one cannot be a field of another, and
    methods of one name take the same number of arguments. A field may hold a kernel that has been
    through `compiled_for`. It is called by its address, so that callers need not compile it again.
    Kernels borrow these tuples from Python, and can neither make nor return one.
    """
    typeof_impl.register(cls)(lambda value, c: _Object([_field_type(v, c) for v in value], cls))
    for name, member in vars(cls).items():
        if isinstance(member, FunctionType) and not name.startswith("_"):
            _offer_method(name, member.__code__.co_argcount)
    return cls


def _field_type(value: Any, context: Any) -> Any:
    if is_jitted(value):
        return types.FunctionType(value.nopython_signatures[0])
    return typeof_impl(value, context)


def compiled_for(function: Any, *arguments: Any) -> None:
    """Compile a kernel for arguments like these, unless it has been compiled already."""
    if not function.overloads:
        function.compile(tuple(map(numba.typeof, arguments)))


@cache
def _offer_method(name: str, arity: int) -> None:
    def lookup(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, name, None)

    positional = [Parameter(f"_{i}", Parameter.POSITIONAL_OR_KEYWORD) for i in range(arity)]
    lookup.__signature__ = Signature(positional)  # type: ignore[attr-defined]
    options = {"error_model": "numpy", "forceinline": True}  # a call would copy the whole tuple
    overload_method(_Object, name, strict=False, jit_options=options)(lookup)


class _LeanEntry(CompileResultCacheImpl):
    """Loads no more than a call from Python needs.

    The kernel's bitcode is parsed only if a new kernel calls it. Callees' environments that hold
    nothing are left out, as each would import its module.
    """

    def reduce(self, cres: Any) -> tuple:
        (name, kind, (code, bitcode)), *rest, environments = super().reduce(cres)
        module, empty = cres.library._get_module_for_linking(), llvm.parse_assembly("").as_bitcode()
        symbols = {
            v.name for v in (*module.functions, *module.global_variables) if not v.is_declaration
        }
        needed = tuple(each for each in environments if each.consts)
        return bitcode, symbols, ((name, kind, (code, empty)), *rest, needed)

    def rebuild(self, target_context: Any, payload: tuple) -> Any:
        bitcode, symbols, rest = payload
        target_context.codegen()._engine._defined_symbols |= symbols
        cres = super().rebuild(target_context, rest)
        cres.library._get_module_for_linking = cache(lambda: llvm.parse_bitcode(bitcode))
        return cres


class _QuickCache(FunctionCache):
    """Loads machine code without importing all that Numba needs to compile, SciPy included."""

    _impl_class = _LeanEntry

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any], *kinds: type, **options: bool) -> Any:
    """Compile a function on its first call, and keep the machine code on disk.

    Numba notices edits to the function's own file only. The cache entry is therefore named after
    a digest of every drn module that the function, or one of the argument classes `kinds`, uses.
    """
    modules = sorted(_used_by({each.__module__ for each in (function, *kinds)}))
    files = (getattr(sys.modules[name], "__file__", None) for name in modules)
    digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files if file))
    cells = function.__closure__
    digest.update(repr((kinds, [cell.cell_contents for cell in cells or ()])).encode())
    named = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, cells
    )
    named.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
    compiled = numba.njit(named, error_model="numpy", **{"nogil": True} | options)
    compiled._compilation_chain_init_hook = lambda: None  # a search of all installed packages
    with suppress(RuntimeError):  # no writable folder for the cache
        compiled._cache = _QuickCache(named)
    return compiled


def brief(function: Callable[..., Any]) -> Any:
    """A kernel that keeps the GIL, since getting it back would take longer than the call."""
    return kernel(function, nogil=False)


def _used_by(names: set[str]) -> set[str]:
    found = {home for name in names for home in _homes(name)}
    return names if found <= names else _used_by(names | found)


@cache
def _homes(module: str) -> set[str]:
    """The drn modules that a module has names from."""
    values = vars(sys.modules[module]).values()
    homes = (str(getattr(v, "__module__", None) or getattr(v, "__name__", "")) for v in values)
    return {home for home in homes if home.startswith("drn.")}


def thread_count() -> int:
    """The cores that this process may use, capped by OMP_NUM_THREADS and NUMBA_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    caps = [os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")]
    return max(min(cores or 1, _MOST_THREADS, *(int(cap) for cap in caps if cap.isdigit())), 1)


def allow_interrupt() -> None:
    """Let Ctrl-C end a compiled loop, which waits here for the GIL. Python loops need no help."""


@intrinsic
def _check_signals(_: Any) -> Any:
    def lower(context: Any, builder: Any, *_: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        raised = cgutils.is_not_null(builder, builder.call(check, []))
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, raised):
            context.call_conv.return_exc(builder)  # pass on what the signal handler raised
        return context.get_dummy_value()

    return types.none(), lower


overload(allow_interrupt)(lambda: lambda: _check_signals())


@intrinsic
def short_loops(_: Any) -> Any:
    """Keep LLVM from unrolling the caller's loops, which slows short ones and their compilation.

    Also align its stack. Lanes that wait there would else, in some processes, straddle two pages.
    """

    def lower(context: Any, builder: Any, *_: Any) -> Any:
        builder.function.attributes.add("optsize")
        builder.function.attributes.alignstack = 64
        return context.get_dummy_value()

    return types.none(), lower


class _Announcer(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("drn."):
            self.said = True
            print("drn: compiling kernels for this processor; this happens once", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
