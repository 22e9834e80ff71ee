"""A weights folder: `config.json`, and a safetensors file for each network."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from rog_models.config import Habit, ModelConfig
from rog_models.errors import WeightsError
from rog_models.files import StrPath, written_whole
from rog_models.networks.generator import Generator
from rog_models.networks.relation import RelationModel

FORMAT_VERSION = 1
STARTER = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class Weights:
    config: ModelConfig
    habits: dict[str, Habit]  # The repertoire.
    action_texts: dict[str, Tensor]  # For each action, the CLIP embedding that stands for all its wordings.
    generator: Generator
    relation: RelationModel

    def save(self, folder: StrPath) -> None:
        """Matrices are stored in half precision."""
        tensors = {
            "generator": self.generator.state_dict(),
            "relation": self.relation.state_dict(),
            "actions": self.action_texts,
        }
        for name, state in tensors.items():
            with written_whole(Path(folder, f"{name}.safetensors")) as draft:
                draft.write_bytes(
                    save({key: (t.half() if t.ndim > 1 else t.clone()).cpu() for key, t in state.items()})
                )
        habits = {action: asdict(habit) for action, habit in self.habits.items()}
        described = {"format_version": FORMAT_VERSION, "model": asdict(self.config), "actions": habits}
        with written_whole(Path(folder, "config.json")) as draft:
            draft.write_text(json.dumps(described, indent=2) + "\n")

    @classmethod
    def load(cls, folder: StrPath = STARTER) -> "Weights":
        try:
            described = json.loads(Path(folder, "config.json").read_bytes())
            if (version := described["format_version"]) != FORMAT_VERSION:
                raise ValueError(f"their format is version {version}; this rog_ros reads {FORMAT_VERSION}")
            config = ModelConfig(**described["model"])
            habits = {action: Habit(**habit) for action, habit in described["actions"].items()}
            texts = load_file(Path(folder, "actions.safetensors"))
            generator, relation = Generator(config), RelationModel(config)
            for name, network in (("generator", generator), ("relation", relation)):
                network.load_state_dict(load_file(Path(folder, f"{name}.safetensors")))
                if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
                    raise ValueError(f"{name}.safetensors holds numbers that are not finite")
                network.eval().requires_grad_(False)
            return cls(config, habits, {action: texts[action] for action in habits}, generator, relation)
        except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
            raise WeightsError(f"Cannot load the weights in {folder}: {error}") from error
