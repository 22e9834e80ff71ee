"""Loops compiled by Numba, for work that is too small and irregular for tensor operations.

Numba is imported when the first kernel runs, so the networks and their losses do without it.
"""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

Array = Any  # A tensor, an array or a list to a kernel's caller, and an array within it. Indices are not checked.

_F = TypeVar("_F", bound=Callable[..., Any])
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}  # Not the flags that assume finite numbers: the gate must see NaNs.


def kernel(function: Callable[..., Any]) -> "Kernel":
    """Compiled on first use and kept on disk. It takes and gives CPU tensors, and other threads run meanwhile."""
    return Kernel(function)


def inner(function: _F) -> _F:
    """A function that kernels can call. It neither makes nor returns arrays. Called from Python, it runs as Python."""
    return cast(_F, _Function(function))


def array_of(value: Any) -> Any:
    """In the one layout that kernels are compiled for."""
    if type(value) is Tensor:
        return value.contiguous().numpy()
    return np.array(value) if type(value) is list else value


class _Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *args: Any) -> Any:
        return self._function(*args)

    @cached_property
    def on_arrays(self) -> Any:
        # Without Numba's runtime, the arrays that it is given are not reference counted, which can take half the time.
        return _jit(self._function, no_cpython_wrapper=True, forceinline=True, _nrt=False)

    @property
    def _numba_type_(self) -> Any:
        return self.on_arrays._numba_type_


class Kernel(_Function):
    def __call__(self, *args: Any) -> Any:
        result = self.on_arrays(*map(array_of, args))
        return tuple(map(_tensor_of, result)) if type(result) is tuple else _tensor_of(result)

    @cached_property
    def on_arrays(self) -> Any:
        """The kernel without the conversions from and to tensors."""
        # Numba names a cached kernel after its function, and notices no change in what that uses from other files.
        self._function.__qualname__ += f"_{_source_digest()}"
        compiled = _jit(self._function, nogil=True)
        with contextlib.suppress(RuntimeError):  # There is no folder that can be written to.
            compiled.enable_caching()
        return compiled


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    import numba

    return numba.njit(function, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True, **options)


def _tensor_of(value: Any) -> Any:
    return torch.from_numpy(value) if type(value) is np.ndarray else value


@cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
