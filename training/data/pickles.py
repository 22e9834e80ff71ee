"""Pickled data files, through an allow-list: containers, numbers, text and numpy's arrays."""

import pickle
from pathlib import Path
from typing import Any

from joblib.numpy_pickle import NumpyUnpickler

_ALLOWED = {
    "joblib.numpy_pickle.NumpyArrayWrapper",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "numpy._core.numeric._frombuffer",
}


class _Unpickler(NumpyUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module.replace('numpy.core.', 'numpy._core.')}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")
        return super().find_class(module, name)


def load_pickle(path: Path) -> Any:
    """What `pickle.dump` or an uncompressed `joblib.dump` wrote."""
    with path.open("rb") as file:
        return _Unpickler(str(path), file, ensure_native_byte_order=True).load()
