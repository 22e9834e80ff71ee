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
from rog_tools.avatar.figure import figure_avatar
from rog_tools.formats.amass import write_amass
from rog_tools.formats.bvh import write_bvh
from rog_tools.formats.glb import write_events, write_glb
from rog_tools.formats.scene import Scene
from rog_tools.formats.staging import EngineOptions, Take, staged
from rog_tools.formats.usdz import write_usdz
from rog_tools.formats.vrma import write_vrma

if TYPE_CHECKING:
    from rog_models.world.part import Part
    from rog_models.world.world import World

Body = Avatar | SmplxBody | None  # None is the mannequin.
ONE_OBJECT = ".smplx.npz", ".mcap", ".pt"
SCENES = ".glb", ".usdz"  # These hold a world only on request, since engines have their own.


class Cast(NamedTuple):
    """What is shown beside a clip's objects."""

    body: Body
    scenery: Sequence["Part"]
    options: EngineOptions
    path: Path  # The name that the draft will get, for a format with files beside it.


Writer = Callable[[Interaction, Path, Cast], None]


def export(
    interaction: Interaction,
    path: StrPath,
    body: Body = None,
    world: "World | None" = None,
    options: EngineOptions | None = None,
) -> None:
    """Write the whole file or nothing. A clip that was made for other proportions than `body`'s is solved again.

    A GLB, a USDZ and the pictures show the `world`, if one is given.
    """
    write = FORMATS[ending := format_of(path)]
    if interaction.moves_others and ending in ONE_OBJECT:
        raise InputError(f"A {ending} file holds one object, and this clip moves several.")
    clip = fitted(interaction, body)
    with written_whole(path) as draft:
        write(
            clip, draft, Cast(body, world.around(clip).parts if world else (), options or EngineOptions(), Path(path))
        )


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


def avatar_of(clip: Interaction, body: Body) -> Avatar:
    """The rigged body to show a clip on."""
    return body if isinstance(body, Avatar) else figure_avatar(_figure(clip, body), clip.rest_offsets)


def _for_engines(write: Callable[[Scene, Sequence[Take], Path, int], None]) -> Writer:
    def writer(clip: Interaction, path: Path, cast: Cast) -> None:
        write(*staged(clip, avatar_of(clip, cast.body), cast.scenery, cast.options), path, clip.fps)

    return writer


def _amass(clip: Interaction, path: Path, cast: Cast) -> None:
    write_amass(clip, path, cast.body if isinstance(cast.body, SmplxBody) else None)


# These import libraries that take most of a second, so only when they are used.
def _gif(clip: Interaction, path: Path, cast: Cast) -> None:
    from rog_tools.render.pictures import write_gif

    write_gif(clip, path, _figure(clip, cast.body), scenery=cast.scenery)


def _png(clip: Interaction, path: Path, cast: Cast) -> None:
    from rog_tools.render.pictures import sheet

    sheet([clip], size=(300, 340), figure=_figure(clip, cast.body), scenery=cast.scenery).save(path)


def _mcap(clip: Interaction, path: Path, _: Cast) -> None:
    from rog_tools.formats.mcap import write_mcap

    write_mcap(clip, path)


def _sdf(clip: Interaction, path: Path, cast: Cast) -> None:
    from rog_tools.formats.gazebo import write_actor

    write_actor(clip, path, cast.path, _figure(clip, cast.body))


def _holosoma(clip: Interaction, path: Path, cast: Cast) -> None:
    from rog_tools.robot.holosoma import write_holosoma

    write_holosoma(clip, path, cast.path)


# Each ending's writer. It gets a clip that fits the body, and a draft path that `export` renames when it is done.
FORMATS: dict[str, Writer] = {
    ".glb": _for_engines(write_glb),
    ".bvh": lambda clip, path, _: write_bvh(clip, path, units_per_metre=100),
    ".metres.bvh": lambda clip, path, _: write_bvh(clip, path, units_per_metre=1),
    ".smplx.npz": _amass,
    ".npz": lambda clip, path, _: clip.save(path),
    ".mcap": _mcap,
    ".sdf": _sdf,
    ".pt": _holosoma,
    ".gif": _gif,
    ".png": _png,
    ".vrma": _for_engines(write_vrma),
    ".usdz": _for_engines(write_usdz),
    ".events.json": _for_engines(write_events),
}
