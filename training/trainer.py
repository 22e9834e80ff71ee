"""One whole training, from a data set's folder to a weights folder."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rog_models.diffusion.weights import Weights
from rog_models.errors import InputError
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader
from training.action_set import FEWEST_CLIPS, ActionSet
from training.augment.posture import postures_of
from training.data import read_clips
from training.data.clip import Clip
from training.dataset import Dataset
from training.loop import Run
from training.monitor import Monitor
from training.networks import PARTS, Networks
from training.preparation import prepared
from training.presets import Recipe
from training.process_group import ProcessGroup
from training.storage import reading, save_json
from training.walks.walk_set import bvh_files
from training.words import train_reader

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Trainer:
    data: Path
    out: Path
    recipe: Recipe
    seed: int = 0
    hold_out: bool = False
    start_from: Path | None = None  # Weights of the recipe's `model`, but perhaps with fewer of the plan's features.
    compiled: bool = False

    def run(self, device: str | None = None) -> None:
        with ProcessGroup.joined(device) as group:
            group.check(self.recipe.batch, self.recipe.relation_batch)
            if not group.is_main:
                group.barrier()
                dataset = Dataset.load(self.out / "run" / "examples", self.recipe.model)
                self._train(self._networks(dataset), dataset, group, None)
                return
            action_set, held_out = self._clips()
            self._train_reader(action_set)
            dataset = prepared(self.out / "run" / "examples", action_set, self.recipe, self.seed, self._bvh)
            group.barrier()
            networks = self._networks(dataset)
            monitor = Monitor(self.out / "run" / "tensorboard", networks, action_set, held_out, group.device)
            self._train(networks, dataset, group, monitor)
        CommandReader.load(self.out / "run", ClipText()).save(self.out)
        actions, texts = action_set.actions, action_set.texts
        postures = postures_of(action_set.every_clip) if self.recipe.model.window else None
        Weights(self.recipe.model, actions, texts, networks.generator, networks.relation, postures).save(self.out)
        print(f"The weights are in {self.out}.")

    @cached_property
    def _bvh(self) -> list[Path]:
        return bvh_files(self.data, "train") if self.recipe.model.window else []

    def _clips(self) -> tuple[ActionSet, list[Clip]]:
        """What is trained on, and what is held out."""
        clips = read_clips(self.data, "train")
        kept = [clip for clip in clips if not (self.hold_out and clip.for_validation)]
        action_set = ActionSet.of(kept, self.recipe.sound_clips_only)
        recipe = replace(self.recipe, steps=1, relation_steps=1)  # Only a run's length may change.
        start_from = self.start_from and str(self.start_from.resolve())
        walks = {"walks": sorted(path.name for path in self._bvh)} if self._bvh else {}
        claim(self.out / "run", action_set.every_clip, recipe=recipe, seed=self.seed, start_from=start_from, **walks)
        print("Actions:", _counted({name: action.clips for name, action in action_set.actions.items()}))
        if left_out := Counter(clip.action for clip in kept if clip.action not in action_set.actions):
            print(f"Left out for want of {FEWEST_CLIPS} sound clips:", _counted(left_out))
        return action_set, [clip for clip in clips if self.hold_out and clip.for_validation]

    def _train_reader(self, action_set: ActionSet) -> None:
        """An action that a data set states is worded by its name, because its captions need not be commands."""
        captions = {
            action: [clip.caption for clip in clips if not clip.stated_action]
            for action, clips in action_set.clips.items()
        }
        if (self.out / "run" / "reader.json").exists():
            return
        reader = CommandReader.load(self.start_from, ClipText()) if self.start_from else None
        if reader and not reader.parts and set(captions) <= set(reader.actions):
            reader = replace(reader, actions=tuple(action for action in reader.actions if action in captions))
        else:
            print("Training the command reader")
            reader = train_reader(captions, ClipText(), examples=self.recipe.reader_examples)
        reader.save(self.out / "run")

    def _networks(self, dataset: Dataset) -> Networks:
        if self.start_from is None:
            return Networks.new(dataset, self.recipe, self.seed)
        start = Weights.load(self.start_from)
        return Networks(start.generator.grown(self.recipe.model), start.relation, self.recipe)

    def _train(self, networks: Networks, dataset: Dataset, group: ProcessGroup, monitor: Monitor | None) -> None:
        for part in PARTS:
            run = Run(self.out / "run" / f"{part}.safetensors", dataset, group, self.seed, self.compiled)
            networks.train(part, run, partial(monitor.watch, part) if monitor else None)


def began_in_version_1(folder: Path) -> bool:
    """Whether the folder holds a run of that version of the format, whose preset has changed since."""
    path = folder / "settings.json"
    with reading(path, "the settings of an earlier run"):
        return path.exists() and json.loads(path.read_bytes())["format_version"] == 1


def claim(folder: Path, clips: list[Clip], **settings: Any) -> None:
    """Refuse to go on in a folder whose files were made of other clips or with other settings."""
    settings["clips"] = sorted(clip.name for clip in clips)
    path = folder / "settings.json"
    if not path.exists():
        save_json(path, settings | {"format_version": FORMAT_VERSION})
    with reading(path, "the settings of an earlier run"):
        earlier = json.loads(path.read_bytes())
        if earlier["format_version"] > FORMAT_VERSION:
            raise ValueError(f"their format is version {earlier['format_version']}")
        if "recipe" in earlier:
            earlier["recipe"] = Recipe.from_json(earlier["recipe"])
        if changed := [name for name in settings if earlier.get(name) != settings[name]]:
            raise InputError(f"{folder} holds a run that differs in its {' and '.join(changed)}; choose another --out.")


def _counted(clips: dict[str, int]) -> str:
    return ", ".join(f"{action} ({count} clips)" for action, count in clips.items())
