"""Compiled functions that take and return CPU tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rog_models.jit import Compiled


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile a function of arrays. Callers may pass tensors and lists, and get returned arrays as tensors."""
    return _Kernel(function)


def array_of(value: Any) -> Any:
    """A tensor or a list as a contiguous array, so that a kernel is compiled for one layout. Others are unchanged."""
    if type(value) is Tensor:
        return value.contiguous().numpy()
    return np.array(value) if type(value) is list else value


class _Kernel(Compiled):
    def __call__(self, *args: Any) -> Any:
        result = self.on_arrays(*map(array_of, args))
        return tuple(map(_tensor_of, result)) if type(result) is tuple else _tensor_of(result)


def _tensor_of(value: Any) -> Any:
    return torch.from_numpy(value) if type(value) is np.ndarray else value
