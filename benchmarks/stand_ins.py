"""Random weights, which cost what trained ones do, and an object that loads without a mesh library."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from safetensors.torch import load_file, save_file

from rog_models import CommandError, pipeline
from rog_models.body.skeleton import BONES, default_offsets, rest_positions
from rog_models.config import ModelConfig
from rog_models.contacts import with_detected_contacts
from rog_models.diffusion import sample
from rog_models.diffusion.features import PAPER_WIDTH, Features
from rog_models.diffusion.generator import Generator
from rog_models.diffusion.relation import RelationModel
from rog_models.diffusion.weights import STARTER, Weights
from rog_models.geometry.handles import Bars
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.reading import load_mesh
from rog_models.geometry.shape import Shape
from rog_models.geometry.solid import Solid
from rog_models.geometry.surface import Surface
from rog_models.language.reader import CommandReader
from rog_models.language.tower import SHAPES
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from rog_models.steps import Step


def demo_chair(file: Path) -> PreparedObject:
    """From the file, which is written first if need be. Only writing it takes trimesh and libigl."""
    if not file.exists():
        from rog_models.geometry.furniture import demo_object

        chair = PreparedObject.of(load_mesh(demo_object()))
        tensors = {field.name: getattr(chair.shape, field.name).contiguous() for field in fields(Shape)}
        solid = chair.solid
        arrays = chair.mesh.vertices, chair.mesh.faces, solid.points, solid.normals, solid.area, *solid.bars
        save_file(tensors | {str(number): torch.tensor(array) for number, array in enumerate(arrays)}, file)
    stored = load_file(file)
    vertices, faces, points, normals, area, *bars = (stored.pop(str(number)).numpy() for number in range(8))
    mesh = ObjectMesh(vertices, faces)
    solid = Solid(Surface(vertices - mesh.anchor, faces), points, normals, float(area), Bars(*bars))
    return PreparedObject(mesh, Shape(**stored), solid)


@contextlib.contextmanager
def random_paper_weights(folder: Path) -> Iterator[Path]:
    """Untrained networks of the paper's sizes. Meanwhile the gate is off, so one candidate is solved, as a good one is.

    The solver's time depends on what it is asked, so the frames stay near a standing pose and both hands hold on.
    """
    torch.manual_seed(0)
    config, starter = ModelConfig(), Weights.load()
    generator = Generator(config)
    generator.scaler.mean.copy_(_standing().pack(PAPER_WIDTH)[0])
    generator.scaler.spread.fill_(0.02)
    shutil.copytree(STARTER, folder, ignore=shutil.ignore_patterns("generator.*", "relation.*"))
    replace(starter, config=config, generator=generator, relation=RelationModel(config)).save(folder)

    def holding(motion: Motion, shape: Shape) -> Motion:
        return replace(
            with_detected_contacts(motion, shape), touching=torch.tensor([1.0, 1, 0, 0]).repeat(len(motion), 1)
        )

    with (
        mock.patch.multiple(pipeline, faults=lambda quality: [], excess=lambda quality: 0),
        mock.patch.object(sample, "with_detected_contacts", holding),
    ):
        yield folder


@contextlib.contextmanager
def random_clip(file: Path) -> Iterator[None]:
    """A command is read in full, and since nothing can be made of it, its first word is taken for the action."""
    save_file({name: 0.02 * torch.randn(shape) for name, shape in SHAPES.items()}, file)
    read = CommandReader.steps

    def first_word(reader: CommandReader, command: Any) -> list[Step]:
        with contextlib.suppress(CommandError):
            read(reader, command)
        return [Step(command.split()[0])]

    with (
        mock.patch("rog_models.language.clip._checkpoint", lambda: str(file)),
        mock.patch.object(CommandReader, "steps", first_word),
    ):
        yield


def _standing() -> Features:
    offsets, upright = default_offsets(), torch.eye(3)[None]
    pelvis = torch.tensor([[-0.6, 0, rest_positions(offsets)[0, 2]]])
    body = torch.from_numpy(offsets), pelvis, upright.expand(1, BONES, 3, 3)
    motion = Motion(*body, torch.zeros(1, 3), upright, torch.zeros(1, 4), torch.zeros(1, 2))
    return Features.of(motion, torch.zeros(1, 3), torch.zeros(24, 3))
