"""The options that several subcommands share."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from rog_models.body.smplx import SmplxBody
from rog_models.datafile import read_data
from rog_models.errors import InputError
from rog_tools.avatar.avatar import Avatar
from rog_tools.export import FORMATS, SCENES, Body, format_of

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer
    from rog_models.world.world import World

Outputs = Annotated[
    tyro.conf.UseAppendAction[tuple[Path, ...]],
    tyro.conf.arg(aliases=["-o"], metavar="FILE", help=f"A file to write, ending in {', '.join(FORMATS)}."),
]


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    weights: Path | None = None
    """A folder of trained weights, in place of the shipped ones."""
    device: str | None = None
    """Such as cpu or cuda. By default the GPU, if there is one."""
    sampler: Literal["fast", "paper"] = "fast"
    """paper takes all 1,000 denoising steps."""
    relation_backend: Literal["torch", "onnx"] = "torch"
    """What runs the relation model. onnx needs the onnx or onnx-gpu extra."""
    solve: bool | None = None
    """Whether the contact solve cleans the motion. By default it does after the fast sampler only."""

    def synthesizer(self) -> "Synthesizer":
        from rog_models.synthesizer import Synthesizer

        return Synthesizer(**asdict(self))


@dataclass(frozen=True, kw_only=True)
class BodyOptions:
    height: float | None = None
    """Metres, 0.8 to 2.3. An avatar is scaled to it, from its soles to the top of its head."""
    avatar: Path | None = None
    """A rigged .glb, .gltf or .vrm humanoid. The motion is made for its proportions."""
    bone_map: Path | None = None
    """JSON or YAML from VRM bone names to the avatar's node names, for bones that are not found."""
    smplx_model: Path | None = None
    """Your SMPLX_NEUTRAL.npz, SMPLX_MALE.npz or SMPLX_FEMALE.npz. The motion is made for that body."""
    betas: tuple[float, ...] = ()
    """Up to 16 shape numbers for the SMPL-X model."""

    @property
    def inputs(self) -> list[Path]:
        """The files that these options name for reading."""
        return [value for value in vars(self).values() if isinstance(value, Path)]

    def body(self) -> Body:
        """Load the avatar or the SMPL-X model. None stands for the mannequin."""
        if self.bone_map and not self.avatar:
            raise InputError("--bone-map needs --avatar.")
        if self.betas and not self.smplx_model:
            raise InputError("--betas needs --smplx-model.")
        if self.smplx_model and (self.avatar or self.height is not None):
            raise InputError("--smplx-model sets the body, so it goes with neither --avatar nor --height.")
        if self.avatar:
            return load_avatar(self.avatar, self.bone_map, self.height)
        return SmplxBody.load(self.smplx_model, self.betas) if self.smplx_model else None


@dataclass(frozen=True, kw_only=True)
class WorldOptions:
    world: Path | None = None
    """The rooms: a mesh scene, a Gazebo .world or .sdf, or a Nav2 map's .yaml. Pictures show it."""
    world_units: str | None = None
    """A mesh scene's units, such as cm."""
    world_up: str | None = None
    """Its up axis, such as z."""
    with_world: bool = False
    """Put the world into a .glb or .usdz too."""

    def loaded_world(self) -> "World | None":
        if self.world is None and (self.with_world or self.world_units or self.world_up):
            raise InputError("--with-world, --world-units and --world-up need --world.")
        return _load_world(self.world, self.world_units, self.world_up) if self.world else None

    def shown_in(self, output: Path, world: "World | None") -> "World | None":
        return world if self.with_world or format_of(output) not in SCENES else None


@lru_cache(maxsize=2)  # The jobs of a list share theirs.
def _load_world(path: Path, units: str | None, up: str | None) -> "World":
    from rog_models.world.world import World

    return World.load(path, units=units, up=up)


def load_avatar(path: Path, bone_map: Path | None, height: float | None) -> Avatar:
    return Avatar.load(path, read_data(bone_map, dict[str, str]) if bone_map else None, height)
