"""A download's files, found at any depth, so that it need not be rearranged."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rog_models.errors import InputError


@dataclass(frozen=True)
class Folder:
    root: Path
    by_suffix: dict[str, list[Path]]

    @classmethod
    def of(cls, root: Path) -> "Folder":
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Expected the folder of a data set.")
        by_suffix = defaultdict(list)
        for parent, folders, names in os.walk(root, followlinks=True):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
                by_suffix[path.suffix].append(path)
        return cls(root, dict(by_suffix))

    def all(self, pattern: str) -> list[Path]:
        """The files whose paths end as the pattern does."""
        return [path for path in self.by_suffix.get(Path(pattern).suffix, []) if path.match(pattern)]

    def one(self, *patterns: str) -> Path:
        """The first file of the first pattern that has any."""
        for pattern in patterns:
            if found := self.all(pattern):
                return found[0]
        raise InputError(f"A file is missing from {self.root}. Expected {' or '.join(patterns)} in it.")
