"""Reading the files that the page sends."""

import io
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from viser import UploadedFile

from rog_models.errors import InputError

MAX_UPLOAD_BYTES = 256 << 20
# A bundle is a line of JSON with each file's name and size, then their bytes unless those are over the limit.
BUNDLE_SUFFIX = "/..."  # No file's name holds a slash.

Content = TypeVar("Content")


class UploadError(InputError):
    """A file was refused. The message is its reader's, and the name is kept apart so that it is never reworded."""

    def __init__(self, file_name: str, message: str) -> None:
        super().__init__(message)
        self.file_name = file_name


def files_in(upload: UploadedFile) -> list[UploadedFile]:
    """The files that were dropped together: one mesh, or any number of saved results."""
    stream, listed = io.BytesIO(upload.content), [(upload.name, len(upload.content))]
    if upload.name.endswith(BUNDLE_SUFFIX):
        listed = json.loads(stream.readline())
    if sum(size for _, size in listed) > MAX_UPLOAD_BYTES:
        raise InputError(f"The page takes at most {MAX_UPLOAD_BYTES >> 20} MiB at once. Use the rog command for more.")
    files = [UploadedFile(name, stream.read(size)) for name, size in listed]
    if len(files) > 1 and not all(map(is_saved_result, files)):
        raise InputError("Only saved .npz files open together. A mesh is one file: use GLB for one with textures.")
    return files


def is_saved_result(file: UploadedFile) -> bool:
    return file.name.lower().endswith(".npz")


def read(file: UploadedFile, reader: Callable[[Path], Content]) -> Content:
    """Read an upload in an empty folder and under a name of ours, so that its own name reaches no path."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload." + "".join(filter(str.isalnum, Path(file.name).suffix))[:8])
        path.write_bytes(file.content)
        try:
            return reader(path)
        except InputError as error:
            message = str(error).replace(str(path), "the file").replace(str(path.resolve()), "the file")
            raise UploadError(file.name, message) from error
