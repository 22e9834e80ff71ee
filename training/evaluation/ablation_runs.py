"""Training and scoring the ablations' rows. Each file is named after what went into it, so rows share what they can."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from rog_models.diffusion.weights import Weights
from training.action_set import ActionSet
from training.data.clip import Clip
from training.dataset import Dataset
from training.evaluation.ablations import Row
from training.evaluation.matched import MatchedGenerator
from training.evaluation.scored_set import Results, ScoredSet
from training.loop import Run
from training.networks import Networks
from training.preparation import prepared
from training.presets import Recipe
from training.process_group import ProcessGroup
from training.storage import reading, save_json

_FIRST_SETTINGS = {  # Those of format version 1.
    *("stride", "patch", "width", "layers", "heads", "feed_forward", "dropout", "text_scale", "key_points"),
    *("relation_width", "relation_blocks", "relation_heads", "relation_field", "relation_kind"),
    *("examples", "steps", "batch", "relation_steps", "relation_batch", "learning_rate", "text_dropout", "idf_weight"),
    *("velocity_weight", "joint_weight", "relation_input", "relation_rate", "mixed_precision", "ema"),
    "reader_examples",
}


@dataclass(frozen=True)
class AblationRuns:
    folder: Path  # Claimed for these clips and this seed.
    clips: list[Clip]
    group: ProcessGroup
    seed: int
    _action_sets: dict[bool, ActionSet] = field(default_factory=dict)
    _datasets: dict[Path, Dataset] = field(default_factory=dict)

    def action_set(self, recipe: Recipe) -> ActionSet:
        sound_only = recipe.sound_clips_only
        if sound_only not in self._action_sets:
            self._action_sets[sound_only] = ActionSet.of(self.clips, sound_only)
        return self._action_sets[sound_only]

    def results(self, name: str, row: Row, scored_set: ScoredSet) -> Results:
        path = self.folder / f"results-{_digest(_settings(row.recipe), row.method, scored_set.notes)}.json"
        if not path.exists():
            generator = MatchedGenerator(self._weights(row), row.method, self.group.device)
            save_json(path, scored_set.generated(generator.like, name))
        with reading(path, "a row's results; delete the file to have them made again"):
            return msgspec.json.decode(path.read_bytes(), type=Results)

    def _weights(self, row: Row) -> Weights:
        recipe, action_set, dataset = row.recipe, self.action_set(row.recipe), self._dataset(row.recipe)
        networks = Networks.new(dataset, recipe, self.seed)
        checkpoint = self.folder / f"generator-{_digest(_of_generator(recipe))}.safetensors"
        run = Run(checkpoint, dataset, self.group, self.seed)
        networks.train("generator", run)
        if row.method.guidance.steps:
            checkpoint = self.folder / f"relation-{_digest(_settings(recipe))}.safetensors"
            networks.train("relation", replace(run, checkpoint=checkpoint))
        generator, relation = (part.eval().requires_grad_(False) for part in (networks.generator, networks.relation))
        return Weights(recipe.model, action_set.actions, action_set.texts, generator, relation)  # type: ignore[arg-type]

    def _dataset(self, recipe: Recipe) -> Dataset:
        folder = self.folder / f"examples-{_digest(recipe.examples, recipe.model.track_frame, recipe.model.stride)}"
        if folder not in self._datasets:
            self._datasets[folder] = prepared(folder, self.action_set(recipe), recipe, self.seed)
        return self._datasets[folder]


def _settings(recipe: Recipe) -> dict[str, Any]:
    """Version 1's settings, and the later ones where they differ from what those imply. A new one renames no file."""
    model, own = ({n: v for n, v in vars(each).items() if n in _FIRST_SETTINGS} for each in (recipe.model, recipe))
    first = {"model": {"additions": recipe.model.track_frame} | model} | own
    implied = Recipe.from_json(first)
    defaults, given = (vars(each) | vars(each.model) | {"model": None} for each in (implied, recipe))
    return first | {name: value for name, value in given.items() if value != defaults[name]}


def _of_generator(recipe: Recipe) -> list[object]:
    """The settings that the generator depends on."""
    settings = _settings(recipe)
    settings |= settings["model"]
    return [value for name, value in settings.items() if name != "model" and not name.startswith("relation_")]


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:10]
