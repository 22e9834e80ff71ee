"""Loops compiled by Numba, for work that is too small and irregular for array operations.

Numba is imported when the first one runs, so the networks and their losses do without it.
"""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

Array = Any  # Within a compiled function, an array whose indices are not checked.

_Function = TypeVar("_Function", bound=Callable[..., Any])
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}  # Not the flags that assume finite numbers: the gate must see NaNs.
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


class Compiled:
    """A function of arrays and numbers, compiled on first use and kept on disk. Other threads run while it does."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *args: Any) -> Any:
        return self.on_arrays(*args)

    @cached_property
    def on_arrays(self) -> Any:
        # Numba names a cached function after itself, and notices no change in what that uses from other files.
        self._function.__qualname__ = f"{self._function.__name__}_{_SOURCE_DIGEST}"
        compiled = _jit(self._function, nogil=True)
        with contextlib.suppress(RuntimeError):  # There is no folder that can be written to.
            compiled.enable_caching()
        return compiled

    @property
    def _numba_type_(self) -> Any:
        """Lets compiled functions call this one."""
        return self.on_arrays._numba_type_


def inner(function: _Function) -> _Function:
    """A function for compiled ones to call, which neither makes nor returns arrays. From Python, it runs as Python."""
    return cast(_Function, _Inner(function))


class _Inner(Compiled):
    def __call__(self, *args: Any) -> Any:
        return self._function(*args)

    @cached_property
    def on_arrays(self) -> Any:
        # Without Numba's runtime, the arrays that it is given are not reference counted, which can take half the time.
        return _jit(self._function, no_cpython_wrapper=True, forceinline=True, _nrt=False)


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    import numba

    options["no_cfunc_wrapper"] = True  # Nothing calls it from C, and each wrapper takes time to compile.
    return numba.njit(function, fastmath=_FAST_MATH, error_model="numpy", **options)
