"""A weights folder: `config.json`, and a safetensors file for each network."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, load_file, save
from torch import Tensor

from rog_models.body.postures import SHAPE, Postures
from rog_models.config import ModelConfig
from rog_models.diffusion.conditions import PLAN_FEATURES
from rog_models.diffusion.generator import Generator
from rog_models.diffusion.relation import RelationModel
from rog_models.errors import WeightsError
from rog_models.files import StrPath, written_whole
from rog_models.skills import SKILLS, Action

FORMAT_VERSION = 2
STARTER = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class Weights:
    config: ModelConfig
    actions: dict[str, Action]
    action_texts: dict[str, Tensor]  # For each action, the CLIP embedding that stands for all its wordings.
    generator: Generator
    relation: RelationModel
    postures: Postures | None = None  # Version 1 had none.

    def save(self, folder: StrPath) -> None:
        """Matrices are stored in half precision."""
        tensors = {
            "generator": self.generator.state_dict(),
            "relation": self.relation.state_dict(),
            "actions": self.action_texts,
        } | ({"postures": {"angles": self.postures.angles}} if self.postures else {})
        for name, state in tensors.items():
            with written_whole(Path(folder, f"{name}.safetensors")) as draft:
                draft.write_bytes(
                    save({key: (t.half() if t.ndim > 1 else t.clone()).cpu() for key, t in state.items()})
                )
        actions = {name: asdict(action) for name, action in self.actions.items()}
        described = {"format_version": FORMAT_VERSION, "model": asdict(self.config), "actions": actions}
        with written_whole(Path(folder, "config.json")) as draft:
            draft.write_text(json.dumps(described, indent=2) + "\n")

    @classmethod
    def load(cls, folder: StrPath = STARTER) -> "Weights":
        try:
            described = json.loads(Path(folder, "config.json").read_bytes())
            if (version := described["format_version"]) not in range(1, FORMAT_VERSION + 1):
                raise ValueError(f"their format is version {version}; this rog_ros reads up to {FORMAT_VERSION}")
            config = ModelConfig.from_json(described["model"])
            actions = {name: _action(name, stored, version) for name, stored in described["actions"].items()}
            unknown = {action.skill_name for action in actions.values()} - SKILLS.keys()
            if unknown := unknown | set(config.plan_features) - PLAN_FEATURES.keys():
                raise ValueError(f"they were trained on {', '.join(sorted(unknown))}, which this rog_ros lacks")
            texts = load(Path(folder, "actions.safetensors").read_bytes())  # Not mapped: the file may be replaced.
            generator, relation = Generator(config), RelationModel(config)
            for name, network in (("generator", generator), ("relation", relation)):
                network.load_state_dict(load_file(Path(folder, f"{name}.safetensors")))
                if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
                    raise ValueError(f"{name}.safetensors holds numbers that are not finite")
                network.eval().requires_grad_(False)
            return cls(config, actions, {name: texts[name] for name in actions}, generator, relation, _postures(folder))
        except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
            raise WeightsError(f"Cannot load the weights in {folder}: {error}") from error


def _postures(folder: StrPath) -> Postures | None:
    if not (file := Path(folder, "postures.safetensors")).exists():
        return None
    angles = load(file.read_bytes())["angles"].float()
    if angles.shape != SHAPE or not angles.isfinite().all():
        raise ValueError(f"{file.name} is not a table of postures")
    return Postures(angles)


def _action(name: str, stored: dict[str, Any], version: int) -> Action:
    if version == 1:  # It stored the action's effect, and told a lift overhead by the height of the hands.
        effect = stored.pop("effect")
        stored["skill_name"] = "lift overhead" if effect == "lift" and stored["hand_height"] >= 0.95 else effect
        if (name, effect) == ("tip and drag", "other"):
            stored["skill_name"] = name
    stored["frames"] = tuple(stored["frames"])
    return Action(**stored)
