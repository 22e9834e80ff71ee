"""Writes an interaction in the format that a file's name ends in. A format is one row of `FORMATS`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rog_models.body.mannequin import Mannequin, mannequin
from rog_models.body.skeleton import default_offsets
from rog_models.body.smplx import SmplxBody
from rog_models.errors import InputError
from rog_models.files import StrPath, written_whole
from rog_models.interaction import Interaction
from rog_tools.avatar.avatar import Avatar
from rog_tools.formats.amass import write_amass
from rog_tools.formats.bvh import write_bvh
from rog_tools.formats.glb import figure_scene, write_glb

if TYPE_CHECKING:
    from rog_models.world.part import Part
    from rog_models.world.world import World

Body = Avatar | SmplxBody | None  # None is the mannequin.
ONE_OBJECT = ".smplx.npz", ".mcap"


class Cast(NamedTuple):
    """What is shown beside a clip's objects."""

    body: Body
    scenery: Sequence["Part"]


def export(interaction: Interaction, path: StrPath, body: Body = None, world: "World | None" = None) -> None:
    """Write the whole file or nothing. A clip that was made for other proportions than `body`'s is solved again.

    A GLB and the pictures show the `world`, if one is given.
    """
    write = FORMATS[ending := format_of(path)]
    if interaction.moves_others and ending in ONE_OBJECT:
        raise InputError(f"A {ending} file holds one object, and this clip moves several.")
    clip = fitted(interaction, body)
    with written_whole(path) as draft:
        write(clip, draft, Cast(body, world.around(clip).parts if world else ()))


def format_of(path: StrPath) -> str:
    """The longest key of `FORMATS` that a file's name ends in."""
    if endings := [ending for ending in FORMATS if Path(path).name.lower().endswith(ending)]:
        return max(endings, key=len)
    raise InputError(f"Cannot write {path}: its name must end in one of {', '.join(FORMATS)}.")


def fitted(clip: Interaction, body: Body, height: float | None = None) -> Interaction:
    """The clip solved again for a body, or else for a height in metres, unless it has those proportions already."""
    offsets = body.rest_offsets if body else clip.rest_offsets if height is None else default_offsets(height)
    if np.allclose(clip.rest_offsets, offsets, rtol=0, atol=1e-4):
        return clip
    from rog_models.solve.refit import refit

    return refit(clip, offsets)


def _figure(clip: Interaction, body: Body) -> Mannequin:
    """The skin to draw where an avatar's own cannot be: the SMPL-X body, or the mannequin."""
    return body if isinstance(body, SmplxBody) else mannequin(clip.rest_offsets)


def _glb(clip: Interaction, path: Path, cast: Cast) -> None:
    scene = cast.body.scene(clip) if isinstance(cast.body, Avatar) else figure_scene(clip, _figure(clip, cast.body))
    write_glb(clip, path, *scene, cast.scenery)


def _amass(clip: Interaction, path: Path, cast: Cast) -> None:
    write_amass(clip, path, cast.body if isinstance(cast.body, SmplxBody) else None)


# These three import libraries that take most of a second, so only when they are used.
def _gif(clip: Interaction, path: Path, cast: Cast) -> None:
    from rog_tools.render.pictures import write_gif

    write_gif(clip, path, _figure(clip, cast.body), scenery=cast.scenery)


def _png(clip: Interaction, path: Path, cast: Cast) -> None:
    from rog_tools.render.pictures import sheet

    sheet([clip], size=(300, 340), figure=_figure(clip, cast.body), scenery=cast.scenery).save(path)


def _mcap(clip: Interaction, path: Path, _: Cast) -> None:
    from rog_tools.formats.mcap import write_mcap

    write_mcap(clip, path)


# Each ending's writer. It gets a clip that fits the body, and a draft path that `export` renames when it is done.
FORMATS: dict[str, Callable[[Interaction, Path, Cast], None]] = {
    ".glb": _glb,
    ".bvh": lambda clip, path, _: write_bvh(clip, path, units_per_metre=100),
    ".metres.bvh": lambda clip, path, _: write_bvh(clip, path, units_per_metre=1),
    ".smplx.npz": _amass,
    ".npz": lambda clip, path, _: clip.save(path),
    ".mcap": _mcap,
    ".gif": _gif,
    ".png": _png,
}
