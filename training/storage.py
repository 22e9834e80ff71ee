"""Reading files so that a bad one is named, and the versioned tensor files that training keeps."""

import pickle
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from rog_models.errors import InputError
from rog_models.files import written_whole

_BAD_CONTENT = (OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError)
_BAD_ENCODING = (pickle.UnpicklingError, struct.error, zipfile.BadZipFile, zlib.error, SafetensorError)


@contextmanager
def reading(what: Path | str, expected: str) -> Iterator[None]:
    """Whatever goes wrong in the block becomes an `InputError` that names the file."""
    try:
        yield
    except InputError:
        raise
    except _BAD_CONTENT + _BAD_ENCODING as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or "it ends too soon"
        raise InputError(f"Cannot read {what}: {reason.splitlines()[0]:.200}. Expected {expected}.") from error


def save_tensors(path: Path, tensors: Mapping[str, Tensor], version: int) -> None:
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with written_whole(path) as draft:
        save_file(stored | {"format_version": torch.tensor(version)}, draft)


def load_tensors(path: Path, version: int) -> dict[str, Tensor]:
    """From a file of that format version or an earlier one. They are mapped, not read into memory."""
    with reading(path, f"a safetensors file of format version {version}; delete it to have it made again"):
        stored = load_file(path)
        if (found := int(stored.pop("format_version"))) not in range(1, version + 1):
            raise ValueError(f"its format is version {found}")
    return stored


def within(tensors: Mapping[str, Tensor], group: object) -> dict[str, Tensor]:
    """Those named `group/...`, without that prefix."""
    prefix = f"{group}/"
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def grouped(group: object, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `within`."""
    return {f"{group}/{name}": tensor for name, tensor in tensors.items()}


def save_json(path: Path, content: Any) -> None:
    """Dataclasses become objects, and numbers that are not finite become null."""
    import msgspec  # Here, so that a training step runs where only torch is installed.

    with written_whole(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")
