"""What the two layouts of OMOMO's clips share: names, captions, and what is left out."""

from collections.abc import Iterable
from typing import Any

import msgspec
from tqdm import tqdm

from rog_models.errors import InputError
from training.data.folder import Folder
from training.storage import reading

ARTICULATED = ("mop", "vacuum")
_CAPTION_FILES = ("captions.json", "omomo_text_anno_json_data/*.json")


def labels(folder: Folder, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """For each `subject_object_take` that has a caption and a rigid object."""
    captions = _captions(folder)
    found, uncaptioned = {}, []
    for name in names:
        with reading(f"the clip {name} in {folder.root}", "a name such as sub1_largebox_000"):
            subject, object_name, _ = name.split("_")
        if object_name in ARTICULATED:
            continue
        if captions.get(name, "").strip():
            found[name] = {"name": name, "subject": subject, "object_name": object_name, "caption": captions[name]}
        else:
            uncaptioned.append(name)
    if uncaptioned:
        tqdm.write(f"Left out for want of a caption: {len(uncaptioned)} clips, such as {uncaptioned[0]}.")
    return found


def _captions(folder: Folder) -> dict[str, str]:
    captions: dict[str, str] = {}
    for path in (path for pattern in _CAPTION_FILES for path in folder.all(pattern)):
        with reading(path, 'JSON of the form {"sub1_largebox_000": "Lift the largebox ..."}'):
            captions |= msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    if not captions:
        raise InputError(f"{folder.root} has no captions. Expected {' or '.join(_CAPTION_FILES)} in it.")
    return captions
