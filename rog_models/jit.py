"""Loops compiled by Numba, for work that is too small and irregular for array operations.

Numba is imported when the first one runs, so the networks and their losses do without it.
"""

import contextlib
import hashlib
import inspect
import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np

Array = Any  # Within a compiled function, an array whose indices are not checked.

_Function = TypeVar("_Function", bound=Callable[..., Any])

_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}  # Not the flags that assume finite numbers: NaNs must be noticed.
_CACHE_ERRORS = OSError, EOFError, pickle.UnpicklingError  # From a full disk, or an unreadable or damaged file.
_SOURCES = {__name__: Path(__file__).read_bytes()}  # Of the modules with compiled functions, as they were imported.


class Compiled:
    """A function of arrays and numbers that is compiled on first use. It releases the GIL while it runs.

    The machine code is kept in Numba's cache on disk. Where that fails, each process compiles the function again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)
        if function.__module__ not in _SOURCES:
            _SOURCES[function.__module__] = Path(inspect.getfile(function)).read_bytes()

    def on_arrays(self, *args: Any) -> Any:
        """Run the machine code, with no conversion of the arguments or the result."""
        try:
            return self._dispatcher(*args)
        except _CACHE_ERRORS:  # After a failed write, the code is in memory. After a failed read, it is not.
            if tuple(map(_numba().typeof, args)) not in self._dispatcher.signatures:
                self._delete_files(self._dispatcher, lambda name: f".{self._function.__qualname__}-" in name)
                self._dispatcher = _jit(self._function)
            return self._dispatcher(*args)

    __call__ = on_arrays

    @cached_property
    def _dispatcher(self) -> Any:
        # Numba notices no change in what a cached function takes from other files, and runs the old code. It has no
        # option for that, but names its files after the function. Without the cache, each start takes 25 s more.
        digest = _digest(self._function.__module__)
        self._function.__qualname__ = f"{self._function.__name__}_{digest}"
        try:
            dispatcher = _jit(self._function, cache=True)
        except RuntimeError:  # There is no folder that can be written to.
            return _jit(self._function)
        self._delete_files(dispatcher, lambda name: digest not in name)
        return dispatcher

    @cached_property
    def _callee(self) -> Any:
        """What other compiled functions call. They store its code with their own."""
        return _jit(self._function, no_cpython_wrapper=True)

    def _delete_files(self, dispatcher: Any, chosen: Callable[[str], bool]) -> None:
        """Delete the files of this function's module in Numba's cache, if their names are chosen."""
        stem = Path(inspect.getfile(self._function)).stem
        with contextlib.suppress(OSError, TypeError):  # Without a cache, its path is None.
            for path in Path(dispatcher.stats.cache_path).glob(f"{stem}.*.nb[ic]"):
                if chosen(path.name):
                    path.unlink(missing_ok=True)


def inner(function: _Function) -> _Function:
    """Let compiled functions inline this one, which may not make or return arrays. From Python, it runs as Python."""
    return cast(_Function, _Inner(function))


class _Inner(Compiled):
    def __call__(self, *args: Any) -> Any:
        return self._function(*args)

    @cached_property
    def _callee(self) -> Any:
        # `_nrt=False`, which Numba documents under `register_jitable`, stops it counting references to arrays. Counting
        # makes a request's kernels take a quarter longer in all, and the hull's collision term three times as long.
        return _jit(self._function, no_cpython_wrapper=True, forceinline=True, _nrt=False)


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    # Nothing calls these from C, nor a callee from Python. With those wrappers, the first run takes 35 s and not 26.
    options["no_cfunc_wrapper"] = True
    return _numba().njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)


@cache
def _numba() -> Any:
    """Import Numba, let compiled code call `Compiled` functions, and have the first compilation log one line."""
    import numba.extending
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, compilation: Any) -> None:
            if not self.announced and compilation.data["dispatcher"].py_func.__module__ in _SOURCES:
                self.announced = True
                logging.getLogger(__name__).warning("Compiling rog_ros for this machine. Later runs start sooner.")

        def on_end(self, compilation: Any) -> None:
            pass

    numba.extending.typeof_impl.register(Compiled, lambda compiled, context: numba.typeof(compiled._callee))
    event.register("numba:compile", Announcer())
    return numba


@cache
def _digest(module: str) -> str:
    """A hash of all that Numba may build into the module's compiled functions."""
    packages = tuple(f"{name.partition('.')[0]}." for name in (__name__, module))
    parts = _ingredients(sys.modules[module], packages, set())
    return hashlib.sha256(b"\0".join([_SOURCES[__name__], *parts])).hexdigest()[:12]


def _ingredients(value: Any, packages: tuple[str, ...], seen: set[str]) -> Iterator[bytes]:
    """The sources, constants and named tuples' fields that compiled code can reach through a value."""
    members: Any = ()
    if isinstance(value, ModuleType):
        if (value.__name__ in _SOURCES or value.__name__.startswith(packages)) and value.__name__ not in seen:
            seen.add(value.__name__)
            yield _SOURCES.get(value.__name__, b"")
            members = [(name, member) for name, member in vars(value).items() if not name.startswith("__")]
    elif isinstance(value, type) and issubclass(value, tuple):
        members = inspect.get_annotations(value).items()
    elif isinstance(value, tuple):
        members = value
    elif isinstance(value, np.ndarray | np.generic):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | str):
        yield repr(value).encode()
    elif isinstance(value, Compiled):
        members = [sys.modules[value.__module__]]
    for member in members:
        yield from _ingredients(member, packages, seen)
