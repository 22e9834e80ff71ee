"""The small files that people write by hand: job lists, bone maps, rest offsets and the headers of maps."""

import json
import reprlib
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import yaml

from rog_models.errors import InputError

MAX_FILE_BYTES = 4 << 20


class _TextLoader(yaml.BaseLoader):
    """Every value stays text until its field gives it a type, so that `no` and `010` mean what they say."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        return _unique(self.construct_pairs(node, deep))


def read_data(path: Path, kind: Any, most_bytes: int = MAX_FILE_BYTES) -> Any:
    """A JSON or YAML file's content, as the type `kind`."""
    try:
        if path.suffix.lower() not in (".json", ".yaml", ".yml"):
            raise InputError("its name must end in .json, .yaml or .yml.")
        if path.stat().st_size > most_bytes:
            raise InputError(f"it is larger than {most_bytes >> 20} MiB.")
        data, is_json = path.read_bytes(), path.suffix.lower() == ".json"
        if not data.strip():
            raise InputError("it is empty.")
        return typed(json.loads(data, object_pairs_hook=_unique) if is_json else yaml.load(data, _TextLoader), kind)
    except (OSError, TypeError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def typed(value: Any, kind: Any) -> Any:
    """Plain data converted to the type `kind`, or an `InputError` that names the field that does not fit."""
    try:
        return msgspec.convert(value, kind, strict=False, dec_hook=lambda wanted, given: wanted(given))
    except msgspec.ValidationError as error:
        raise InputError(f"{str(error).replace('`$.', '`')}.") from error


def _unique(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            values = " and ".join(reprlib.repr(value) for each, value in pairs if each == key)
            raise InputError(f"one entry gives {key!r} more than once, as {values}.")
    return dict(pairs)
