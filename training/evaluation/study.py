"""Training and scoring the ablations' rows. Each file is named after what went into it, so rows share what they can."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from rog_models.diffusion.weights import Weights
from training.data.clip import Clip
from training.dataset import Dataset
from training.evaluation.ablations import Row
from training.evaluation.bench import Bench, Results
from training.evaluation.imitation import Imitator
from training.loop import Run
from training.networks import Networks
from training.preparation import prepared
from training.presets import Recipe
from training.repertoire import Repertoire
from training.storage import reading, save_json
from training.team import Team


@dataclass(frozen=True)
class Study:
    folder: Path  # Claimed for these clips and this seed.
    clips: list[Clip]
    team: Team
    seed: int
    _repertoires: dict[bool, Repertoire] = field(default_factory=dict)
    _datasets: dict[Path, Dataset] = field(default_factory=dict)

    def repertoire(self, recipe: Recipe) -> Repertoire:
        sound_only = recipe.sound_clips_only
        if sound_only not in self._repertoires:
            self._repertoires[sound_only] = Repertoire.of(self.clips, sound_only)
        return self._repertoires[sound_only]

    def results(self, name: str, row: Row, bench: Bench) -> Results:
        path = self.folder / f"results-{_digest(row.recipe, row.method, bench.notes)}.json"
        if not path.exists():
            imitator = Imitator(self._weights(row), row.method, self.team.device)
            save_json(path, bench.generated(imitator.like, name))
        with reading(path, "a row's results; delete the file to have them made again"):
            return msgspec.json.decode(path.read_bytes(), type=Results)

    def _weights(self, row: Row) -> Weights:
        recipe, repertoire, dataset = row.recipe, self.repertoire(row.recipe), self._dataset(row.recipe)
        networks = Networks.new(dataset, recipe, self.seed)
        checkpoint = self.folder / f"generator-{_digest(_of_generator(recipe))}.safetensors"
        run = Run(checkpoint, dataset, self.team, self.seed)
        networks.train("generator", run)
        if row.method.guidance.steps:
            networks.train("relation", replace(run, checkpoint=self.folder / f"relation-{_digest(recipe)}.safetensors"))
        generator, relation = (part.eval().requires_grad_(False) for part in (networks.generator, networks.relation))
        return Weights(recipe.model, repertoire.actions, repertoire.texts, generator, relation)  # type: ignore[arg-type]

    def _dataset(self, recipe: Recipe) -> Dataset:
        folder = self.folder / f"examples-{_digest(recipe.examples, recipe.model.track_frame, recipe.model.stride)}"
        if folder not in self._datasets:
            self._datasets[folder] = prepared(folder, self.repertoire(recipe), recipe, self.seed)
        return self._datasets[folder]


def _of_generator(recipe: Recipe) -> list[object]:
    """The settings that the generator depends on."""
    settings = vars(recipe) | vars(recipe.model)
    return [value for name, value in settings.items() if name != "model" and not name.startswith("relation_")]


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:10]
