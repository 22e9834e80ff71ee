from dataclasses import replace

import pytest

from rog_models.geometry.furniture import block
from training.action_set import ActionSet
from training.data import read_clips
from training.preparation import prepared
from training.presets import PRESETS, WITHOUT_WALKING
from training.trainer import Trainer

SMALL = {"width": 32, "layers": 1, "feed_forward": 32, "relation_width": 16, "relation_blocks": 1, "relation_heads": 2}


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROG_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(scope="session")
def made(rog):
    """Generated interactions, which stand in for a user's captures."""
    box = rog.prepare(block((0.4, 0.45, 0.5)))
    return {
        f"{verb}{clip.seed}": clip
        for verb in ("lift", "push")
        for clip in rog.variations(box, f"{verb} the box", 5, seed=0)
    }


@pytest.fixture(scope="session")
def own_data(made, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name, clip in made.items():
        clip.save(folder / ("test" if clip.seed == 4 else "anna") / f"{name}.npz")
    return folder


@pytest.fixture(scope="session")
def clips(own_data):
    return read_clips(own_data, "train")


@pytest.fixture(scope="session")
def sample(omomo):
    return {split: read_clips(omomo, split) for split in ("train", "test")}


@pytest.fixture(scope="session")
def tiny():
    """Each preset, at a size that trains in a moment."""
    short = {"steps": 6, "relation_steps": 4, "batch": 4, "relation_batch": 2, "examples": 0, "reader_examples": 1200}
    presets = PRESETS | {"starter": WITHOUT_WALKING, "walking": PRESETS["starter"]}
    return {name: replace(recipe, model=replace(recipe.model, **SMALL), **short) for name, recipe in presets.items()}


@pytest.fixture(scope="session")
def action_set(clips):
    return ActionSet.of(clips, sound_only=True)


@pytest.fixture(scope="session")
def dataset(action_set, tiny, tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("examples"), action_set, tiny["starter"], 0)


@pytest.fixture(scope="session")
def trained(own_data, tiny, tmp_path_factory):
    trainer = Trainer(own_data, tmp_path_factory.mktemp("weights"), replace(tiny["starter"], examples=4, ema=0.5))
    trainer.run("cpu")
    return trainer
